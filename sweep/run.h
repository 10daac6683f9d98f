/* Running a job, from the check of its data to its summary. */
#ifndef SL_SWEEP_RUN_H
#define SL_SWEEP_RUN_H

#include "sweep/job.h"
#include "sweep/journal.h"

#include <sandloop/keep.h>

/* Which of a job's tasks to run. */
struct sl__selection {
    uint64_t limit;         /* only the first so many; or 0 */
    struct sl__shard shard; /* of those */
};

/* The next bytes of a stream of samples, borrowed until the next call, and empty at its end. */
typedef sl_status (*sl__stream_fn)(sl_bytes *out, void *context, sl_error *err);

struct sl__run_opts {
    sl_provider *provider; /* open, and the one that sl__job_provider() names */
    sl_sink *sink;         /* hears the lifecycle, failures and warnings; may be NULL */
    const char *folder;    /* default: runs/NAME, or none for a streamed job */
    size_t jobs;           /* attempts at once; default: what suits the provider */
    struct sl__selection selection;
    bool recheck_timeouts;
    sl_keep_policy keep;
    sl_registry *registry; /* unless that is SL_KEEP_NONE */

    sl__stream_fn read_samples;     /* for a streamed job */
    struct sl__claim *const *claim; /* may be NULL: where that leaves the claim on its one row */
    sl__journal_fn on_line;         /* may be NULL */
    void *context;
};

/* Check all of the job's data, then run every attempt that the run's folder does not have. Waits.
 *
 * Returns SL_OK once every attempt has a verdict, even if some are `error`. Bad input fails before
 * any sandbox starts or the folder is touched. A run that is cancelled (SL_ECANCELED) or stopped by
 * an error still stores and sums up what had finished. So whatever the status, *out is worth
 * showing if `out->name` is set, and the caller frees it.
 *
 * Secrets are masked in all that this stores, emits or returns. The provider's own output events
 * are the raw bytes, and are not for showing. */
sl_status sl__run(struct sl__summary *out, const struct sl__job *job,
                  const struct sl__run_opts *opts, sl_error *err);

/* The score leaves out attempts that ended in `error`, so a run with any is no success. */
sl_status sl__run_outcome(const struct sl__summary *summary, sl_error *err);

#endif
