/* One request and its reply, on one connection. */
#include "net/http_stream.h"

#include "net/fault.h"
#include "runtime/failure.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_MAX_REPLY = 8 * SL_MIB,
    /* How often an upload that the server is not taking looks for a reply. */
    EARLY_REPLY_POLL_MS = 50,
    /* How long one that the server has cut off waits for it. */
    EARLY_REPLY_WAIT_MS = 1000
};

enum sending {
    SENDING,
    SENT,
    ABANDONED /* part of the request never went, so the connection cannot be used again */
};

struct sl__http_stream {
    struct sl__lane *lane;
    struct sl__route route;
    struct sl__conn *conn;
    char name[200]; /* "GET /path", for messages */

    enum sending sending;
    enum sl__http_upload upload;
    uint64_t upload_left;
    uint64_t sent_before; /* the connection's count when the request began */

    struct sl__reply reply;
    bool awaiting; /* the reader, or a writer that was turned away, is reading the head */
    struct sl__waiters awaiters;
    struct sl__failure failure; /* what ended the reply: either of the two may find it */
};

/* Each call from outside returns through here, once. */
static sl_status report(const struct sl__http_stream *stream, sl_status rc, sl_error *err)
{
    const struct sl__route *route = &stream->route;

    if (rc != SL_OK && route->unix_path)
        sl__error_wrap(err, "%s on %s", stream->name, route->unix_path);
    else if (rc != SL_OK)
        sl__error_wrap(err, "%s on %s", stream->name, sl__endpoint_format(&route->server, 0).text);
    return sl__closed_as(err, SL_ENETWORK, rc);
}

/* ---- The reply ---- */

static sl_status receive(sl_bytes *piece, struct sl__http_stream *stream, sl_deadline deadline,
                         sl_error *err)
{
    sl_error cause;

    if (stream->failure.status != SL_OK)
        return sl__failure_tell(err, &stream->failure);

    sl_status rc = sl__receive_reply(piece, &stream->reply, stream->conn, deadline, &cause);
    if (rc == SL_OK)
        return SL_OK;
    if (rc != SL_ETIMEDOUT && rc != SL_ECANCELED)
        sl__failure_keep(&stream->failure, &cause);
    return sl__error_copy(err, &cause);
}

static bool has_head(const struct sl__http_stream *stream)
{
    return stream->reply.phase != SL_REPLY_IN_HEAD;
}

static sl_status await_head(struct sl__http_stream *stream, sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;
    sl_bytes nothing;

    while (rc == SL_OK && stream->awaiting)
        rc = sl__wait(&stream->awaiters, deadline);
    if (rc != SL_OK)
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS, sl__explain(err, rc));

    stream->awaiting = true;
    while (rc == SL_OK && !has_head(stream))
        rc = receive(&nothing, stream, deadline, err);
    stream->awaiting = false;
    sl__wake_all(&stream->awaiters);
    return rc;
}

sl_status sl__http_await(const struct sl__http_response **out, struct sl__http_stream *stream,
                         sl_deadline deadline, sl_error *err)
{
    sl_status rc = await_head(stream, deadline, err);

    *out = rc == SL_OK ? &stream->reply.response : NULL;
    if (rc != SL_OK)
        sl__error_wrap(err, "wait for the reply");
    return report(stream, rc, err);
}

sl_status sl__http_read(sl_bytes *piece, struct sl__http_stream *stream, sl_deadline deadline,
                        sl_error *err)
{
    const struct sl__http_response *response;
    sl_status rc = has_head(stream) ? SL_OK : sl__http_await(&response, stream, deadline, err);

    *piece = sl__text("");
    if (rc != SL_OK)
        return rc;
    while (rc == SL_OK && piece->size == 0 && stream->reply.phase == SL_REPLY_IN_BODY)
        rc = receive(piece, stream, deadline, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "read the reply's body");
    return report(stream, rc, err);
}

sl_status sl__http_read_all(struct sl__http_stream *stream, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer *body = &stream->reply.response.body;
    sl_bytes piece;
    sl_status rc;

    do
        rc = sl__http_read(&piece, stream, deadline, err);
    while (rc == SL_OK && sl__buffer_append(body, piece.data, piece.size) == SL_OK && piece.size);
    if (rc != SL_OK || body->status == SL_OK)
        return rc;

    rc = body->status == SL_ELIMIT
             ? sl_fail(err, SL_ELIMIT, "the reply is larger than %zu bytes", body->limit)
             : sl__no_memory(err);
    return report(stream, sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc), err);
}

/* ---- The request ---- */

static bool was_refused(const struct sl__http_stream *stream)
{
    return has_head(stream) && stream->reply.response.status >= 300;
}

/* A server that refuses an upload may stop reading without closing, so waiting is not enough. */
static sl_status write_until_refused(struct sl__http_stream *stream, sl_bytes *parts, size_t count,
                                     sl_deadline deadline, sl_error *err)
{
    while (!was_refused(stream)) {
        sl_deadline look = sl_after_ms(EARLY_REPLY_POLL_MS);
        sl_status rc =
            sl__conn_write_parts(stream->conn, parts, count, SL_MIN(look, deadline), err);

        if (rc != SL_ETIMEDOUT)
            return rc;
        await_head(stream, 0, NULL);
        if (sl_now() >= deadline)
            return rc;
    }
    return SL_ECLOSED;
}

static sl_status send_parts(struct sl__http_stream *stream, sl_bytes *parts, size_t count,
                            sl_deadline deadline, sl_error *err)
{
    sl_status rc = write_until_refused(stream, parts, count, deadline, err);

    if (rc == SL_OK)
        return SL_OK;
    stream->sending = ABANDONED;
    if (rc == SL_ECLOSED) {
        sl_deadline limit = sl_after_ms(EARLY_REPLY_WAIT_MS);

        await_head(stream, SL_MIN(limit, deadline), NULL);
    }
    if (stream->failure.status == SL_ETLS)
        return sl__failure_tell(err, &stream->failure);

    bool left = sl__conn_sent(stream->conn) > stream->sent_before;
    if (left && was_refused(stream))
        return sl__http_check(&stream->reply.response, sl__text(""), err);
    sl__error_wrap(err, "send the request");
    return sl__with_fault(err, left ? SL_FAULT_AMBIGUOUS : SL_FAULT_REJECTED, rc);
}

/* The head has gone, so even a caller's mistake leaves the outcome open. */
static sl_status abandon(struct sl__http_stream *stream, const char *why, sl_error *err)
{
    if (stream->sending == ABANDONED && was_refused(stream))
        return sl__http_check(&stream->reply.response, sl__text(""), err);
    stream->sending = ABANDONED;
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, sl_fail(err, SL_EINVAL, "%s", why));
}

static sl_status send_chunk(struct sl__http_stream *stream, sl_bytes piece, sl_deadline deadline,
                            sl_error *err)
{
    char size[sizeof "ffffffffffffffff\r\n"];

    snprintf(size, sizeof size, "%zx\r\n", piece.size);
    sl_bytes parts[] = {sl__text(size), piece, sl__text("\r\n")};
    return send_parts(stream, parts, SL_COUNT(parts), deadline, err);
}

sl_status sl__http_write(struct sl__http_stream *stream, sl_bytes piece, sl_deadline deadline,
                         sl_error *err)
{
    sl_status rc;

    if (stream->sending != SENDING) {
        rc = abandon(stream, "no upload is under way", err);
    } else if (piece.size == 0) {
        rc = SL_OK;
    } else if (stream->upload == SL_UPLOAD_CHUNKED) {
        rc = send_chunk(stream, piece, deadline, err);
    } else if (piece.size > stream->upload_left) {
        rc = abandon(stream, "the upload is longer than was announced", err);
    } else {
        stream->upload_left -= piece.size;
        rc = send_parts(stream, &piece, 1, deadline, err);
    }
    return report(stream, rc, err);
}

sl_status sl__http_finish(struct sl__http_stream *stream, sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    if (stream->sending != SENDING)
        rc = abandon(stream, "no upload is under way", err);
    else if (stream->upload == SL_UPLOAD_CHUNKED)
        rc = send_chunk(stream, sl__text(""), deadline, err);
    else if (stream->upload_left > 0)
        rc = abandon(stream, "the upload is shorter than was announced", err);
    if (rc == SL_OK)
        stream->sending = SENT;
    return report(stream, rc, err);
}

/* ---- Its life ---- */

static void prepare(struct sl__http_stream *stream, const struct sl__http_plan *plan)
{
    const struct sl__http_request *request = plan->request;
    enum sl__reply_kind kind =
        sl__same(plan->method, "HEAD") ? SL_REPLY_TO_HEAD : SL_REPLY_TO_PLAIN;

    stream->route = plan->route;
    stream->upload = request->upload;
    stream->upload_left = request->upload_size;
    snprintf(stream->name, sizeof stream->name, "%s %.*s", plan->method,
             (int)strcspn(plan->target.data, "?"), plan->target.data);
    sl__reply_init(&stream->reply, plan->protocol ? SL_REPLY_TO_UPGRADE : kind);
    stream->reply.response.body.limit = request->max_reply ? request->max_reply : DEFAULT_MAX_REPLY;
}

static sl_status begin(struct sl__http_stream *stream, sl_bytes head, sl_bytes body,
                       sl_deadline deadline, sl_error *err)
{
    sl_bytes parts[] = {head, body};
    sl_status rc = sl__pool_take(&stream->conn, stream->lane, &stream->route, deadline, err);

    if (rc == SL_OK && sl_now() >= deadline) /* nobody would be left to hear the answer */
        rc = sl__unsent(err, SL_ETIMEDOUT);
    if (rc != SL_OK)
        return rc;

    stream->sent_before = sl__conn_sent(stream->conn);
    rc = send_parts(stream, parts, SL_COUNT(parts), deadline, err);
    if (rc == SL_OK && stream->upload == SL_UPLOAD_NONE)
        stream->sending = SENT;

    /* A reply that cut the body short is still the answer. */
    return has_head(stream) && sl__conn_sent(stream->conn) > stream->sent_before ? SL_OK : rc;
}

sl_status sl__http_stream_open(struct sl__http_stream **out, struct sl__lane *lane,
                               const struct sl__http_plan *plan, sl_deadline deadline,
                               sl_error *err)
{
    struct sl__buffer head = {0};
    struct sl__http_stream *stream = calloc(1, sizeof *stream);

    *out = NULL;
    if (!stream)
        return sl__unsent(err, SL_ENOMEM);

    sl_status rc = sl__http_format_head(&head, plan, err);
    if (rc == SL_OK) {
        stream->lane = lane;
        prepare(stream, plan);
        rc = begin(stream, sl__buffer_bytes(&head), plan->request->body, deadline, err);
        rc = report(stream, rc, err);
    }
    sl__buffer_free(&head);
    if (rc == SL_OK)
        *out = stream;
    else
        sl__http_stream_close(stream);
    return rc;
}

sl_status sl__http_stream_collect(struct sl__http_response *out, struct sl__conn **switched,
                                  struct sl__http_stream *stream, sl_deadline deadline,
                                  sl_error *err)
{
    sl_status rc = sl__http_read_all(stream, deadline, err);

    *switched = NULL;
    if (rc == SL_OK) {
        *out = stream->reply.response;
        stream->reply.response = (struct sl__http_response){0};
    }
    if (rc == SL_OK && stream->reply.phase == SL_REPLY_SWITCHED) {
        *switched = stream->conn;
        stream->conn = NULL;
    }
    sl__http_stream_close(stream);
    return rc;
}

void sl__http_stream_cut(struct sl__http_stream *stream)
{
    stream->sending = ABANDONED;
    sl__conn_cut(stream->conn);
}

void sl__http_stream_close(struct sl__http_stream *stream)
{
    if (!stream)
        return;
    if (stream->sending == SENT && stream->reply.phase == SL_REPLY_ENDED &&
        stream->reply.keep_alive)
        sl__pool_keep(stream->lane, &stream->route, stream->conn);
    else
        sl__conn_close(stream->conn);
    sl__http_response_free(&stream->reply.response);
    sl__failure_free(&stream->failure);
    free(stream);
}
