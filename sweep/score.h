/* From a ledger to its score. */
#ifndef SL_SWEEP_SCORE_H
#define SL_SWEEP_SCORE_H

#include "sweep/interval.h"
#include "sweep/ledger.h"

#define SL_MOST_KS 32

/* The values of k in pass@k, rising. */
struct sl__ks {
    uint64_t values[SL_MOST_KS];
    size_t count;
};

struct sl__pass_at_k {
    uint64_t k;
    struct sl__estimate estimate;
    char left_out[200]; /* why there is no value, or "" if there is; it may quote a task's id */
};

/* Its estimates are means over the tasks that are not missing. */
struct sl__score {
    const char *variant; /* borrowed; or NULL */
    struct sl__counts counts;
    uint64_t tasks;
    uint64_t missing; /* tasks with no graded attempt */
    struct sl__pass_at_k pass_at_k[SL_MOST_KS];
    size_t k_count;
    double pass_at_1; /* whether or not it is among those */
    struct sl__estimate reward;
};

/* The chance that k of a task's n attempts, of which c passed, include one that passed:
 * 1 - C(n - c, k) / C(n, k). It needs k <= n. */
long double sl__pass_at_k(uint64_t n, uint64_t c, uint64_t k);

void sl__score_ledger(struct sl__score *out, const struct sl__ledger *ledger,
                      const struct sl__ks *ks);

/* Add up the counts of several variants. They have no score in common. */
void sl__score_totals(struct sl__score *out, const struct sl__score *variants, size_t count);

#endif
