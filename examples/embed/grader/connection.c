#include "connection.h"

#include "routes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW = 4
};

/* It has its own copy of the bytes, since a cancelled task does not wait for its writes. */
struct outgoing {
    uv_write_t request;
    bool has_permit;
    char bytes[];
};

/* Closing */

void connection_hold(struct connection *connection)
{
    connection->holds++;
}

void connection_release(struct connection *connection)
{
    if (--connection->holds > 0)
        return;
    server_forget(connection->server, connection);
    sl_semaphore_close(connection->window);
    request_free(&connection->request);
    free(connection);
}

static void on_handle_closed(uv_handle_t *handle)
{
    connection_release(handle->data);
}

static void drop(struct connection *connection)
{
    if (connection->closed)
        return;
    connection->closed = true;
    sl_task_cancel(connection->attempt);
    uv_close((uv_handle_t *)&connection->tcp, on_handle_closed);
    uv_close((uv_handle_t *)&connection->patience, on_handle_closed);
}

static void on_patience_over(uv_timer_t *timer)
{
    struct connection *connection = timer->data;

    if (connection->replying)
        drop(connection);
    else
        connection_refuse(connection, "408 Request Timeout", "The request took too long.\n");
}

static void be_patient(struct connection *connection)
{
    uv_timer_start(&connection->patience, on_patience_over, connection->server->options.patience_ms,
                   0);
}

/* Writing */

static void on_written(uv_write_t *request, int status)
{
    struct outgoing *outgoing = request->data;
    struct connection *connection = request->handle->data;

    if (outgoing->has_permit)
        sl_semaphore_release(connection->window);
    free(outgoing);
    if (status < 0)
        drop(connection);
}

static void enqueue(struct connection *connection, const sl_bytes *parts, size_t count,
                    bool has_permit)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;

    struct outgoing *outgoing = connection->closed ? NULL : malloc(sizeof *outgoing + size);
    if (!outgoing) {
        drop(connection);
        return;
    }
    outgoing->request.data = outgoing;
    outgoing->has_permit = has_permit;

    uv_buf_t buffer = {.base = outgoing->bytes};
    for (size_t i = 0; i < count; buffer.len += parts[i++].size)
        memcpy(buffer.base + buffer.len, parts[i].data, parts[i].size);
    if (uv_write(&outgoing->request, (uv_stream_t *)&connection->tcp, &buffer, 1, on_written) < 0) {
        free(outgoing);
        drop(connection);
    }
}

static sl_bytes bytes_of(const char *text)
{
    return (sl_bytes){text, strlen(text)};
}

static void begin_reply(struct connection *connection, const char *status, const char *type,
                        const char *body)
{
    char head[256];

    snprintf(head, sizeof head,
             "HTTP/1.1 %s\r\nContent-Type: %s\r\nX-Content-Type-Options: nosniff\r\n"
             "Connection: close\r\n\r\n",
             status, type);
    connection->replying = true;
    uv_timer_stop(&connection->patience);
    enqueue(connection, (sl_bytes[]){bytes_of(head), bytes_of(body)}, 2, false);
}

static void enqueue_record(struct connection *connection, const char *kind, sl_bytes bytes,
                           bool has_permit)
{
    char head[64];

    snprintf(head, sizeof head, "%s %zu\n", kind, bytes.size);
    enqueue(connection, (sl_bytes[]){bytes_of(head), bytes, bytes_of("\n")}, 3, has_permit);
}

void connection_begin(struct connection *connection)
{
    begin_reply(connection, "200 OK", "application/octet-stream", "");
}

void connection_note(struct connection *connection, const char *kind, const char *text)
{
    enqueue_record(connection, kind, bytes_of(text), false);
}

sl_status connection_send(struct connection *connection, const char *kind, sl_bytes bytes)
{
    sl_deadline deadline = sl_after_ms(connection->server->options.patience_ms);
    sl_status rc =
        connection->closed ? SL_ECLOSED : sl_semaphore_acquire(connection->window, deadline);

    if (rc == SL_OK)
        enqueue_record(connection, kind, bytes, true);
    else if (rc == SL_ETIMEDOUT)
        drop(connection);
    return rc;
}

/* The client closes first. If we did, with its bytes unread, a reset could overtake the reply. */
void connection_end(struct connection *connection)
{
    if (connection->closed)
        return;
    if (uv_shutdown(&connection->shutdown, (uv_stream_t *)&connection->tcp, NULL) == 0)
        be_patient(connection);
    else
        drop(connection);
}

void connection_reply(struct connection *connection, const char *status, const char *type,
                      const char *body)
{
    begin_reply(connection, status, type, body);
    connection_end(connection);
}

void connection_refuse(struct connection *connection, const char *status, const char *reason)
{
    if (!connection->replying)
        connection_reply(connection, status, "text/plain", reason);
}

/* Reading */

/* on_read() is done with it before the next call, so all connections can share it. */
static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *out)
{
    static char buffer[64 * 1024];

    (void)handle;
    (void)suggested;
    *out = uv_buf_init(buffer, sizeof buffer);
}

/* Reading goes on after the request, since that is how we learn that the client has left. */
static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct connection *connection = stream->data;

    if (size < 0)
        drop(connection);
    else if (!connection->replying &&
             request_feed(&connection->request, buffer->base, (size_t)size) != REQUEST_PARTIAL)
        route(connection);
}

struct connection *connection_accept(struct server *server)
{
    struct connection *connection = calloc(1, sizeof *connection);

    if (!connection || sl_semaphore_open(&connection->window, WINDOW, NULL) != SL_OK) {
        free(connection);
        return NULL;
    }
    connection->server = server;
    request_init(&connection->request);
    uv_tcp_init(server->loop, &connection->tcp);
    uv_tcp_nodelay(&connection->tcp, 1);
    uv_timer_init(server->loop, &connection->patience);
    connection->tcp.data = connection->patience.data = connection;
    connection->holds = 2;

    uv_stream_t *stream = (uv_stream_t *)&connection->tcp;
    if (uv_accept((uv_stream_t *)&server->listener, stream) == 0 &&
        uv_read_start(stream, lend_buffer, on_read) == 0)
        be_patient(connection);
    else
        drop(connection);
    return connection;
}
