/* Colours for a terminal. */
#ifndef SL_FEEDBACK_COLOUR_H
#define SL_FEEDBACK_COLOUR_H

#include "runtime/buffer.h"

enum sl__colour {
    SL_BOLD = 1,
    SL_DIM = 2,
    SL_RED = 31,
    SL_GREEN = 32,
    SL_YELLOW = 33,
    SL_MAGENTA = 35,
};

/* Append `text`, which must be our own, in `colour` if that is `wanted`. */
static inline void sl__paint(struct sl__buffer *out, bool wanted, enum sl__colour colour,
                             const char *text)
{
    if (wanted)
        sl__buffer_printf(out, "\033[%dm%s\033[0m", (int)colour, text);
    else
        sl__buffer_puts(out, text);
}

#endif
