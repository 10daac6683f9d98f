/* One attempt, from a fresh sandbox to a verdict. */
#ifndef SL_SWEEP_ATTEMPT_H
#define SL_SWEEP_ATTEMPT_H

#include "sweep/scene.h"

/* Run it, and again after an `error` as often as the job allows. The caller holds a permit of
 * `slots`. Waits, and leaves no sandbox behind unless it is to be kept.
 *
 * SL_OK means that there is a verdict, which may be `error`. Anything else is cancellation, or a
 * failure that should stop the run. Free *out in either case. */
sl_status sl__attempt(struct sl__result *out, struct sl__stage *stage, sl_semaphore *slots,
                      const struct sl__sample *sample, struct sl__identity who, sl_error *err);

#endif
