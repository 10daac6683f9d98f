/* One attempt, from a fresh sandbox to a verdict. */
#ifndef SL_SWEEP_ATTEMPT_H
#define SL_SWEEP_ATTEMPT_H

#include "sweep/result.h"

/* What the attempts of a run share. */
struct sl__stage {
    const struct sl__job *job;
    sl_provider *provider;
    sl_sink *sink;
    sl_semaphore *slots; /* the caller of an attempt holds one */
    bool any_created;
};

/* Waits, and leaves no sandbox behind. SL_OK means that there is a verdict, which may be `error`.
 * Anything else is cancellation, or a failure that should stop the run.
 * Free *out in either case. */
sl_status sl__attempt(struct sl__result *out, struct sl__stage *stage,
                      const struct sl__sample *sample, uint64_t repeat, sl_error *err);

void sl__result_free(struct sl__result *result);

#endif
