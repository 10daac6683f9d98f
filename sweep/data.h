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
    uint64_t samples;           /* 1 if the job has none, and 0 if they are streamed */
    uint64_t handed_out;        /* of those */
    struct sl__arena arena;
};

struct sl__sample {
    const struct sl__value *task; /* its row; in a stream with no tasks, the sample's own */
    const struct sl__value *row;  /* NULL if the job has no samples */
    size_t position;              /* of its task among all */
    uint64_t index;               /* among its task's samples */
    size_t holders;
    struct sl__link link;
    struct sl__arena arena;
};

struct sl__data {
    const struct sl__variant *variant; /* the one that it was last checked against */
    struct sl__task *tasks;
    size_t task_count;
    struct sl__sha256 tasks_digest; /* empty if there are none */
    struct sl__sha256 samples_digest;

    const char *task_id_field;
    struct sl__buffer task_memory;
    struct sl__map task_indexes;
    struct sl__rows *samples;
    struct sl__list ready; /* samples that are read but not handed out */
    size_t next_task;      /* if the job has no samples */
};

/* Read the variant's tasks, and open its samples. Waits. Free `data` even after a failure. */
sl_status sl__data_load(struct sl__data *data, const struct sl__variant *variant, sl_error *err);

/* Count the samples, and check each against its task and `variant`, whose data this is. Waits. */
sl_status sl__data_check(struct sl__data *data, const struct sl__variant *variant, sl_error *err);

/* Begin to hand out the samples, from the first. */
sl_status sl__data_rewind(struct sl__data *data, sl_error *err);

/* The next sample in the order of their file, with one holder; NULL after the last. Waits. */
sl_status sl__data_next(struct sl__sample **out, struct sl__data *data, sl_error *err);

/* The id of a streamed row's task: NULL after a failure, and "-" for a row that needs and has none.
 * *task is NULL if there are no tasks. */
sl_status sl__data_identify(const struct sl__value **id, const struct sl__task **task,
                            struct sl__data *data, const struct sl__value *row, sl_error *err);

/* A sample with one holder, which takes over `arena` and lives in it. NULL means out of memory. */
struct sl__sample *sl__sample_make(struct sl__sample sample, struct sl__arena *arena);

/* Frees it after its last holder. Accepts NULL. */
void sl__sample_release(struct sl__sample *sample);

/* Waits. A zeroed one may be freed. */
void sl__data_free(struct sl__data *data);

#endif
