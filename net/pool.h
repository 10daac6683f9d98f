/* A client's connections: how many may be in use, and those that are kept for the next request. */
#ifndef SL_NET_POOL_H
#define SL_NET_POOL_H

#include "net/route.h"
#include "runtime/task.h"

#include <sandloop/sync.h>

/* One kind of request, with a limit and a queue of its own. */
struct sl__lane {
    struct sl__pool *pool;
    sl_semaphore *places;
    size_t connecting;
    size_t max_connecting;
    struct sl__waiters waiters; /* they have a place, and want a connection or a turn to make one */
};

/* It may not move once it has been set up. */
struct sl__pool {
    struct sl__lane calls;
    struct sl__lane streams;
    size_t in_use;
    struct sl__list idle; /* oldest first */
    size_t idle_count;
    size_t max_idle;
    uint64_t idle_ms;
    uint64_t connect_ms;
    struct sl__dns dns;
};

/* Free it afterwards, even on failure. */
sl_status sl__pool_init(struct sl__pool *pool, const struct sl__http_opts *opts, sl_error *err);
void sl__pool_free(struct sl__pool *pool);

/* Wait for a place in `lane` and a live connection. Closing *out gives the place back. */
sl_status sl__pool_take(struct sl__conn **out, struct sl__lane *lane, const struct sl__route *route,
                        sl_deadline deadline, sl_error *err);

/* Instead of closing a connection that is between requests: give its place back, and keep it. */
void sl__pool_keep(struct sl__lane *lane, const struct sl__route *route, struct sl__conn *conn);

#endif
