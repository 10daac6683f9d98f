/* The first attempt of a job, filled in but not run. */
#ifndef SL_SWEEP_PREVIEW_H
#define SL_SWEEP_PREVIEW_H

#include "sweep/run.h"

/* Check the job's data as a run would, and append a JSON object that describes the attempt, with
 * secrets masked. Waits. It needs no provider, and writes nothing. */
sl_status sl__preview(struct sl__buffer *out, const struct sl__job *job,
                      const struct sl__run_opts *opts, sl_error *err);

#endif
