/* One pass over a run's attempts: letting them in as slots come free, and storing their results. */
#ifndef SL_SWEEP_SCHEDULE_H
#define SL_SWEEP_SCHEDULE_H

#include "sweep/sweep.h"

struct sl__schedule;

/* Admits the attempts of a pass, and returns after the last. */
typedef sl_status (*sl__source_fn)(struct sl__schedule *schedule, struct sl__sweep *sweep,
                                   sl_error *err);

/* Run what `source` admits, `jobs` at a time. Waits until all has ended, and has been stored. */
sl_status sl__schedule_run(struct sl__sweep *sweep, sl__source_fn source, size_t jobs,
                           sl_error *err);

/* Start an attempt, which holds on to `sample`. Waits for a slot. A failure ends the pass. */
sl_status sl__schedule_admit(struct sl__schedule *schedule, struct sl__sample *sample,
                             struct sl__identity who, sl_error *err);

#endif
