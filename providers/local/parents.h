/* Warm parents: a started Python for each kind of sandbox that asks for one. */
#ifndef SL_PROVIDERS_LOCAL_PARENTS_H
#define SL_PROVIDERS_LOCAL_PARENTS_H

#include "providers/launcher.h"
#include "runtime/list.h"

/* Set the first two fields and zero the rest. */
struct sl__parents {
    struct sl__launcher *launcher;
    sl_semaphore *turn;
    struct sl__list known; /* the one that was last used is last */
    uint64_t last_number;
};

/* Refuse options that insist on a parent which there cannot be. Does not wait. */
sl_status sl__parents_check(const sl_sandbox_opts *opts, sl_error *err);

/* Make `launch` that of a warm sandbox, if the order asks for one and it can be had. Waits while a
 * parent starts, under `filter`. On success sl__launch_free() must follow, to let go of it. */
sl_status sl__parents_join(struct sl__parents *parents, struct sl__launch *launch, sl_bytes filter,
                           const struct sl__order *order, sl_deadline deadline, sl_error *err);

/* Their sandboxes must be gone. Waits. */
void sl__parents_free(struct sl__parents *parents);

#endif
