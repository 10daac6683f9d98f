/* Two runs, task by task. Nothing here does I/O or waits. */
#ifndef SL_SWEEP_REPORT_PAIRING_H
#define SL_SWEEP_REPORT_PAIRING_H

#include "sweep/score.h"

/* Means over the paired tasks: those that both runs have graded. */
struct sl__difference {
    uint64_t k; /* of pass@k, or 0 for the reward */
    double a;
    double b;
    struct sl__estimate estimate; /* of b - a */
};

struct sl__change {
    const struct sl__ledger_task *a;
    const struct sl__ledger_task *b;
    double gain; /* in the share that passed or, if that is the same, in the mean reward */
};

/* It borrows from its ledgers. */
struct sl__pairing {
    const struct sl__ledger *a;
    const struct sl__ledger *b;
    uint64_t paired;
    uint64_t only_a; /* tasks that only it has graded */
    uint64_t only_b;
    uint64_t better; /* in b */
    uint64_t worse;
    struct sl__difference pass_at_k[SL_MOST_KS + 1];
    size_t k_count;
    struct sl__difference reward;
    struct sl__change *changes; /* `better` + `worse` of them, from the greatest loss up */
};

/* It has pass@1, and each of `ks` for which every paired task has enough attempts.
 * Free *out even after a failure. */
sl_status sl__pairing_make(struct sl__pairing *out, const struct sl__ledger *a,
                           const struct sl__ledger *b, const struct sl__ks *ks, sl_error *err);
void sl__pairing_free(struct sl__pairing *pairing);

/* The task's pass@k, or for a k of 0 its mean reward. It must have that many graded attempts. */
long double sl__task_measure(const struct sl__ledger_task *task, uint64_t k);

#endif
