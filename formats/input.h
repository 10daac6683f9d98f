/* A user's file, plain or compressed, read block by block on the pool, and as often as needed.
 *
 * Every reading gives the bytes of the first: a pipe is copied to a nameless temporary file, what
 * is appended later is not seen, and any other change is an error before a changed byte is. */
#ifndef SL_FORMATS_INPUT_H
#define SL_FORMATS_INPUT_H

#include "formats/digest.h"

struct sl__input;

/* Called on the pool. An empty block is the last. */
typedef sl_status (*sl__block_fn)(void *context, sl_bytes block, sl_error *err);

/* Waits. `path` is borrowed. A file that cannot be read, now or later, fails with `bad_input`.
 * The caller owns *out; on failure it is NULL. */
sl_status sl__input_open(struct sl__input **out, const char *path, sl_status bad_input,
                         sl_error *err);

/* Hand the next block, decompressed, to `fn`. Waits, and heeds cancellation. */
sl_status sl__input_next(struct sl__input *input, sl__block_fn fn, void *context, sl_error *err);

bool sl__input_ended(const struct sl__input *input);

/* Of the file as it is stored, once the reading has ended. */
struct sl__sha256 sl__input_digest(struct sl__input *input);

/* Read faster, for a caller that will not ask for that. */
void sl__input_skip_digest(struct sl__input *input);

/* Start again. */
void sl__input_rewind(struct sl__input *input);

/* Waits. Accepts NULL. */
void sl__input_close(struct sl__input *input);

#endif
