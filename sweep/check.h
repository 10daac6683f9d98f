/* Whether the host and the provider have what a job asks of them. */
#ifndef SL_SWEEP_CHECK_H
#define SL_SWEEP_CHECK_H

#include "sweep/scene.h"

/* Check the variant's plan for every task that may run. Waits, but starts nothing. All that it
 * copies in is added to `copies`. If the stage has no provider, only the host is checked. */
sl_status sl__check_plans(struct sl__digest *copies, const struct sl__stage *stage, sl_error *err);

#endif
