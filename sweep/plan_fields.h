/* What a plan needs of a task and its sample. Nothing here waits, and all may run on the pool. */
#ifndef SL_SWEEP_PLAN_FIELDS_H
#define SL_SWEEP_PLAN_FIELDS_H

#include "sweep/plan.h"

/* Whether they have all that the plan asks of them. */
sl_status sl__plan_check(const struct sl__plan *plan, const struct sl__fields *fields,
                         sl_error *err);

/* The list that `cases` names: the task's, so that a sample cannot choose its own, or else the
 * sample's. After a check, it has an item. */
const struct sl__value *sl__plan_cases(const struct sl__plan *plan,
                                       const struct sl__fields *fields);

/* The exit code that passes. */
sl_status sl__pass_exit_code(int *out, const struct sl__pass *pass, const struct sl__fields *fields,
                             sl_error *err);

#endif
