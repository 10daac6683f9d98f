/* The sandboxes that exist on a provider, whoever made them. Calls wait. */
#ifndef SL_SANDBOX_INVENTORY_H
#define SL_SANDBOX_INVENTORY_H

#include "runtime/buffer.h"
#include "sandbox/driver.h"
#include "sandbox/owner.h"

struct sl__inventory_item {
    struct sl__record record;
    enum sl__owner_state owner_state;
    bool removed;
};

struct sl__inventory {
    struct sl__inventory_item *items;
    size_t count;
    struct sl__buffer storage;
    struct sl__arena strings;
};

/* It is empty for a provider without SL_CAN_RECONCILE, whose sandboxes end with their owners.
 * The caller frees *out whatever the result. */
sl_status sl__inventory_take(struct sl__inventory *out, sl_provider *provider, sl_deadline deadline,
                             sl_error *err);

/* Remove those whose owner is dead, several at once, and mark them. The error names survivors. */
sl_status sl__inventory_collect(struct sl__inventory *inventory, sl_provider *provider,
                                sl_deadline deadline, sl_error *err);

/* Once all its sandboxes are closed: destroy any that resisted, or that appeared after their create
 * was given up. The error names survivors. sl_provider_close() does this unless it has been done.
 */
sl_status sl__provider_settle(sl_provider *provider, sl_error *err);

void sl__inventory_free(struct sl__inventory *inventory);

#endif
