/* The phase `grade`: tests that the sample's code has not seen, which alone decide. */
#ifndef SL_SWEEP_GRADE_H
#define SL_SWEEP_GRADE_H

#include "sweep/scene.h"

/* Replace the verdict of `run`. The scene may come to have another sandbox. Waits. */
sl_status sl__grade(struct sl__scene *scene, sl_error *err);

/* Only put the grader's files in, and delete its reward. Waits. */
sl_status sl__grade_furnish(struct sl__scene *scene, sl_error *err);

#endif
