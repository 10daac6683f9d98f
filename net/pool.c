#include "net/pool.h"

#include "net/fault.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    DEFAULT_CALLS = 64,
    DEFAULT_CONNECT_MS = 30000,
    DEFAULT_IDLE_MS = 30000,

    /* A lane starts with few connects at once, and allows one more as each ends. So most of a
     * burst finds a TLS session to resume, or a connection that another request is done with. */
    FIRST_CONNECTING = 4,
    MAX_CONNECTING = 64
};

struct idle {
    struct sl__link link;
    struct sl__conn *conn;
    struct sl__route route;
    sl_deadline expires;
};

static size_t descriptor_limit(void)
{
    struct rlimit limit = {.rlim_cur = 1024};

    getrlimit(RLIMIT_NOFILE, &limit);
    return (size_t)SL_MAX(8, SL_MIN(limit.rlim_cur, (rlim_t)1 << 24));
}

static sl_status init_lane(struct sl__lane *lane, struct sl__pool *pool, size_t places,
                           sl_error *err)
{
    *lane = (struct sl__lane){.pool = pool, .max_connecting = FIRST_CONNECTING};
    return sl_semaphore_open(&lane->places, places, err);
}

sl_status sl__pool_init(struct sl__pool *pool, const struct sl__http_opts *opts, sl_error *err)
{
    size_t descriptors = descriptor_limit();
    size_t calls = opts->max_calls ? opts->max_calls : SL_MIN(DEFAULT_CALLS, descriptors / 8);
    size_t streams = opts->max_streams ? opts->max_streams : descriptors / 4 * 3;

    *pool = (struct sl__pool){
        .max_idle = calls,
        .idle_ms = opts->idle_ms ? opts->idle_ms : DEFAULT_IDLE_MS,
        .connect_ms = opts->connect_ms ? opts->connect_ms : DEFAULT_CONNECT_MS,
    };
    sl_status rc = init_lane(&pool->calls, pool, calls, err);
    return rc == SL_OK ? init_lane(&pool->streams, pool, streams, err) : rc;
}

static struct sl__conn *remove_idle(struct sl__pool *pool, struct sl__link *link)
{
    struct idle *idle = SL_CONTAINER(link, struct idle, link);
    struct sl__conn *conn = idle->conn;

    sl__list_remove(&pool->idle, link);
    pool->idle_count--;
    free(idle);
    return conn;
}

static void trim_idle(struct sl__pool *pool, size_t most)
{
    sl_deadline now = sl_now();

    SL_LIST_EACH (link, &pool->idle) {
        if (pool->idle_count <= most && now < SL_CONTAINER(link, struct idle, link)->expires)
            break;
        sl__conn_close(remove_idle(pool, link));
    }
}

void sl__pool_free(struct sl__pool *pool)
{
    trim_idle(pool, 0);
    sl_semaphore_close(pool->calls.places);
    sl_semaphore_close(pool->streams.places);
    sl__dns_free(&pool->dns);
}

/* The newest is the least likely to be closed by the server just as it is used. */
static struct sl__conn *take_idle(struct sl__pool *pool, const struct sl__route *route)
{
    trim_idle(pool, pool->max_idle);
    for (struct sl__link *link = pool->idle.last, *older; link; link = older) {
        older = link->previous;
        if (!sl__route_equal(&SL_CONTAINER(link, struct idle, link)->route, route))
            continue;

        struct sl__conn *conn = remove_idle(pool, link);
        if (sl__conn_is_quiet(conn))
            return conn;
        sl__conn_close(conn);
    }
    return NULL;
}

static sl_status connect_in_lane(struct sl__conn **out, struct sl__lane *lane,
                                 const struct sl__route *route, sl_deadline deadline, sl_error *err)
{
    struct sl__pool *pool = lane->pool;
    sl_deadline limit = sl_after_ms(pool->connect_ms);

    lane->connecting++;
    sl_status rc = sl__route_connect(out, route, &pool->dns, SL_MIN(deadline, limit), err);
    lane->connecting--;
    lane->max_connecting = SL_MIN(lane->max_connecting + 1, MAX_CONNECTING);
    return rc;
}

/* When descriptors have run out: close one of ours, or wait until one comes free.
 * Without any of ours to hope for, or when the deadline passes, the shortage is the error. */
static sl_status await_descriptor(struct sl__lane *lane, sl_deadline deadline, sl_error *err)
{
    struct sl__pool *pool = lane->pool;

    if (pool->idle_count > 0) {
        trim_idle(pool, pool->idle_count - 1);
        return SL_OK;
    }
    if (pool->in_use + pool->calls.connecting + pool->streams.connecting == 0)
        return SL_ESYSTEM;

    sl_status rc = sl__wait(&lane->waiters, deadline);
    return rc == SL_ETIMEDOUT ? SL_ESYSTEM : sl__unsent(err, rc);
}

static sl_status find_connection(struct sl__conn **out, struct sl__lane *lane,
                                 const struct sl__route *route, sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && !*out) {
        *out = take_idle(lane->pool, route);
        if (*out)
            break;
        if (lane->connecting >= lane->max_connecting) {
            rc = sl__unsent(err, sl__wait(&lane->waiters, deadline));
            if (rc != SL_OK)
                sl__error_wrap(err, "wait for a turn to connect");
        } else {
            rc = connect_in_lane(out, lane, route, deadline, err);
            if (rc == SL_ESYSTEM)
                rc = await_descriptor(lane, deadline, err);
        }
    }
    return rc;
}

/* Two, because a connect that ends frees one turn and may add another. */
static void offer_turn(struct sl__lane *lane)
{
    if (lane->connecting < lane->max_connecting)
        sl__wake_one(&lane->waiters);
    if (lane->connecting + 1 < lane->max_connecting)
        sl__wake_one(&lane->waiters);
}

static void give_place_back(void *context)
{
    struct sl__lane *lane = context;
    struct sl__pool *pool = lane->pool;

    pool->in_use--;
    if (!sl__wake_one(&pool->calls.waiters))
        sl__wake_one(&pool->streams.waiters);
    sl_semaphore_release(lane->places);
}

sl_status sl__pool_take(struct sl__conn **out, struct sl__lane *lane, const struct sl__route *route,
                        sl_deadline deadline, sl_error *err)
{
    struct sl__pool *pool = lane->pool;
    sl_status rc = sl__unsent(err, sl_semaphore_acquire(lane->places, deadline));

    *out = NULL;
    if (rc != SL_OK) {
        sl__error_wrap(err, "wait for a free connection");
        return rc;
    }
    rc = find_connection(out, lane, route, deadline, err);
    if (rc == SL_OK) {
        pool->in_use++;
        sl__conn_on_close(*out, give_place_back, lane);
    } else {
        sl_semaphore_release(lane->places);
    }
    /* Whoever leaves passes the turn on, so that no waiter is left with nothing to wake it. */
    offer_turn(&pool->calls);
    offer_turn(&pool->streams);
    return rc;
}

void sl__pool_keep(struct sl__lane *lane, const struct sl__route *route, struct sl__conn *conn)
{
    struct sl__pool *pool = lane->pool;
    struct idle *idle = malloc(sizeof *idle);

    if (!idle) {
        sl__conn_close(conn);
        return;
    }
    *idle = (struct idle){.conn = conn, .route = *route, .expires = sl_after_ms(pool->idle_ms)};
    sl__list_append(&pool->idle, &idle->link);
    pool->idle_count++;
    sl__conn_shrink(conn);
    sl__conn_on_close(conn, NULL, NULL);
    give_place_back(lane);
    trim_idle(pool, pool->max_idle);
}
