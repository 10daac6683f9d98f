/* A bell: one descriptor through which a thread or an event loop hears of any number of calls. */
#ifndef SL_PYTHON_BELL_H
#define SL_PYTHON_BELL_H

#include "engine.h"

#include "runtime/list.h"

#include <stdatomic.h>

struct bell {
    struct engine *engine;
    int fd; /* readable while `rung` has any watch */
    atomic_size_t holders;
    struct sl__list rung; /* under the engine's lock, like the next */
    bool closed;
};

/* A request to be told once. It is in its call's list, and then in its bell's. */
struct watch {
    struct sl__link link;
    struct bell *bell;
    uint64_t token;
};

/* NULL, with errno set, on failure. */
struct bell *bell_open(struct engine *engine);
void bell_close(struct bell *bell);

/* The watches that have rung since the last call, each of which the caller frees. */
struct sl__list bell_take(struct bell *bell);

/* NULL means out of memory. */
struct watch *watch_make(struct bell *bell, uint64_t token);
void watch_free(struct watch *watch);

/* Hand it to its bell, under the engine's lock. */
void watch_ring(struct watch *watch);

#endif
