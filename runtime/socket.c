#include "runtime/socket.h"

#include "runtime/error.h"
#include "runtime/task.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

struct sl__socket {
    uv_poll_t poll;
    int fd;
    int watched; /* stays set after a wait, since the next is usually the same */
    struct sl__waiters readers;
    struct sl__waiters writers;
};

static void on_events(uv_poll_t *poll, int status, int events);

static void watch(struct sl__socket *socket, int events)
{
    if (events != socket->watched)
        uv_poll_start(&socket->poll, events, on_events);
    socket->watched = events;
}

static void on_events(uv_poll_t *poll, int status, int events)
{
    struct sl__socket *socket = poll->data;

    if (status < 0) { /* libuv has stopped watching; the next system call tells why */
        socket->watched = 0;
        events = UV_READABLE | UV_WRITABLE;
    }
    int awaited = (socket->readers.tasks.first ? UV_READABLE : 0) |
                  (socket->writers.tasks.first ? UV_WRITABLE : 0);

    if (events & UV_READABLE)
        sl__wake_all(&socket->readers);
    if (events & UV_WRITABLE)
        sl__wake_all(&socket->writers);
    watch(socket, socket->watched & ~(events & ~awaited));
}

sl_status sl__socket_adopt(struct sl__socket **out, int fd, sl_error *err)
{
    struct sl__socket *socket = calloc(1, sizeof *socket);
    int failure = socket ? uv_poll_init(sl__loop(), &socket->poll, fd) : UV_ENOMEM;

    *out = NULL;
    if (failure) {
        free(socket);
        close(fd);
        return failure == UV_ENOMEM ? sl__no_memory(err)
                                    : sl__fail_errno(err, SL_ESYSTEM, -failure, "watch a socket");
    }
    socket->poll.data = socket;
    socket->fd = fd;
    *out = socket;
    return SL_OK;
}

sl_status sl__socket_pair(struct sl__socket **out, int *far_end, int type, sl_error *err)
{
    int ends[2];

    *out = NULL;
    *far_end = -1;
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0)
        return sl__fail_errno(err, SL_ESYSTEM, errno, "make a socket pair");

    sl_status rc = sl__socket_adopt(out, ends[0], err);
    if (rc == SL_OK)
        *far_end = ends[1];
    else
        close(ends[1]);
    return rc;
}

static void on_closed(uv_handle_t *poll)
{
    free(poll->data);
}

void sl__socket_close(struct sl__socket *socket)
{
    if (!socket)
        return;
    uv_close((uv_handle_t *)&socket->poll, on_closed);
    shutdown(socket->fd, SHUT_RDWR); /* a fork of the host may hold a copy */
    close(socket->fd);
}

int sl__socket_fd(const struct sl__socket *socket)
{
    return socket->fd;
}

sl_status sl__socket_wait_readable(struct sl__socket *socket, sl_deadline deadline)
{
    watch(socket, socket->watched | UV_READABLE);
    return sl__rest(&socket->readers, deadline);
}

sl_status sl__socket_wait_writable(struct sl__socket *socket, sl_deadline deadline)
{
    watch(socket, socket->watched | UV_WRITABLE);
    return sl__wait(&socket->writers, deadline);
}

static sl_status fail_io(sl_error *err, const char *action)
{
    sl_status status = errno == EPIPE || errno == ECONNRESET ? SL_ECLOSED : SL_ESYSTEM;

    return sl__fail_errno(err, status, errno, "%s", action);
}

sl_status sl__socket_read(size_t *got, struct sl__socket *socket, void *buffer, size_t capacity,
                          sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__checkpoint(deadline);

    *got = 0;
    while (rc == SL_OK) {
        ssize_t size = read(socket->fd, buffer, capacity);

        if (size >= 0) {
            *got = (size_t)size;
            return SL_OK;
        }
        if (errno != EAGAIN && errno != EINTR)
            return fail_io(err, "read");
        rc = sl__socket_wait_readable(socket, deadline);
    }
    return sl__explain(err, rc);
}

/* The message has one part, which is used up. */
static sl_status send_all(struct sl__socket *socket, struct msghdr *message, sl_deadline deadline,
                          sl_error *err)
{
    struct iovec *rest = message->msg_iov;
    sl_status rc = sl__checkpoint(deadline);

    while (rc == SL_OK && rest->iov_len > 0) {
        ssize_t sent = sendmsg(socket->fd, message, MSG_NOSIGNAL);

        if (sent >= 0)
            *rest = (struct iovec){(char *)rest->iov_base + sent, rest->iov_len - (size_t)sent};
        else if (errno == EAGAIN || errno == EINTR)
            rc = sl__socket_wait_writable(socket, deadline);
        else
            return fail_io(err, "write");
    }
    return sl__explain(err, rc);
}

sl_status sl__socket_write(struct sl__socket *socket, sl_bytes bytes, sl_deadline deadline,
                           sl_error *err)
{
    return sl__socket_send_fd(socket, bytes, -1, deadline, err);
}

sl_status sl__socket_send_fd(struct sl__socket *socket, sl_bytes packet, int fd,
                             sl_deadline deadline, sl_error *err)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec part = {(void *)packet.data, packet.size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};

    if (fd >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;

        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof fd);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &fd, sizeof fd);
    }
    return send_all(socket, &message, deadline, err);
}

void sl__socket_shutdown(struct sl__socket *socket)
{
    shutdown(socket->fd, SHUT_WR);
}

bool sl__socket_hung_up(const struct sl__socket *socket)
{
    struct pollfd query = {.fd = socket->fd, .events = POLLRDHUP};

    return poll(&query, 1, 0) > 0;
}
