/* Running a job, from the check of its data to its summary. */
#ifndef SL_SWEEP_RUN_H
#define SL_SWEEP_RUN_H

#include "sweep/job.h"
#include "sweep/summary.h"

struct sl__run_opts {
    sl_provider *provider; /* open, and the one that sl__job_provider() names */
    sl_sink *sink;         /* hears the lifecycle, failures and warnings; may be NULL */
    const char *folder;    /* default: runs/NAME */
    size_t jobs;           /* attempts at once; default: what suits the provider */
};

/* Check all of the job's data, then run every attempt and write the run's folder. Waits.
 *
 * Returns SL_OK once every attempt has a verdict, even if some are `error`: `out->error` counts
 * those. Bad input fails before any sandbox starts or the folder is touched. A run that is
 * cancelled (SL_ECANCELED) or stopped by an error still stores and sums up what had finished.
 * So whatever the status, *out is worth showing if `out->folder` is set.
 *
 * Secrets are masked in all that this stores, emits or returns. The provider's own output events
 * are the raw bytes, and are not for showing. */
sl_status sl__run(struct sl__summary *out, const struct sl__job *job,
                  const struct sl__run_opts *opts, sl_error *err);

#endif
