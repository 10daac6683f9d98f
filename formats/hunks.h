/* The difference between two texts, as the hunks of a unified diff. No I/O. */
#ifndef SL_FORMATS_HUNKS_H
#define SL_FORMATS_HUNKS_H

#include "runtime/buffer.h"

/* Append them, with three lines of context. The patch is a shortest one unless that is very long,
 * or slow to find: then it replaces all between the first change and the last. It takes time, so
 * call it on the pool. A failure sticks to the buffer. */
void sl__hunks_write(struct sl__buffer *out, sl_bytes old_text, sl_bytes new_text);

#endif
