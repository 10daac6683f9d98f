#include "guest/tape.h"
#include "relay.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    TRIES = 100,
    PAUSE_US = 10 * 1000
};

bool is_own_user(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static int connect_to(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (connect(fd, (const struct sockaddr *)address, sizeof *address) != 0 || !is_own_user(fd))
        close_if_open(&fd);
    return fd;
}

/* The name is abstract, so it goes with the relay, and no command can remove it. */
static struct sockaddr_un address_of(const char *name)
{
    struct sockaddr_un address = {AF_UNIX};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "sandloop/%s", name);
    return address;
}

int listen_as(const char *name)
{
    struct sockaddr_un address = address_of(name);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        close_if_open(&listener);
    return listener;
}

/* The name can be bound only once, so a start that is repeated makes no second relay. */
static bool start_relay(const char *name)
{
    int listener = listen_as(name);
    bool bound = listener >= 0;

    if (bound && fork() == 0) {
        int nothing = open("/dev/null", O_RDWR);

        setsid();
        for (int fd = 0; fd < 3; fd++)
            dup2(nothing, fd);
        close_others(3, &listener, 1);
        run_relay(listener, (struct relay_terms){.oom_events = -1});
    }
    close_if_open(&listener);
    return bound;
}

static bool hand_over(int relay, struct attachment attachment)
{
    const int stdio[] = {STDIN_FILENO, STDOUT_FILENO};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof stdio)] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&attachment, sizeof attachment},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *rights = (struct cmsghdr *)control;

    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof stdio), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), stdio, sizeof stdio);
    return sendmsg(relay, &message, MSG_NOSIGNAL) > 0;
}

int attach(const char *name, struct attachment attachment, bool may_start_relay)
{
    struct sockaddr_un address = address_of(name);
    int relay = connect_to(&address);

    if (relay < 0 && attachment.received > 0) {
        const char lost[SL__TAPE_HEADER] = {SL__TAPE_LOST};

        return !write_all(STDOUT_FILENO, lost, sizeof lost);
    }
    for (int tries = 0; relay < 0 && tries < TRIES; tries++) {
        if (!may_start_relay || !start_relay(name))
            usleep(PAUSE_US);
        relay = connect_to(&address);
    }

    char nothing;
    if (relay < 0 || !hand_over(relay, attachment)) {
        perror("reach the guest");
        return 1;
    }
    return read(relay, &nothing, 1) != 0;
}
