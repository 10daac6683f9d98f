#include "relay.h"

#include "guest.h"
#include "guest/tape.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WATCH_LISTENER,
    WATCH_GUEST,
    WATCH_FROM_HOST,
    WATCH_TO_HOST,
    WATCH_COUNT
};

enum {
    LEASE_CHECK_MS = 500,
    FIRST_WAIT_US = 30 * 1000 * 1000, /* more for a host that has yet to hear that it has started */
};

/* Its descriptors are -1 while the host is away. */
struct connection {
    uint64_t number;
    int attacher; /* which exits when this closes */
    int from_host;
    int to_host;
    bool owes_record; /* even one with no payload: the greeting, or the end */
    sl_bytes unwritten;
};

static struct sl__tape tape;
static struct connection host = {0, -1, -1, -1};
static int guest = -1;
static char buffer[SL__FRAME_PAYLOAD];

static void let_go(struct connection *connection)
{
    close_if_open(&connection->attacher);
    close_if_open(&connection->from_host);
    close_if_open(&connection->to_host);
}

static bool read_attachment(struct attachment *out, struct connection *connection)
{
    int stdio[2];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof stdio)] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){out, sizeof *out},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *rights = (struct cmsghdr *)control;

    if (!is_own_user(connection->attacher) ||
        recvmsg(connection->attacher, &message, 0) != sizeof *out ||
        rights->cmsg_len != CMSG_LEN(sizeof stdio))
        return false;
    memcpy(stdio, CMSG_DATA(rights), sizeof stdio);
    connection->from_host = stdio[0];
    connection->to_host = stdio[1];
    connection->number = out->number;
    return fcntl(stdio[0], F_SETFL, O_NONBLOCK) == 0 && fcntl(stdio[1], F_SETFL, O_NONBLOCK) == 0;
}

static void accept_host(int listener)
{
    struct connection next = {0, accept(listener, NULL, NULL), -1, -1, .owes_record = true};
    struct attachment attachment;

    if (!read_attachment(&attachment, &next) || next.number <= host.number ||
        !sl__tape_acknowledge(&tape, attachment.received)) {
        let_go(&next);
        return;
    }
    let_go(&host);
    host = next;
    sl__tape_reconnect(&tape);
}

/* The guest never stops reading, so it is safe to wait for it. */
static void read_from_host(void)
{
    ssize_t size = read(host.from_host, buffer, sizeof buffer);
    sl_bytes input = {buffer, size > 0 ? (size_t)size : 0};
    sl_bytes fresh;
    enum sl__parsed parsed;

    while ((parsed = sl__tape_read(&fresh, &tape, &input)) == SL__PARSED_ONE)
        write_all(guest, fresh.data, fresh.size);
    if (parsed == SL__PARSED_BAD || size == 0 || (size < 0 && errno != EAGAIN))
        let_go(&host);
}

static void read_from_guest(void)
{
    ssize_t size = read(guest, buffer, sizeof buffer);

    if (size > 0 && sl__tape_append(&tape, (sl_bytes){buffer, (size_t)size}))
        return;
    close_if_open(&guest);
    host.owes_record = true;
}

/* Returns whether there is more, which has to wait for room in the pipe. */
static bool write_to_host(void)
{
    static char record[SL__TAPE_HEADER + SL__FRAME_PAYLOAD];

    while (host.to_host >= 0) {
        if (host.unwritten.size == 0) {
            if (!host.owes_record && tape.sent == tape.appended)
                break;
            sl_bytes payload = sl__tape_take(record, &tape, SL__FRAME_PAYLOAD, guest < 0);

            memcpy(record + SL__TAPE_HEADER, payload.data, payload.size);
            host.unwritten = (sl_bytes){record, SL__TAPE_HEADER + payload.size};
            host.owes_record = false;
        }
        ssize_t written = write(host.to_host, host.unwritten.data, host.unwritten.size);
        if (written < 0 && errno == EAGAIN)
            return true;
        if (written < 0) {
            let_go(&host);
        } else {
            host.unwritten.data += written;
            host.unwritten.size -= (size_t)written;
        }
    }
    return false;
}

static void start_guest(int oom_events)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    if (fork() == 0) {
        close_others(3, (int[]){ends[1], oom_events}, 2);
        unsetenv("LOGNAME"); /* it is root's, and commands have other users */
        serve((struct surroundings){
            .from_host = ends[1],
            .to_host = ends[1],
            .cgroup_entry = -1,
            .warm_parent = -1,
            .oom_events = oom_events,
            .oom_score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC),
        });
    }
    close(ends[1]);
    guest = ends[0];
}

/* How long to wait for something to happen, in milliseconds. It exits when the lease is over. */
static int time_left(uint64_t lease_us)
{
    static uint64_t alone_since;
    uint64_t now = now_us();

    if (!lease_us || (host.attacher >= 0 && guest >= 0)) {
        alone_since = 0;
        return -1;
    }
    if (!alone_since)
        alone_since = now;
    if (now - alone_since >= lease_us + (host.number == 0 ? FIRST_WAIT_US : 0))
        _exit(0);
    return LEASE_CHECK_MS;
}

/* It outlives the guest, whose last words the host may yet come back for. */
_Noreturn void run_relay(int listener, struct relay_terms terms)
{
    prctl(PR_SET_DUMPABLE, 0);
    start_guest(terms.oom_events);
    signal(SIGCHLD, SIG_IGN); /* a first process inherits what a dead guest leaves */
    signal(SIGPIPE, SIG_IGN);
    for (;;) {
        bool blocked = write_to_host();
        struct pollfd watched[WATCH_COUNT] = {
            [WATCH_LISTENER] = {listener, POLLIN},
            [WATCH_GUEST] = {guest, POLLIN},
            [WATCH_FROM_HOST] = {host.from_host, POLLIN},
            [WATCH_TO_HOST] = {blocked ? host.to_host : -1, POLLOUT},
        };

        if (poll(watched, WATCH_COUNT, time_left(terms.lease_us)) < 0 && errno != EINTR)
            _exit(errno);
        if (watched[WATCH_GUEST].revents)
            read_from_guest();
        if (watched[WATCH_FROM_HOST].revents)
            read_from_host();
        if (watched[WATCH_LISTENER].revents)
            accept_host(listener);
    }
}
