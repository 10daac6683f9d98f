/* The code in a chat answer. */
#ifndef SL_SWEEP_FENCE_H
#define SL_SWEEP_FENCE_H

#include "runtime/buffer.h"

/* Append the last fenced block of Markdown, less the indentation of its fence. One that is not
 * closed runs to the end, and an answer with no fence is taken whole. Returns `out->status`. */
sl_status sl__fenced_code(struct sl__buffer *out, sl_bytes answer);

#endif
