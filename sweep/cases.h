/* The phase `run` of a job that has cases. */
#ifndef SL_SWEEP_CASES_H
#define SL_SWEEP_CASES_H

#include "sweep/scene.h"

/* Run the command for each case. The first that does not pass gives the verdict. Waits. */
sl_status sl__run_cases(struct sl__scene *scene, sl_error *err);

#endif
