/* Where each attempt of one variant stands. A later verdict replaces an earlier one.
 * Nothing here does I/O or waits. */
#ifndef SL_SWEEP_LEDGER_H
#define SL_SWEEP_LEDGER_H

#include "formats/value.h"
#include "runtime/map.h"

#include <sandloop/feedback.h>

#define SL_MOST_ATTEMPTS 100000000

/* The task of a streamed row that is too broken to have one. */
#define SL_NO_TASK SIZE_MAX

struct sl__attempt_key {
    size_t task; /* its index in the ledger */
    uint64_t sample;
    uint64_t repeat;
};

struct sl__mark {
    double reward;
    sl_verdict verdict; /* 0 if it has not run */
    bool starved;       /* it did not pass, and had a timeout in which it waited long for a core */
};

struct sl__counts {
    uint64_t planned;
    uint64_t attempts; /* the sum of the next four */
    uint64_t passed;
    uint64_t failed;
    uint64_t timeout;
    uint64_t error;
    uint64_t starved;
};

struct sl__ledger_task {
    const struct sl__value *id;
    uint64_t samples;
    uint64_t graded; /* attempts with any verdict but `error` */
    uint64_t passed;
    long double rewards;
    struct sl__buffer marks;
};

/* Set the first three fields and zero the rest. */
struct sl__ledger {
    const char *variant; /* borrowed; NULL if the job has no matrix */
    uint64_t repeat;
    bool only_counts; /* for an endless stream, in which no attempt comes twice */

    struct sl__ledger_task *tasks;
    size_t task_count;
    struct sl__counts counts;
    struct sl__buffer task_memory;
    struct sl__map indexes;
    struct sl__arena ids;
};

/* What an id is matched by: 11, "11" and the 11.0 that a data frame makes of it are one. */
sl_bytes sl__id_key(const struct sl__value *id);

/* The index of a task, or SL_NO_TASK. */
size_t sl__ledger_find(const struct sl__ledger *ledger, const struct sl__value *id);

/* See that the task is there, with at least this many samples. `id` is copied. */
sl_status sl__ledger_plan(size_t *index, struct sl__ledger *ledger, const struct sl__value *id,
                          uint64_t samples, sl_error *err);

/* These two take the key of an attempt that is planned. Only the first takes SL_NO_TASK too. */
sl_status sl__ledger_enter(struct sl__ledger *ledger, struct sl__attempt_key key,
                           struct sl__mark mark, sl_error *err);
struct sl__mark sl__ledger_mark(const struct sl__ledger *ledger, struct sl__attempt_key key);

void sl__ledger_free(struct sl__ledger *ledger);

#endif
