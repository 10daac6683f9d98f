/* A public sl_driver, made into a driver of sandbox/driver.h. */
#ifndef SL_PROVIDERS_PLUGIN_ADAPTER_H
#define SL_PROVIDERS_PLUGIN_ADAPTER_H

#include "runtime/buffer.h"
#include "sandbox/driver.h"

#include <sandloop/driver.h>

/* What a driver may declare. */
#define SL__DRIVER_CAPABILITIES                                                                    \
    (((uint64_t)SL_CAN_WARM - 1) & ~(uint64_t)(SL_CAN_PORTS | SL_CAN_SUSPEND))

/* The `info` and `settings` that a provider of `theirs` would have. They borrow from it and from
 * `arena`, in which running out of memory shows. */
struct sl__driver sl__driver_outline(const sl_driver *theirs, struct sl__arena *arena);

/* The pairs of `values` whose settings are secret, as feedback/mask.h takes them. */
const char *const *sl__secret_settings(const sl_driver *driver, const char *const *values,
                                       struct sl__arena *arena);

/* ---- Shared with adapter_box.c and reply.c ---- */

struct sl__adapter {
    struct sl__driver driver;
    sl_driver theirs;
    struct sl__box_ops ops;
    const char *const *secrets;
    uint64_t delay_ms;
    uint64_t creates;
    struct sl__arena arena;
};

struct sl_reply {
    struct sl__arena *arena;
    struct sl__buffer parts[SL_REPLY_ENV + 1]; /* pointers to strings */
    const struct sl__query *query;             /* for `list` */
    bool failed;                               /* for want of memory */
};

/* All that were added, as a list in the arena. NULL means out of memory. */
const char *const *sl__reply_list(sl_reply *reply, sl_reply_part part);

/* The last that was added, or else `usual`. */
const char *sl__reply_text(const sl_reply *reply, sl_reply_part part, const char *usual);

/* Free it. `rc` is what the driver returned, and this returns what the call comes to. */
sl_status sl__reply_end(sl_reply *reply, const struct sl__adapter *adapter, sl_status rc,
                        sl_error *err);

/* The labels that sl_reply_sandbox() reads, after the order's own metadata. */
const char *const *sl__order_labels(const struct sl__order *order, struct sl__arena *arena);

struct sl__box_ops sl__adapter_ops(uint64_t capabilities);
sl_status sl__adapter_create(struct sl__box **out, void *state, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err);
sl_status sl__adapter_destroy(struct sl__box *box, sl_deadline deadline, sl_error *err);

#endif
