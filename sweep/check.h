/* Whether the host and the provider have what a job asks of them. */
#ifndef SL_SWEEP_CHECK_H
#define SL_SWEEP_CHECK_H

#include "sweep/data.h"

/* Check the plan of every task that will run. Waits, but starts nothing.
 * *copies becomes the digest of all that the job copies in. */
sl_status sl__check_plans(struct sl__sha256 *copies, const struct sl__data *data,
                          const sl_provider *provider, sl_error *err);

#endif
