/* A job's tasks, which are all held, and its samples, which are read once to check them and again
 * to run them. */
#ifndef SL_SWEEP_DATA_H
#define SL_SWEEP_DATA_H

#include "runtime/list.h"
#include "runtime/map.h"
#include "sweep/rows.h"

#define SL_LONGEST_ID 1024

struct sl__task {
    const struct sl__value *row;
    const struct sl__value *id; /* a string or a number, with no NUL */
    size_t index;
    uint64_t samples;    /* 1 if the job has none */
    uint64_t handed_out; /* of those */
    uint64_t graded;     /* attempts so far */
    uint64_t passed;
    struct sl__arena arena;
};

struct sl__sample {
    struct sl__task *task;
    const struct sl__value *row; /* NULL if the job has no samples */
    uint64_t index;              /* among its task's */
    size_t holders;
    struct sl__link link;
    struct sl__arena arena;
};

struct sl__data {
    const struct sl__job *job;
    struct sl__task *tasks;
    size_t task_count;
    uint64_t sample_count; /* the sum of the tasks' */
    struct sl__sha256 tasks_digest;
    struct sl__sha256 samples_digest;

    const char *task_id_field;
    struct sl__buffer task_memory;
    struct sl__map task_indexes;
    struct sl__rows *samples;
    struct sl__list ready; /* samples that are read but not handed out */
    size_t next_task;      /* if the job has no samples */
};

/* Read the tasks, and check every sample against its task and the job. Waits.
 * Free `data` even after a failure. */
sl_status sl__data_load(struct sl__data *data, const struct sl__job *job, sl_error *err);

/* The next sample in the order of their file, with one holder; NULL after the last. Waits. */
sl_status sl__data_next(struct sl__sample **out, struct sl__data *data, sl_error *err);

/* Frees it after its last holder. Accepts NULL. */
void sl__sample_release(struct sl__sample *sample);

/* Waits. A zeroed one may be freed. */
void sl__data_free(struct sl__data *data);

#endif
