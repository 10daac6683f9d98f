#include "net/dial.h"

#include "net/fault.h"
#include "runtime/task.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    BACKLOG_RETRY_MS = 5,
    MIN_ADDRESS_MS = 250,
    MAX_ADDRESS_MS = 5000,
    KEEPALIVE_SECONDS = 30
};

union address {
    struct sockaddr any;
    struct sockaddr_un local;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static sl_status fail_connect(sl_error *err, int errnum)
{
    char text[128];
    bool shortage = errnum == EMFILE || errnum == ENFILE || errnum == ENOBUFS || errnum == ENOMEM;
    bool lasting = errnum == EACCES || errnum == ENOTDIR || errnum == EPROTOTYPE;
    sl_status status = shortage ? SL_ESYSTEM : SL_ECONNECT;

    sl_fail(err, status, "%s", strerror_r(errnum, text, sizeof text));
    return sl__with_fault(err, lasting ? SL_FAULT_PERMANENT : SL_FAULT_REJECTED, status);
}

static sl_status await_connection(struct sl__socket *socket, const union address *address,
                                  socklen_t size, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__checkpoint(deadline);

    /* Asking again gives the outcome of the attempt that is under way. */
    while (rc == SL_OK && connect(sl__socket_fd(socket), &address->any, size) != 0) {
        if (errno == EISCONN)
            break;
        if (errno == EINPROGRESS || errno == EALREADY || errno == EINTR)
            rc = sl__socket_wait_writable(socket, deadline);
        else if (errno == EAGAIN) /* a Unix socket's backlog is full, which cannot be polled */
            rc = sl_now() < deadline ? sl_sleep_until(sl_after_ms(BACKLOG_RETRY_MS)) : SL_ETIMEDOUT;
        else
            return fail_connect(err, errno);
    }
    return sl__unsent(err, rc);
}

static sl_status dial(struct sl__socket **out, const union address *address, socklen_t size,
                      sl_deadline deadline, sl_error *err)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return fail_connect(err, errno);

    sl_status rc = sl__with_fault(err, SL_FAULT_REJECTED, sl__socket_adopt(out, fd, err));
    if (rc == SL_OK)
        rc = await_connection(*out, address, size, deadline, err);
    if (rc != SL_OK) {
        sl__socket_close(*out);
        *out = NULL;
    }
    return rc;
}

sl_status sl__dial_unix(struct sl__socket **out, const char *path, sl_deadline deadline,
                        sl_error *err)
{
    union address address = {.local.sun_family = AF_UNIX};
    size_t length = strlen(path);
    sl_status rc;

    *out = NULL;
    if (length == 0 || length >= sizeof address.local.sun_path) {
        rc = sl_fail(err, SL_EINVAL, "a socket's path must have 1 to %zu bytes",
                     sizeof address.local.sun_path - 1);
    } else {
        memcpy(address.local.sun_path, path, length + 1);
        rc = dial(out, &address, sizeof address.local, deadline, err);
    }
    if (rc != SL_OK)
        sl__error_wrap(err, "connect to %s", path);
    return rc;
}

static sl_status dial_ip(struct sl__socket **out, const struct sl__ip *ip, uint16_t port,
                         sl_deadline deadline, sl_error *err)
{
    union address address;

    if (ip->size == sizeof address.v4.sin_addr) {
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&address.v4.sin_addr, ip->bytes, sizeof address.v4.sin_addr);
        return dial(out, &address, sizeof address.v4, deadline, err);
    }
    address.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&address.v6.sin6_addr, ip->bytes, sizeof address.v6.sin6_addr);
    return dial(out, &address, sizeof address.v6, deadline, err);
}

/* Keep-alive holds a silent stream open through NAT, and finds out when its peer has vanished. */
static void tune(int fd)
{
    const int on = 1;
    const int seconds = KEEPALIVE_SECONDS;

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
}

/* An address that never answers must leave time for those after it. */
static sl_deadline share_of(sl_deadline deadline, size_t addresses_left)
{
    sl_deadline now = sl_now();

    if (addresses_left == 1 || now >= deadline)
        return deadline;

    uint64_t share = SL_MAX((deadline - now) / addresses_left, MIN_ADDRESS_MS);
    return SL_MIN(deadline, now + SL_MIN(share, MAX_ADDRESS_MS));
}

sl_status sl__dial_tcp(struct sl__socket **out, struct sl__dns *dns,
                       const struct sl__endpoint *endpoint, sl_deadline deadline, sl_error *err)
{
    struct sl__addresses addresses;
    sl_status rc = sl__dns_resolve(&addresses, dns, endpoint->host, deadline, err);

    *out = NULL;
    if (rc != SL_OK)
        return rc;
    for (size_t i = 0; i < addresses.count; i++) {
        const struct sl__ip *ip = &addresses.list[i];

        rc = dial_ip(out, ip, endpoint->port, share_of(deadline, addresses.count - i), err);
        if (rc == SL_OK) {
            tune(sl__socket_fd(*out));
            if (i > 0)
                sl__dns_prefer(dns, endpoint->host, ip);
            return SL_OK;
        }
        if ((rc != SL_ECONNECT && rc != SL_ETIMEDOUT) || sl_now() >= deadline)
            break;
    }
    sl__error_wrap(err, "connect to %s", sl__endpoint_format(endpoint, 0).text);
    return rc;
}
