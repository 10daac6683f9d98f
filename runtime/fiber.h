/* Stacks, and switching between them and the loop's own. */
#ifndef SL_RUNTIME_FIBER_H
#define SL_RUNTIME_FIBER_H

#include <stdbool.h>
#include <stddef.h>

struct sl__fiber;

/* Fibers that have ended, kept for their stacks. A zeroed pool is empty. */
struct sl__fiber_pool {
    struct sl__fiber *idle;
    size_t count;
    bool advice_is_heeded; /* madvise has been seen to refuse nonsense */
};

/* A fiber that will run `entry`, which must not return. NULL means out of memory. */
struct sl__fiber *sl__fiber_take(struct sl__fiber_pool *pool, void (*entry)(void));
void sl__fiber_give_back(struct sl__fiber_pool *pool, struct sl__fiber *fiber);
void sl__fiber_pool_free(struct sl__fiber_pool *pool);

/* From the loop's stack: run the fiber until it suspends. */
void sl__fiber_resume(struct sl__fiber *fiber);

/* From the fiber: `entry` calls this before anything else. */
void sl__fiber_begin(struct sl__fiber *fiber);

/* From the fiber: give the system back the part of its stack that it is not using now. */
void sl__fiber_trim(struct sl__fiber *fiber);

/* From the fiber: go back to the loop's stack. */
void sl__fiber_suspend(struct sl__fiber *fiber, bool for_good);

#endif
