/* run.json: what a run was started with. */
#ifndef SL_SWEEP_MANIFEST_H
#define SL_SWEEP_MANIFEST_H

#include "sweep/data.h"

/* Append its text. `copies` is the digest of what the job copies in. */
sl_status sl__manifest_json(struct sl__buffer *out, const struct sl__data *data,
                            const struct sl__sha256 *copies, const sl_provider_info *provider,
                            sl_error *err);

#endif
