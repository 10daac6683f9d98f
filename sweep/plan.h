/* What an attempt does: the job's keys from `sandbox` on, read for one task. */
#ifndef SL_SWEEP_PLAN_H
#define SL_SWEEP_PLAN_H

#include "sweep/match.h"
#include "sweep/sandbox_keys.h"

/* A variable of `env`, a file of `files`, or a path of `copy`. */
struct sl__entry {
    const char *name;
    const struct sl__template *text; /* not for `copy` */
    const char *host_path;           /* only for `copy` */
    struct sl__place place;
};

struct sl__entries {
    struct sl__entry *items;
    size_t count;
};

struct sl__pass {
    const struct sl__template *exit_code; /* NULL means 0 */
    const struct sl__template *contains;
    const struct sl__template *equals;
    enum sl__compare compare;
    bool given; /* the job has the key */
};

struct sl__job_command {
    const struct sl__template **argv; /* ends with NULL; or else there is a shell line */
    const char *shell;
    struct sl__entries env;     /* over the plan's */
    const char *const *secrets; /* "NAME=VALUE" */
    const struct sl__template *input;
    const char *user;
    const char *cwd;
    uint64_t timeout_ms;
    struct sl__pass pass; /* for a `run` */
    struct sl__place place;
};

struct sl__job_commands {
    struct sl__job_command *items;
    size_t count;
};

struct sl__grade {
    struct sl__entries copies;
    struct sl__entries files;
    struct sl__job_commands run; /* one, or none if the job has no grade */
    bool fresh;
    const char *const *carry;
    bool kill;
    const char *reward; /* a path, or NULL */
};

/* Its command, its prompt, its timeout and its secrets are the plan's `run`. */
struct sl__job_agent {
    bool given;
    const char *name; /* or NULL */
    const char *model;
    struct sl__entry repo; /* with only a host path, which may be NULL */
    uint64_t max_iterations;
};

struct sl__plan {
    struct sl__sandbox_choice sandbox;
    const char *why_cold; /* with `warm: auto`, what in the job rules it out; or NULL */
    struct sl__job_commands prepare;
    struct sl__entries archives; /* of `unpack`, which are like those of `copy` */
    struct sl__entries copies;
    struct sl__entries files;
    struct sl__entries env;
    struct sl__job_commands setup;
    struct sl__job_commands build;
    struct sl__job_commands run; /* exactly one */
    const char *cases;           /* the name of a field, or NULL */
    bool all_cases;
    struct sl__job_agent agent;
    struct sl__grade grade;
    const char *const *collect;
    struct sl__job_commands teardown;
    uint64_t idle_timeout_ms;
    uint64_t cpu_time_ms;

    const char *const *secrets;           /* "NAME=VALUE" for every one that the job names */
    const struct sl__template *templates; /* all of the above, linked */
    bool varies;                          /* it is complete only if it was read with a task */
    bool varies_by_case;                  /* and its `run`, only if with a case too */
    bool sandbox_varies;
};

/* Read the plan from the top of a job, with `keys` that have read nothing else. Secrets come from
 * the host's environment. */
sl_status sl__plan_read(struct sl__plan *out, struct sl__keys *keys, const struct sl__value *job);

#endif
