/* Rows out of JSON Lines or a JSON array, over yajl. It takes bytes, cut anywhere, and does no I/O.
 *
 * A row is an object. Strings keep their NULs and numbers their spelling. Bad input is SL_EDATA or
 * SL_ELIMIT, with its line. After any failure the reader can only be closed. */
#ifndef SL_FORMATS_JSON_READER_H
#define SL_FORMATS_JSON_READER_H

#include "formats/value.h"
#include "runtime/arena.h"

#define SL_LARGEST_ROW (128 * SL_MIB)

/* `row` lives in `arena`, which is emptied afterwards. To keep the row, take the arena. */
typedef sl_status (*sl__row_fn)(void *context, const struct sl__value *row, struct sl__arena *arena,
                                sl_error *err);

struct sl__json_reader;

/* `source` names the input in places, and must outlive the rows. The caller owns *out. */
sl_status sl__json_reader_open(struct sl__json_reader **out, const char *source, sl__row_fn on_row,
                               void *context, sl_error *err);

/* No bytes mean the end of the input. A row may be held back until a later call. */
sl_status sl__json_reader_feed(struct sl__json_reader *reader, sl_bytes bytes, sl_error *err);

/* Accepts NULL. */
void sl__json_reader_close(struct sl__json_reader *reader);

/* The one object that `text` holds, in `arena`, which must be empty. Blank text gives NULL. */
sl_status sl__json_row_parse(const struct sl__value **out, struct sl__arena *arena, sl_bytes text,
                             struct sl__place start, sl_error *err);

sl_status sl__json_refuse_large_row(struct sl__place place, sl_error *err);

#endif
