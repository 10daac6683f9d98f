/* One of a job's commands, filled in and run in an attempt's sandbox. */
#ifndef SL_SWEEP_STEP_H
#define SL_SWEEP_STEP_H

#include "sweep/scene.h"

/* Run a command of the current phase, and judge it. Waits.
 * A failure is that of a call, and has no verdict yet. */
sl_status sl__step_judged(struct sl__scene *scene, const struct sl__job_command *command,
                          sl_error *err);

/* The two halves of that, for a command that the caller runs itself. *out lives in the result's
 * arena, and what is judged is the result's command. */
sl_status sl__step_options(sl_exec_opts *out, struct sl__scene *scene,
                           const struct sl__job_command *command, sl_error *err);
void sl__step_judge(struct sl__scene *scene, const struct sl__job_command *command,
                    const sl_exec_opts *opts);

/* Run each in turn, as `phase`, until there is a verdict or a failure. */
sl_status sl__steps_judged(struct sl__scene *scene, enum sl__phase phase,
                           struct sl__job_commands commands, sl_error *err);

/* Run a command that must exit with 0. The verdict stays as it is. */
sl_status sl__step_aside(struct sl__scene *scene, const struct sl__job_command *command,
                         sl_error *err);

/* The variables that every command gets, in the result's arena; or NULL. */
const char *const *sl__step_usual_env(struct sl__scene *scene);

/* Whether the suspected command can start in `box`. Waits. In doubt, it cannot. */
bool sl__step_can_start(sl_sandbox *box, const struct sl__suspicion *suspicion);

#endif
