/* One of a job's commands, filled in and run in an attempt's sandbox. */
#ifndef SL_SWEEP_STEP_H
#define SL_SWEEP_STEP_H

#include "sweep/verdict.h"

/* A command that could not start, in a sandbox where the sample's code may have run. */
struct sl__suspicion {
    const char *program; /* NULL if there is none */
    bool in_shell;
    const char *const *env;
    const char *user;
    const char *phase;
    const char *cwd;
};

/* An attempt under way. */
struct sl__scene {
    const struct sl__plan *plan;
    struct sl__fields fields;
    sl_sandbox *box;
    enum sl__phase phase;
    struct sl__result *result;
    struct sl__suspicion suspicion; /* its strings last as long as the result */
};

/* The template's text, in the result's arena and followed by a NUL. */
sl_status sl__scene_fill(sl_bytes *out, struct sl__scene *scene,
                         const struct sl__template *template, sl_error *err);

/* Run a command of the setup, the build or the run, and judge it. Waits.
 * A failure is that of a call, and has no verdict yet. */
sl_status sl__step_judged(struct sl__scene *scene, const struct sl__job_command *command,
                          sl_error *err);

/* Run a command that must exit with 0. The verdict stays as it is. */
sl_status sl__step_aside(struct sl__scene *scene, const struct sl__job_command *command,
                         sl_error *err);

/* Whether the suspected command can start in `box`. Waits. In doubt, it cannot. */
bool sl__step_can_start(sl_sandbox *box, const struct sl__suspicion *suspicion);

#endif
