/* A program on the host that is asked one thing, such as for a credential. */
#ifndef SL_PROVIDERS_HELPER_H
#define SL_PROVIDERS_HELPER_H

#include "runtime/buffer.h"

struct sl__helper_call {
    const char *const *argv;
    const char *const *env; /* NULL: the host's */
    sl_bytes input;         /* small enough for a socket's buffer */
};

/* Run it to its end, and append its stdout to `answer`, whose limit applies. Its stderr is dropped,
 * since it may hold secrets. Waits, for a minute at most. *exit_code is as in runtime/child.h. */
sl_status sl__helper_run(struct sl__buffer *answer, int *exit_code, struct sl__helper_call call,
                         sl_error *err);

#endif
