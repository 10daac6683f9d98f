/* From results to a summary. */
#ifndef SL_SWEEP_SCORE_H
#define SL_SWEEP_SCORE_H

#include "sweep/result.h"

/* The chance that k of a task's n attempts, of which c passed, include one that passed:
 * 1 - C(n - c, k) / C(n, k). It needs k <= n. */
long double sl__pass_at_k(uint64_t n, uint64_t c, uint64_t k);

/* Count a result in the summary and in its task. */
void sl__score_add(struct sl__summary *summary, const struct sl__result *result);

/* Work out all that is averaged over the tasks. */
void sl__score_finish(struct sl__summary *summary, const struct sl__data *data);

#endif
