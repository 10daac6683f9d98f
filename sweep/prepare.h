/* The job key `prepare`: commands that run once, and the workspace that they leave. */
#ifndef SL_SWEEP_PREPARE_H
#define SL_SWEEP_PREPARE_H

#include "sweep/scene.h"

/* Set stage->workspace, unless that is done or the job has nothing to prepare. Waits.
 * A failure stops the run. */
sl_status sl__prepare(struct sl__stage *stage, sl_error *err);

#endif
