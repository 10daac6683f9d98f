/* The listening socket, and what all connections share. */
#ifndef GRADER_SERVER_H
#define GRADER_SERVER_H

#include "options.h"
#include "pulse.h"

#include <sandloop/sandloop.h>

#include <sys/queue.h>
#include <uv.h>

/* Counts of attempts. */
struct tally {
    uint64_t admitted; /* running or queued */
    uint64_t running;
    uint64_t verdicts[SL_VERDICT_ERROR + 1];
    uint64_t abandoned; /* their clients left, or stopped reading */
};

struct server {
    struct options options;
    uv_loop_t *loop;
    sl_runtime *runtime;
    sl_provider *provider;
    sl_sandbox_opts sandbox;
    sl_semaphore *slots; /* a permit for each attempt that may run */

    uv_tcp_t listener;
    bool listening;
    bool client_waits; /* to be accepted */
    LIST_HEAD(, connection) connections;
    uint64_t connection_count;

    bool draining;
    sl_semaphore *drained;

    struct tally tally;
    struct pulse pulse;
};

/* From a task: serve until the server has drained. */
sl_status server_run(struct server *server, sl_error *err);

/* Take no more requests, and let the attempts that were admitted finish. */
void server_drain(struct server *server);

/* Cancel every attempt. Its client gets the verdict `error`. */
void server_cancel_attempts(struct server *server);

/* A connection calls this once it has closed, and its attempt has ended. */
void server_forget(struct server *server, struct connection *connection);

#endif
