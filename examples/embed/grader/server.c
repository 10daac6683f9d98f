#include "server.h"

#include "connection.h"

#include <stdio.h>

enum {
    OPEN_MS = 2 * 60 * 1000,
    SPARE_CONNECTIONS = 64, /* for clients that are still sending, or are being refused */
};

/* Until a client is accepted, libuv takes no other from the kernel. That bounds our memory. */
static void accept_if_room(struct server *server)
{
    uint64_t most = server->options.jobs + server->options.queue + SPARE_CONNECTIONS;

    if (!server->listening || !server->client_waits || server->connection_count >= most)
        return;

    struct connection *connection = connection_accept(server);
    if (connection) {
        LIST_INSERT_HEAD(&server->connections, connection, link);
        server->connection_count++;
        server->client_waits = false;
    }
}

static void on_client(uv_stream_t *listener, int status)
{
    struct server *server = listener->data;

    if (status == 0) {
        server->client_waits = true;
        accept_if_room(server);
    }
}

static void announce(const struct server *server)
{
    struct sockaddr_in bound;
    int size = sizeof bound;

    uv_tcp_getsockname(&server->listener, (struct sockaddr *)&bound, &size);
    printf("listening on http://%s:%u\n", server->options.address, ntohs(bound.sin_port));
    fflush(stdout);
}

static sl_status start_listening(struct server *server, sl_error *err)
{
    const struct options *options = &server->options;
    struct sockaddr_in address;

    uv_tcp_init(server->loop, &server->listener);
    server->listener.data = server;

    int failure = uv_ip4_addr(options->address, (int)options->port, &address);
    if (!failure)
        failure = uv_tcp_bind(&server->listener, (const struct sockaddr *)&address, 0);
    if (!failure)
        failure = uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_client);
    if (failure) {
        uv_close((uv_handle_t *)&server->listener, NULL);
        return sl_fail(err, SL_ESYSTEM, "listen on %s:%d: %s", options->address, (int)options->port,
                       uv_strerror(failure));
    }
    server->listening = true;
    announce(server);
    return SL_OK;
}

sl_status server_run(struct server *server, sl_error *err)
{
    const struct options *options = &server->options;

    server->sandbox = (sl_sandbox_opts)SL_SANDBOX_OPTS_INIT;
    server->sandbox.image = options->image;

    sl_status rc = sl_semaphore_open(&server->slots, options->jobs, err);
    if (rc == SL_OK)
        rc = sl_semaphore_open(&server->drained, 0, err);
    if (rc == SL_OK)
        rc =
            sl_provider_open(&server->provider, options->provider, NULL, sl_after_ms(OPEN_MS), err);
    if (rc == SL_OK)
        rc = sl_sandbox_check(server->provider, &server->sandbox, err);
    if (rc == SL_OK && !server->draining)
        rc = start_listening(server, err);
    if (server->listening)
        rc = sl_semaphore_acquire(server->drained, SL_FOREVER);

    sl_status closed = sl_provider_close(server->provider, rc == SL_OK ? err : NULL);
    sl_semaphore_close(server->drained);
    sl_semaphore_close(server->slots);
    return rc == SL_OK ? closed : rc;
}

void server_drain(struct server *server)
{
    server->draining = true;
    if (!server->listening)
        return;
    server->listening = false;
    uv_close((uv_handle_t *)&server->listener, NULL);
    for (struct connection *c = LIST_FIRST(&server->connections); c; c = LIST_NEXT(c, link))
        connection_refuse(c, "503 Service Unavailable", "The service is stopping.\n");
    if (server->connection_count == 0)
        sl_semaphore_release(server->drained);
}

void server_cancel_attempts(struct server *server)
{
    for (struct connection *c = LIST_FIRST(&server->connections); c; c = LIST_NEXT(c, link))
        sl_task_cancel(c->attempt);
}

void server_forget(struct server *server, struct connection *connection)
{
    LIST_REMOVE(connection, link);
    server->connection_count--;
    accept_if_room(server);
    if (server->draining && server->connection_count == 0)
        sl_semaphore_release(server->drained);
}
