/* The labels by which a provider's sandboxes are known as ours. They outlive releases, so this is a
 * stored format. */
#ifndef SL_PROVIDERS_LABELS_H
#define SL_PROVIDERS_LABELS_H

#include "providers/json_reply.h"
#include "sandbox/driver.h"

#define SL__LABEL_PREFIX "sandloop."
#define SL__LABEL_TOKEN SL__LABEL_PREFIX "token"
#define SL__LABEL_BATCH SL__LABEL_PREFIX "batch"
#define SL__LABEL_OWNER SL__LABEL_PREFIX "owner"
#define SL__LABEL_ATTEMPT SL__LABEL_PREFIX "attempt"
#define SL__LABEL_IMAGE SL__LABEL_PREFIX "image"
#define SL__LABEL_REGISTRY SL__LABEL_PREFIX "registry" /* only on a keepable sandbox */

/* Refuses metadata that would pass for one of them. */
sl_status sl__labels_check(const sl_sandbox_opts *opts, sl_error *err);

/* Write the order's metadata and our labels, as the object `key`. */
void sl__labels_write(struct sl__json_writer *json, const char *key, const struct sl__order *order,
                      const char *image);

/* Fill in what `labels` tell of `record`, and say whether it is ours and what `query` asks for.
 * What is listed may be removed, so a provider's own filtering is not taken on trust. */
bool sl__labels_read(struct sl__record *record, const struct sl__value *labels,
                     const struct sl__query *query);

#endif
