#include "net/websocket.h"

#include "net/fault.h"
#include "runtime/task.h"

#include <mbedtls/base64.h>
#include <mbedtls/md.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

struct sl__websocket {
    struct sl__conn *conn;
    uint64_t quiet_ms;
    struct sl__websocket_parser parser;
    size_t users; /* its owner, and each task that is sending */
    bool sending; /* the reader sends too: pings and pongs */
    struct sl__waiters turn;
};

/* Both are base64. */
struct challenge {
    char key[25];
    char answer[29];
};

static sl_status fill_random(void *out, size_t size, sl_error *err)
{
    int code = uv_random(NULL, NULL, out, size, 0, NULL);

    return code ? sl__fail_errno(err, SL_ESYSTEM, -code, "get random bytes") : SL_OK;
}

static sl_status make_challenge(struct challenge *out, sl_error *err)
{
    uint8_t nonce[16];
    uint8_t digest[20];
    char text[sizeof out->key + sizeof ACCEPT_SUFFIX];
    size_t size;
    sl_status rc = fill_random(nonce, sizeof nonce, err);

    if (rc != SL_OK)
        return rc;
    mbedtls_base64_encode((uint8_t *)out->key, sizeof out->key, &size, nonce, sizeof nonce);
    snprintf(text, sizeof text, "%s" ACCEPT_SUFFIX, out->key);
    if (mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA1), (uint8_t *)text, strlen(text),
                   digest) != 0)
        return sl_fail(err, SL_ESYSTEM, "this mbedTLS has no SHA-1, which a WebSocket needs");
    mbedtls_base64_encode((uint8_t *)out->answer, sizeof out->answer, &size, digest, sizeof digest);
    return SL_OK;
}

static sl_status check_answer(const struct sl__http_response *response, const char *answer,
                              const char *protocol, sl_error *err)
{
    if (response->status != 101 ||
        !sl__same(sl__http_header(response, "Sec-WebSocket-Accept"), answer))
        return sl_fail(err, SL_EPROTOCOL, "the server, or a proxy, does not speak WebSocket");
    if (protocol && !sl__same(sl__http_header(response, "Sec-WebSocket-Protocol"), protocol))
        return sl_fail(err, SL_EPROTOCOL, "the server does not speak %s", protocol);
    return SL_OK;
}

sl_status sl__websocket_open(struct sl__websocket **out, struct sl__http_response *response,
                             struct sl__http *http, const struct sl__websocket_request *request,
                             sl_deadline deadline, sl_error *err)
{
    struct challenge challenge;
    struct sl__conn *conn = NULL;
    sl_status rc = make_challenge(&challenge, err);
    struct sl__http_request upgrade = {
        .target = request->target,
        .headers =
            SL_HTTP_HEADERS({"Sec-WebSocket-Version", "13"}, {"Sec-WebSocket-Key", challenge.key},
                            {"Sec-WebSocket-Protocol", request->protocol}, request->credential),
    };

    *out = NULL;
    *response = (struct sl__http_response){0};
    if (rc == SL_OK)
        rc = sl__http_upgrade(&conn, response, http, &upgrade, "websocket", deadline, err);
    if (rc != SL_OK || response->status >= 300)
        return rc;

    rc = check_answer(response, challenge.answer, request->protocol, err);
    *out = rc == SL_OK ? malloc(sizeof **out) : NULL;
    if (*out) {
        **out = (struct sl__websocket){conn, request->quiet_ms, .users = 1};
        return SL_OK;
    }
    sl__conn_close(conn);
    return rc == SL_OK ? sl__no_memory(err) : rc;
}

void sl__websocket_cut(struct sl__websocket *socket)
{
    if (socket)
        sl__conn_cut(socket->conn);
}

static void release(struct sl__websocket *socket)
{
    if (--socket->users > 0)
        return;
    sl__conn_close(socket->conn);
    free(socket);
}

void sl__websocket_close(struct sl__websocket *socket)
{
    if (!socket)
        return;
    sl__websocket_cut(socket);
    release(socket);
}

static sl_status send_frame(struct sl__websocket *socket, enum sl__websocket_opcode opcode,
                            sl_bytes head, sl_bytes rest, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer frame = {0};
    uint8_t mask[4];
    sl_status rc = fill_random(mask, sizeof mask, err);

    if (rc == SL_OK)
        rc = sl__explain(err, sl__websocket_append(&frame, opcode, head, rest, mask));
    while (rc == SL_OK && socket->sending)
        rc = sl__explain(err, sl__wait(&socket->turn, deadline));
    if (rc == SL_OK) {
        socket->sending = true;
        rc = sl__conn_write(socket->conn, sl__buffer_bytes(&frame), deadline, err);
        socket->sending = false;
        sl__wake_all(&socket->turn);
    }
    if (rc != SL_OK) /* nothing can follow half a frame */
        sl__conn_cut(socket->conn);
    sl__buffer_free(&frame);
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc);
}

sl_status sl__websocket_write(struct sl__websocket *socket, sl_bytes head, sl_bytes rest,
                              sl_deadline deadline, sl_error *err)
{
    socket->users++;

    sl_status rc = send_frame(socket, SL__WEBSOCKET_BINARY, head, rest, deadline, err);
    release(socket);
    return rc;
}

static sl_status send_control(struct sl__websocket *socket, enum sl__websocket_opcode opcode,
                              sl_bytes payload, sl_error *err)
{
    return send_frame(socket, opcode, payload, sl__text(""), sl_after_ms(socket->quiet_ms), err);
}

static sl_status await_input(sl_bytes *out, struct sl__websocket *socket, sl_error *err)
{
    sl_status rc = sl__conn_peek(out, socket->conn, sl_after_ms(socket->quiet_ms), err);

    if (rc == SL_ETIMEDOUT &&
        (rc = send_control(socket, SL__WEBSOCKET_PING, sl__text(""), err)) == SL_OK)
        rc = sl__conn_peek(out, socket->conn, sl_after_ms(socket->quiet_ms), err);
    if (rc == SL_ETIMEDOUT)
        return sl_fail(err, rc, "the server does not answer a ping");
    if (rc == SL_OK && out->size == 0)
        return sl_fail(err, SL_ECLOSED, "the server ended the connection");
    return rc;
}

/* Leaves *out without bytes if there is nothing for the caller yet. */
static sl_status read_once(struct sl__websocket_piece *out, struct sl__websocket *socket,
                           sl_error *err)
{
    sl_bytes arrived;
    sl_status rc = await_input(&arrived, socket, err);
    sl_bytes rest = arrived;

    if (rc != SL_OK)
        return rc;
    if (sl__websocket_parse(out, &socket->parser, &rest) != SL_OK)
        return sl_fail(err, SL_EPROTOCOL, "the server sent a bad WebSocket frame");
    sl__conn_consume(socket->conn, arrived.size - rest.size);
    if (out->opcode == SL__WEBSOCKET_CLOSE)
        return sl_fail(err, SL_ECLOSED, "the server closed the WebSocket");
    if (out->opcode == SL__WEBSOCKET_PING) {
        rc = send_control(socket, SL__WEBSOCKET_PONG, out->bytes, err);
        *out = (struct sl__websocket_piece){0};
    }
    return rc;
}

sl_status sl__websocket_read(struct sl__websocket_piece *out, struct sl__websocket *socket,
                             sl_error *err)
{
    sl_status rc = SL_OK;

    *out = (struct sl__websocket_piece){0};
    while (rc == SL_OK && !out->bytes.data)
        rc = read_once(out, socket, err);
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc);
}
