/* The mark that a command's shell prints after it, on each stream: the byte 0xFE, a token, and the
 * exit status in three digits. The engine ends a stream in the same way whether it is whole or cut,
 * so only the mark shows that no output is missing. This does no I/O. */
#ifndef SL_PROVIDERS_DOCKER_CLOSING_MARK_H
#define SL_PROVIDERS_DOCKER_CLOSING_MARK_H

#include "runtime/random.h"
#include "runtime/util.h"

struct sl__closing_mark {
    char text[sizeof(struct sl__token)]; /* without the digits */
    size_t matched;
    int status;
};

void sl__closing_mark_init(struct sl__closing_mark *mark, const struct sl__token *token);

/* Take the next of the command's own output off the front of `input`. It may be empty, and it may
 * be bytes that were held back because they began like the mark. All after the mark is dropped. */
sl_bytes sl__closing_mark_strip(struct sl__closing_mark *mark, sl_bytes *input);

bool sl__closing_mark_seen(const struct sl__closing_mark *mark);

#endif
