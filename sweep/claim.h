/* A claim on one streamed row: its caller waits for that row's result, and may withdraw the row.
 * Whatever works on the row holds the claim. A row that nobody waits for has a NULL one. */
#ifndef SL_SWEEP_CLAIM_H
#define SL_SWEEP_CLAIM_H

#include "runtime/buffer.h"
#include "runtime/task.h"

struct sl__claim {
    struct sl__buffer line; /* the result, once it is stored */
    bool withdrawn;
    sl_task *attempt; /* while it runs */
    size_t holders;
    struct sl__waiters changed;
};

/* With one holder. NULL means out of memory. */
struct sl__claim *sl__claim_make(void);

struct sl__claim *sl__claim_hold(struct sl__claim *claim);

/* Frees it after its last holder. */
void sl__claim_release(struct sl__claim *claim);

/* Name the task that a withdrawal is to cancel, or NULL once that has nothing left to clean up. */
void sl__claim_assign(struct sl__claim *claim, sl_task *attempt);

/* Wait until the caller is its only holder. After cancellation or `deadline` it is withdrawn
 * instead, and the wait is only for its attempt to end. */
sl_status sl__claim_await(struct sl__claim *claim, sl_deadline deadline);

#endif
