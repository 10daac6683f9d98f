/* The end of an attempt's sandbox: what is brought back from it, its teardown, and its fate. */
#ifndef SL_SWEEP_CLOSING_H
#define SL_SWEEP_CLOSING_H

#include "sweep/scene.h"

/* The path of the attempt's folder under files/, which the first call empties. Waits. The run must
 * have a folder. */
sl_status sl__scene_files(const char **out, struct sl__scene *scene, sl_error *err);

/* The rest wait too, and accept a scene with no sandbox. */

/* Copy the paths of `collect` into the run's folder. What the sandbox lacks or withholds is only a
 * warning, so a failure means cancellation, or that the host's disk has failed. A path is missing
 * only if the attempt's last sandbox lacks it, and no earlier one had it. */
sl_status sl__scene_collect(struct sl__scene *scene, bool is_last, sl_error *err);

/* Run the teardown. Then keep the sandbox if the result has a verdict that asks for that, or else
 * destroy it. A failure is only a warning. */
void sl__scene_close(struct sl__scene *scene);

#endif
