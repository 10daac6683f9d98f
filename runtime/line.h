/* Cutting text at its newlines. */
#ifndef SL_RUNTIME_LINE_H
#define SL_RUNTIME_LINE_H

#include "runtime/util.h"

struct sl__line {
    sl_bytes text;  /* without its newline */
    sl_bytes whole; /* with it */
    bool ended;     /* it has one */
};

/* Remove the first line from *rest, which is all of that if it has no newline. */
static inline struct sl__line sl__take_line(sl_bytes *rest)
{
    const char *start = rest->data;
    const char *newline = memchr(start, '\n', rest->size);
    size_t size = newline ? (size_t)(newline - start) : rest->size;
    struct sl__line line = {{start, size}, {start, newline ? size + 1 : size}, newline != NULL};

    *rest = sl__bytes_after(*rest, line.whole.size);
    return line;
}

#endif
