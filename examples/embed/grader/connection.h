/* A client's connection, which carries one request. This is where libuv's callbacks meet a task.
 *
 * The reply to an attempt is a series of records: a kind, a space, a size and a newline, then that
 * many bytes and another newline. So output arrives exactly, and cannot pose as a verdict. */
#ifndef GRADER_CONNECTION_H
#define GRADER_CONNECTION_H

#include "request.h"
#include "server.h"

struct connection {
    struct server *server;
    LIST_ENTRY(connection) link;
    struct request request;
    sl_task *attempt; /* cancelled if the connection closes */

    uv_tcp_t tcp;
    uv_timer_t patience;
    uv_shutdown_t shutdown;
    sl_semaphore *window; /* a permit for each record of output that may yet be queued */
    unsigned holds;       /* the two handles, and the attempt */
    bool replying;
    bool closed;
};

/* Take the client that waits at the server's listener. NULL means out of memory. */
struct connection *connection_accept(struct server *server);

/* Keep the connection's memory, though not its socket, until connection_release(). */
void connection_hold(struct connection *connection);
void connection_release(struct connection *connection);

/* A whole reply. connection_refuse() gives it as text, and only if no other has begun. */
void connection_reply(struct connection *connection, const char *status, const char *type,
                      const char *body);
void connection_refuse(struct connection *connection, const char *status, const char *reason);

/* A reply of records. These do not wait, so they are for what is small and rare. */
void connection_begin(struct connection *connection);
void connection_note(struct connection *connection, const char *kind, const char *text);
void connection_end(struct connection *connection);

/* A record, from a task. Waits while the client is behind, and drops one that stays so. */
sl_status connection_send(struct connection *connection, const char *kind, sl_bytes bytes);

#endif
