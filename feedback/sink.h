/* Emitting events from inside the library. */
#ifndef SL_FEEDBACK_SINK_H
#define SL_FEEDBACK_SINK_H

#include "runtime/util.h"

#include <sandloop/feedback.h>

/* Where events go, and what they are about. Any field may be NULL. */
struct sl__origin {
    sl_sink *sink;
    const char *attempt;
    const char *phase;
};

/* Fills in the event's size, attempt and phase. Waits if the listener does. */
void sl__emit(const struct sl__origin *origin, sl_event event);

/* Emit a diagnostic. Those that share `key` are merged. */
void sl__warn(const struct sl__origin *origin, const char *key, const char *format, ...)
    SL_PRINTF(3, 4);

#endif
