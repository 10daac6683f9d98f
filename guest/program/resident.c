/* The relay as the first process of a pod. When it exits, the pod and all in it have ended. */
#include "guest/protocol.h"
#include "relay.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SILENCE_MS = 1000, /* far more than a round trip within a cluster */
    PAUSE_US = 100 * 1000,
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* The cluster names it to every pod, and routes to it from every pod that no policy holds back. */
static bool find_api_server(union address *out)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");

    if (!host || !port)
        return false;
    if (strchr(host, ':')) {
        out->v6 = (struct sockaddr_in6){AF_INET6, htons((uint16_t)number(port))};
        return inet_pton(AF_INET6, host, &out->v6.sin6_addr) == 1;
    }
    out->v4 = (struct sockaddr_in){AF_INET, htons((uint16_t)number(port))};
    return inet_pton(AF_INET, host, &out->v4.sin_addr) == 1;
}

/* A policy drops a connection or rejects it. Any other failure proves nothing. */
static bool is_blocked(const union address *address)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int failure = connect(fd, &address->any, sizeof *address) == 0 ? 0 : errno;
    socklen_t size = sizeof failure;

    if (failure == EINPROGRESS && poll(&(struct pollfd){fd, POLLOUT}, 1, SILENCE_MS) == 0)
        failure = ETIMEDOUT;
    else if (failure == EINPROGRESS)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size);
    close_if_open(&fd);
    return failure == ETIMEDOUT || failure == ECONNREFUSED || failure == EHOSTUNREACH ||
           failure == ENETUNREACH || failure == EPERM || failure == EACCES;
}

/* A policy takes hold some time after the pod has started, or never, and nothing reports which. */
static bool await_isolation(uint64_t patience_ms)
{
    uint64_t give_up = now_us() + 1000 * patience_ms;
    union address api_server;

    if (!find_api_server(&api_server))
        return false;
    while (!is_blocked(&api_server)) {
        if (now_us() >= give_up)
            return false;
        usleep(PAUSE_US);
    }
    return true;
}

/* Only the node's signal counts, which has no sender in here. A command's must not end the pod. */
static void on_terminate(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)context;
    if (info->si_code == SI_USER && info->si_pid == 0)
        _exit(0);
}

int reside(const char *name, uint64_t lease_ms, uint64_t isolation_ms)
{
    int listener = listen_as(name);

    if (listener < 0) {
        perror("listen for the host");
        return 1;
    }
    sigaction(
        SIGTERM,
        &(struct sigaction){.sa_sigaction = on_terminate, .sa_flags = SA_SIGINFO | SA_RESTART},
        NULL);
    if (isolation_ms && !await_isolation(isolation_ms))
        return SL__NOT_ISOLATED;
    run_relay(listener, (struct relay_terms){open_oom_events(), 1000 * lease_ms});
}
