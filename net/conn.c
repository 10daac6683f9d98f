#include "net/conn.h"

#include "net/dial.h"
#include "net/fault.h"
#include "net/tls_link.h"
#include "runtime/task.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    INPUT_SIZE = 64 * SL_KIB,
    BATCH_SIZE = 48 * SL_KIB, /* records are sent once there is this much */
    OUTGOING_LIMIT = SL_MIB   /* a peer that reads nothing can still provoke alerts */
};

struct sl__conn {
    struct sl__socket *socket;
    struct sl__tls_link *tls;

    char *input;     /* allocated only while there may be something to read */
    sl_bytes unread; /* in `input` */
    bool lost;       /* the system tells of a reset once, and then of a clean end */

    struct sl__buffer outgoing; /* TLS records that the system has not taken yet */
    uint64_t sent;
    bool ended; /* we have shut down our side */

    sl_callback_fn on_close;
    void *on_close_context;
};

static sl_status ambiguous(sl_error *err, sl_status bare)
{
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, sl__explain(err, bare));
}

static sl_status fail_io(struct sl__conn *conn, const char *action, sl_error *err)
{
    sl_status status = errno == EPIPE || errno == ECONNRESET ? SL_ECLOSED : SL_ENETWORK;

    conn->lost |= errno != EPIPE;
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                          sl__fail_errno(err, status, errno, "%s", action));
}

static sl_status wrap_socket(struct sl__conn **out, struct sl__socket *socket, sl_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out) {
        sl__socket_close(socket);
        return sl__unsent(err, SL_ENOMEM);
    }
    (*out)->socket = socket;
    (*out)->outgoing.limit = OUTGOING_LIMIT;
    return SL_OK;
}

sl_status sl__conn_open_unix(struct sl__conn **out, const char *path, sl_deadline deadline,
                             sl_error *err)
{
    struct sl__socket *socket;
    sl_status rc = sl__dial_unix(&socket, path, deadline, err);

    *out = NULL;
    return rc == SL_OK ? wrap_socket(out, socket, err) : rc;
}

sl_status sl__conn_open_tcp(struct sl__conn **out, struct sl__dns *dns,
                            const struct sl__endpoint *endpoint, sl_deadline deadline,
                            sl_error *err)
{
    struct sl__socket *socket;
    sl_status rc = sl__dial_tcp(&socket, dns, endpoint, deadline, err);

    *out = NULL;
    return rc == SL_OK ? wrap_socket(out, socket, err) : rc;
}

/* ---- Reading ---- */

/* Does not wait. */
static sl_status receive(size_t *got, bool *blocked, struct sl__conn *conn, void *buffer,
                         size_t capacity, sl_error *err)
{
    if (conn->tls)
        return sl__tls_link_read(got, blocked, conn->tls, buffer, capacity, err);

    ssize_t size = read(sl__socket_fd(conn->socket), buffer, capacity);
    *got = size > 0 ? (size_t)size : 0;
    *blocked = size < 0 && (errno == EAGAIN || errno == EINTR);
    if (size == 0 && conn->lost)
        errno = ECONNRESET;
    else if (size >= 0 || *blocked)
        return SL_OK;
    return fail_io(conn, "read", err);
}

static void free_input(struct sl__conn *conn)
{
    free(conn->input);
    conn->input = NULL;
    conn->unread = sl__text("");
}

/* Does not wait. */
static sl_status refill(bool *blocked, struct sl__conn *conn, sl_error *err)
{
    size_t capacity = conn->tls ? SL_TLS_RECORD_SIZE : INPUT_SIZE;

    if (!conn->input)
        conn->input = malloc(capacity);
    if (!conn->input)
        return ambiguous(err, SL_ENOMEM);
    conn->unread.data = conn->input;

    sl_status rc = receive(&conn->unread.size, blocked, conn, conn->input, capacity, err);
    if (conn->unread.size == 0)
        free_input(conn);
    return rc;
}

sl_status sl__conn_peek(sl_bytes *out, struct sl__conn *conn, sl_deadline deadline, sl_error *err)
{
    sl_status rc = ambiguous(err, sl__checkpoint(deadline));
    bool blocked = conn->unread.size == 0;

    while (rc == SL_OK && blocked) {
        rc = refill(&blocked, conn, err);
        if (rc == SL_OK && blocked)
            rc = ambiguous(err, sl__socket_wait_readable(conn->socket, deadline));
    }
    *out = rc == SL_OK ? conn->unread : sl__text("");
    return rc;
}

void sl__conn_consume(struct sl__conn *conn, size_t size)
{
    conn->unread = sl__bytes_after(conn->unread, size);
}

sl_status sl__conn_read(size_t *got, struct sl__conn *conn, void *buffer, size_t capacity,
                        sl_deadline deadline, sl_error *err)
{
    sl_status rc = ambiguous(err, sl__checkpoint(deadline));
    bool blocked = true;

    *got = 0;
    if (rc == SL_OK && conn->unread.size > 0) {
        *got = SL_MIN(capacity, conn->unread.size);
        memcpy(buffer, conn->unread.data, *got);
        sl__conn_consume(conn, *got);
        return SL_OK;
    }
    while (rc == SL_OK && blocked) {
        free_input(conn);
        rc = receive(got, &blocked, conn, buffer, capacity, err);
        if (rc == SL_OK && blocked)
            rc = ambiguous(err, sl__socket_wait_readable(conn->socket, deadline));
    }
    return rc;
}

void sl__conn_shrink(struct sl__conn *conn)
{
    if (conn->unread.size == 0)
        free_input(conn);
    if (conn->tls)
        sl__tls_link_shrink(conn->tls);
}

bool sl__conn_is_quiet(struct sl__conn *conn)
{
    bool blocked = false;

    return conn->unread.size == 0 && refill(&blocked, conn, NULL) == SL_OK && blocked;
}

/* ---- Writing ---- */

static bool any_left(const sl_bytes *parts, size_t count)
{
    while (count > 0 && parts[count - 1].size == 0)
        count--;
    return count > 0;
}

/* Send what the system will take, or else wait until it may take some. */
static sl_status send_some(struct sl__conn *conn, sl_bytes *parts, size_t count,
                           sl_deadline deadline, sl_error *err)
{
    struct iovec vector[SL_CONN_MAX_PARTS];
    struct msghdr message = {.msg_iov = vector, .msg_iovlen = SL_MIN(count, SL_COUNT(vector))};

    for (size_t i = 0; i < message.msg_iovlen; i++)
        vector[i] = (struct iovec){(void *)parts[i].data, parts[i].size};

    ssize_t sent = sendmsg(sl__socket_fd(conn->socket), &message, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR)
        return fail_io(conn, "write", err);
    if (sent < 0)
        return ambiguous(err, sl__socket_wait_writable(conn->socket, deadline));

    conn->sent += (uint64_t)sent;
    for (size_t i = 0, left = (size_t)sent; i < count && left > 0; i++) {
        size_t used = SL_MIN(left, parts[i].size);

        if (used > 0)
            parts[i] = sl__bytes_after(parts[i], used);
        left -= used;
    }
    return SL_OK;
}

static sl_status flush(struct sl__conn *conn, sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    /* The buffer is looked at afresh after each wait, since a read may add an alert to it. */
    while (rc == SL_OK && conn->outgoing.size > 0) {
        sl_bytes rest = sl__buffer_bytes(&conn->outgoing);
        size_t before = rest.size;

        rc = send_some(conn, &rest, 1, deadline, err);
        sl__buffer_consume(&conn->outgoing, before - rest.size);
    }
    if (rc == SL_OK)
        sl__buffer_free(&conn->outgoing);
    return rc;
}

static sl_status send_batch(struct sl__conn *conn, sl_bytes *parts, size_t count,
                            sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t i = 0; i < count; i++) {
        while (rc == SL_OK && parts[i].size > 0 && conn->outgoing.size < BATCH_SIZE)
            rc = sl__tls_link_write(conn->tls, &parts[i], err);
    }
    return rc == SL_OK ? flush(conn, deadline, err) : rc;
}

sl_status sl__conn_write_parts(struct sl__conn *conn, sl_bytes *parts, size_t count,
                               sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    if (conn->ended || count > SL_CONN_MAX_PARTS)
        return sl_fail(err, SL_EINVAL, "a write came after the shutdown, or has too many parts");
    while (rc == SL_OK && (any_left(parts, count) || conn->outgoing.size > 0)) {
        rc = ambiguous(err, sl__checkpoint(deadline));
        if (rc == SL_OK)
            rc = conn->tls ? send_batch(conn, parts, count, deadline, err)
                           : send_some(conn, parts, count, deadline, err);
    }
    return rc;
}

sl_status sl__conn_write(struct sl__conn *conn, sl_bytes bytes, sl_deadline deadline, sl_error *err)
{
    return sl__conn_write_parts(conn, &bytes, 1, deadline, err);
}

uint64_t sl__conn_sent(const struct sl__conn *conn)
{
    return conn->sent;
}

sl_status sl__conn_shutdown(struct sl__conn *conn, sl_deadline deadline, sl_error *err)
{
    sl_status rc = conn->tls && !conn->ended ? sl__tls_link_end(conn->tls, err) : SL_OK;

    conn->ended = true;
    /* Under TLS the socket stays open, as some proxies drop a tunnel that is half closed. */
    if (!conn->tls)
        sl__socket_shutdown(conn->socket);
    return rc == SL_OK ? flush(conn, deadline, err) : rc;
}

/* ---- Starting TLS, and closing ---- */

static sl_status shake_hands(struct sl__conn *conn, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__unsent(err, sl__checkpoint(deadline));
    bool blocked = true;

    while (rc == SL_OK && blocked) {
        rc = sl__tls_link_handshake(&blocked, conn->tls, err);
        if (rc == SL_OK)
            rc = sl__with_fault(err, SL_FAULT_REJECTED, flush(conn, deadline, err));
        else
            flush(conn, 0, NULL); /* an alert tells the server why */
        if (rc == SL_OK && blocked)
            rc = sl__unsent(err, sl__socket_wait_readable(conn->socket, deadline));
    }
    return rc;
}

sl_status sl__conn_start_tls(struct sl__conn *conn, struct sl__tls *tls,
                             const struct sl__endpoint *peer, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__tls_load(tls, deadline, err);

    /* What came in the clear must not pass for what the verified peer said. */
    if (rc == SL_OK && conn->unread.size > 0)
        rc = sl_fail(err, SL_ETLS, "unexpected bytes came before it");
    free_input(conn);
    if (rc == SL_OK)
        rc = sl__tls_link_open(&conn->tls, tls, peer, sl__socket_fd(conn->socket), &conn->outgoing,
                               err);
    if (rc == SL_OK)
        rc = shake_hands(conn, deadline, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "TLS handshake with %s", sl__endpoint_format(peer, 0).text);
    return rc;
}

void sl__conn_cut(struct sl__conn *conn)
{
    conn->lost = true;
    shutdown(sl__socket_fd(conn->socket), SHUT_RDWR);
}

void sl__conn_on_close(struct sl__conn *conn, sl_callback_fn fn, void *context)
{
    conn->on_close = fn;
    conn->on_close_context = context;
}

void sl__conn_close(struct sl__conn *conn)
{
    if (!conn)
        return;
    /* Records that were left unsent stay so: the caller may have been told that they never left. */
    if (conn->tls && conn->outgoing.size == 0)
        sl__conn_shutdown(conn, 0, NULL);
    sl__tls_link_close(conn->tls);
    sl__socket_close(conn->socket);
    sl__buffer_free(&conn->outgoing);
    free(conn->input);
    if (conn->on_close)
        conn->on_close(conn->on_close_context);
    free(conn);
}
