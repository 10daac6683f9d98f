/* Where the attempts of a pass come from. */
#ifndef SL_SWEEP_SOURCES_H
#define SL_SWEEP_SOURCES_H

#include "sweep/schedule.h"

struct sl__source {
    sl__source_fn admit;
    uint64_t (*count)(const struct sl__counts *counts); /* how many of a ledger's it will admit */
};

/* Those that have not run, or that ended in `error`. */
extern const struct sl__source sl__ungraded_attempts;

/* Those that were starved of a core. */
extern const struct sl__source sl__starved_attempts;

/* Those of the rows that opts->read_samples gives, as they come. A bad row gets an `error`. */
sl_status sl__admit_streamed(struct sl__schedule *schedule, struct sl__sweep *sweep, sl_error *err);

#endif
