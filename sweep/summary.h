/* What a run came to. docs/runs.md describes it as summary.json holds it. */
#ifndef SL_SWEEP_SUMMARY_H
#define SL_SWEEP_SUMMARY_H

#include "formats/json_writer.h"

/* The version of all the files in a run's folder. */
#define SL_RUN_FORMAT 1

#define SL_MOST_KS 32

/* An attempt's phases, in order. */
enum sl__phase {
    SL_PHASE_CREATE,
    SL_PHASE_COPY,
    SL_PHASE_FILES,
    SL_PHASE_SETUP,
    SL_PHASE_BUILD,
    SL_PHASE_RUN,
    SL_PHASE_TEARDOWN,
    SL_PHASE_DESTROY,
    SL_PHASE_COUNT,
};

struct sl__pass_at_k {
    uint64_t k;
    double value;
    char left_out[200]; /* why there is no value, or "" if there is; it may quote a task's id */
};

/* It owns nothing. Its strings are borrowed from the job and from the run's options. */
struct sl__summary {
    const char *name;
    const char *folder; /* NULL if the run never began: then nothing else is set */
    uint64_t planned;   /* more than `attempts` if the run was stopped */
    uint64_t attempts;  /* the sum of the next four */
    uint64_t passed;
    uint64_t failed;
    uint64_t timeout;
    uint64_t error;
    uint64_t tasks;
    uint64_t missing; /* tasks with no graded attempt */
    struct sl__pass_at_k pass_at_k[SL_MOST_KS];
    size_t k_count;
    double mean_reward; /* over the tasks that are not missing; NaN if all are */
    size_t jobs;
    uint64_t wall_us;
    uint64_t phase_us[SL_PHASE_COUNT]; /* summed over the attempts */
    sl_error first_error;              /* of the first attempt whose verdict was `error` */
    sl_error cleanup_error;            /* which names any sandbox that could not be destroyed */
};

/* "create", "copy" and so on. */
const char *sl__phase_name(enum sl__phase phase);

/* Write an object that has the milliseconds of each phase. */
void sl__json_phases(struct sl__json_writer *json, const char *key,
                     const uint64_t us[SL_PHASE_COUNT]);

/* Append the text of summary.json, with its final newline. Returns `out->status`. */
sl_status sl__summary_json(struct sl__buffer *out, const struct sl__summary *summary);

#endif
