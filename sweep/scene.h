/* An attempt under way: its sandbox, its phases, and what is put into that sandbox. */
#ifndef SL_SWEEP_SCENE_H
#define SL_SWEEP_SCENE_H

#include "feedback/sink.h"
#include "sweep/data.h"
#include "sweep/parcel.h"
#include "sweep/verdict.h"

#include <sandloop/keep.h>

/* What the attempts of one variant share. */
struct sl__stage {
    const struct sl__job *job;
    const struct sl__variant *variant;
    struct sl__data *data;
    sl_provider *provider;
    sl_sink *sink;
    const char *folder; /* the run's, or NULL */
    sl_keep_policy keep;
    sl_registry *registry;

    struct sl__parcel *workspace; /* as `prepare` left it, or NULL */
    bool any_created;
};

/* A command that could not start, in a sandbox where the sample's code may have run. */
struct sl__suspicion {
    const char *program; /* NULL if there is none */
    bool in_shell;
    const char *const *env;
    const char *user;
    const char *phase;
    const char *cwd;
};

struct sl__scene {
    struct sl__stage *stage;
    const struct sl__plan *plan;
    struct sl__fields fields; /* with no task, for `prepare` */
    struct sl__result *result;
    sl_semaphore *slot;    /* the permit that it holds, or NULL */
    sl_registry *registry; /* if its sandbox may be kept */

    sl_sandbox *box;
    bool for_agent; /* the next sandbox is for the job's agent, if it has one */
    bool needs_teardown;
    bool touched;                   /* the sample's code may have run in `box` */
    bool writing_sample;            /* when a call failed */
    struct sl__suspicion suspicion; /* its strings last as long as the result */
    enum sl__phase phase;
    uint64_t phase_start_us; /* 0 between phases */
};

struct sl__origin sl__scene_origin(const struct sl__scene *scene);

/* Begin a phase, which ends the one before. To enter the current one does nothing. */
void sl__scene_enter(struct sl__scene *scene, enum sl__phase phase);
void sl__scene_leave(struct sl__scene *scene);

/* Whether to go on: nothing has failed, and there is no verdict. */
bool sl__scene_goes_on(const struct sl__scene *scene, sl_status rc);

/* Report a failure of the current phase that changes no verdict. */
void sl__scene_warn(const struct sl__scene *scene, sl_error *failure);

/* The template's text, in the result's arena and followed by a NUL. */
sl_status sl__scene_fill(sl_bytes *out, struct sl__scene *scene,
                         const struct sl__template *template, sl_error *err);

/* Whether the scene has what the template's fields need: a task, or a case. */
bool sl__scene_can_fill(const struct sl__scene *scene, const struct sl__template *template);

/* The rest wait. This one makes the sandbox, with the prepared workspace in it. */
sl_status sl__scene_open(struct sl__scene *scene, sl_error *err);

sl_status sl__scene_copy(struct sl__scene *scene, const struct sl__entry *copy, sl_error *err);
sl_status sl__scene_write(struct sl__scene *scene, const struct sl__entry *file, sl_error *err);

/* Go through the phases `copy` and `files`. With no task, what needs one is left out. */
sl_status sl__scene_furnish(struct sl__scene *scene, sl_error *err);

#endif
