/* A WebSocket client. One task may read while another writes. Once it is open, every failure is
 * SL_FAULT_AMBIGUOUS, and leaves it good only for closing. */
#ifndef SL_NET_WEBSOCKET_H
#define SL_NET_WEBSOCKET_H

#include "net/http.h"
#include "net/websocket_frame.h"

struct sl__websocket;

struct sl__websocket_request {
    const char *target; /* as in net/http.h */
    struct sl__http_header credential;
    const char *protocol; /* the subprotocol that the server must agree to, or NULL */
    uint64_t quiet_ms;    /* silence for this long gets a ping, and then counts as a failure */
};

/* Waits. If the server answers but does not switch, the result is SL_OK, *out is NULL, and
 * *response is the whole reply, which is never 2xx. Free *response either way. */
sl_status sl__websocket_open(struct sl__websocket **out, struct sl__http_response *response,
                             struct sl__http *http, const struct sl__websocket_request *request,
                             sl_deadline deadline, sl_error *err);

/* Wait for the next piece of a message, or for the pong that shows a quiet server to be alive.
 * It is borrowed until the next read. The server's close is SL_ECLOSED. */
sl_status sl__websocket_read(struct sl__websocket_piece *out, struct sl__websocket *socket,
                             sl_error *err);

/* Wait until `head` and `rest` are sent, as one binary message in one frame. */
sl_status sl__websocket_write(struct sl__websocket *socket, sl_bytes head, sl_bytes rest,
                              sl_deadline deadline, sl_error *err);

/* Break it, so that a task that waits on it fails. Does not wait. Accepts NULL. */
void sl__websocket_cut(struct sl__websocket *socket);

/* No task may be reading, but a write may be under way, and fails. Does not wait. Accepts NULL. */
void sl__websocket_close(struct sl__websocket *socket);

#endif
