/* A job: what to run, as its file and the command line say. docs/jobs.md has the keys. */
#ifndef SL_SWEEP_JOB_H
#define SL_SWEEP_JOB_H

#include "sweep/plan.h"
#include "sweep/stored.h"

/* The time that a provider is given to open. */
#define SL_OPEN_PROVIDER_MS (60 * 1000)

/* Where `tasks` or `samples` come from. */
struct sl__data_source {
    const struct sl__value
        *value;       /* the rows themselves, if it is a list; NULL if there are none */
    const char *path; /* otherwise */
};

/* One way to run the job. A job with no matrix has one, which has no name. */
struct sl__variant {
    const char *name;
    const char *id_field;
    struct sl__data_source tasks;
    struct sl__data_source samples;
    size_t data_twin; /* the first variant that has the same three, which may be this one */
    uint64_t retries;
    struct sl__plan plan; /* as read with no task */

    const struct sl__value *tree;
    const char *folder; /* of the job's file */
};

struct sl__job {
    const char *name;
    uint64_t repeat;
    struct sl__ks ks;
    bool streamed; /* its samples come as it runs, and it may have no tasks */
    struct sl__variant *variants;
    size_t variant_count;
    const char *const *secrets; /* of all of them */

    const struct sl__value *tree; /* with the overrides and the defaults */
    const char *run_folder;       /* the default one */
    const char *warning;          /* or NULL */
    struct sl__arena arena;
};

/* Paths here, and inside the overrides, start at the current folder. */
struct sl__job_source {
    const char *path;             /* the job file */
    const char *tasks;            /* replaces that key, or NULL */
    const char *samples;          /* likewise; "-" for a stream */
    const char *const *overrides; /* "KEY=VALUE" as --set takes it; the last of a key wins */
};

/* Read the job and check all that can be checked without its data. Waits.
 * An error names the file and line, or the override. The caller owns *out; on failure it is NULL.
 */
sl_status sl__job_load(struct sl__job **out, const struct sl__job_source *source, sl_error *err);

/* Accepts NULL. */
void sl__job_free(struct sl__job *job);

/* The provider that the first variant asks for: never NULL, and borrowed from the job. */
const char *sl__job_provider(const struct sl__job *job);

/* The plan for a task, and for its case if `fields` has one: the variant's own unless that varies,
 * or else a new one in `arena`. */
sl_status sl__variant_plan(const struct sl__plan **out, const struct sl__variant *variant,
                           const struct sl__fields *fields, struct sl__arena *arena, sl_error *err);

/* The sandbox of a job that has only these overrides, each of which must be under `sandbox`.
 * *out points into `arena`, which the caller frees even after a failure. Does not wait. */
sl_status sl__sandbox_from_overrides(struct sl__sandbox_choice *out, struct sl__arena *arena,
                                     const char *const *overrides, sl_error *err);

#endif
