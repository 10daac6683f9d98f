#include "tunnels.h"

#include "outbox.h"
#include "system.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct tunnel {
    size_t window; /* what may still be sent to the host */
    char *input;   /* from the host, that the socket has not taken */
    size_t input_size;
    int socket; /* -1 once it has broken */
    bool taken;
    bool read_all;
    bool input_ended;
    bool closed; /* by the host */
};

static int listener = -1;
static struct tunnel tunnels[SL__MOST_TUNNELS];

static void name_port(unsigned port, const char *no_proxy)
{
    static const char *const proxies[] = {"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"};
    static const char *const exceptions[] = {"NO_PROXY", "no_proxy"};
    char url[32];

    snprintf(url, sizeof url, "http://127.0.0.1:%u", port);
    for (size_t i = 0; i < COUNT(proxies); i++)
        setenv(proxies[i], url, 1);
    for (size_t i = 0; i < COUNT(exceptions); i++)
        setenv(exceptions[i], no_proxy, 1);
}

int tunnels_listen(const char *no_proxy)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        int failure = errno;

        close_if_open(&listener);
        return failure;
    }
    name_port(ntohs(address.sin_port), no_proxy);
    return 0;
}

static uint32_t id_of(const struct tunnel *tunnel)
{
    return (uint32_t)(tunnel - tunnels);
}

static struct tunnel *free_place(void)
{
    for (size_t i = 0; i < COUNT(tunnels); i++) {
        if (!tunnels[i].taken)
            return &tunnels[i];
    }
    return NULL;
}

static void accept_one(void)
{
    struct tunnel *tunnel = free_place();
    int accepted = tunnel ? accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;

    if (accepted < 0)
        return;
    *tunnel = (struct tunnel){.taken = true, .socket = accepted, .window = SL__TUNNEL_WINDOW};
    outbox_send(SL__TUNNEL_OPEN, id_of(tunnel), NULL, 0);
}

/* The place stays taken until the host has closed it too. */
static void hang_up(struct tunnel *tunnel)
{
    if (!tunnel->closed)
        outbox_send(SL__TUNNEL_CLOSE, id_of(tunnel), NULL, 0);
    close_if_open(&tunnel->socket);
    free(tunnel->input);
    tunnel->input = NULL;
    tunnel->input_size = 0;
    tunnel->taken = !tunnel->closed;
}

static void read_socket(struct tunnel *tunnel)
{
    size_t most = tunnel->window < SL__FRAME_PAYLOAD ? tunnel->window : SL__FRAME_PAYLOAD;
    ssize_t size = read(tunnel->socket, outbox_reserve(most), most);

    if (size >= 0) {
        outbox_commit(size ? SL__TUNNEL_DATA : SL__TUNNEL_END, id_of(tunnel), (size_t)size);
        tunnel->window -= (size_t)size;
        tunnel->read_all = size == 0;
    } else if (errno != EAGAIN) {
        hang_up(tunnel);
    }
}

static void write_socket(struct tunnel *tunnel)
{
    ssize_t written =
        tunnel->input_size ? write(tunnel->socket, tunnel->input, tunnel->input_size) : 0;

    if (written > 0) {
        char count[4];

        tunnel->input_size -= (size_t)written;
        memmove(tunnel->input, tunnel->input + written, tunnel->input_size);
        sl__store_le(count, (uint64_t)written, sizeof count);
        if (!tunnel->closed)
            outbox_send(SL__TUNNEL_ACKNOWLEDGE, id_of(tunnel), count, sizeof count);
    }
    if ((written < 0 && errno != EAGAIN) || (tunnel->input_size == 0 && tunnel->closed))
        hang_up(tunnel);
    else if (tunnel->input_size == 0 && tunnel->input_ended)
        shutdown(tunnel->socket, SHUT_WR);
}

static bool take_input(struct tunnel *tunnel, sl_bytes bytes)
{
    if (bytes.size == 0 || bytes.size > SL__TUNNEL_WINDOW - tunnel->input_size)
        return false;
    tunnel->input = resize(tunnel->input, tunnel->input_size + bytes.size, 1);
    memcpy(tunnel->input + tunnel->input_size, bytes.data, bytes.size);
    tunnel->input_size += bytes.size;
    return true;
}

bool tunnels_receive(const struct sl__frame *frame)
{
    if (frame->id >= COUNT(tunnels) || !tunnels[frame->id].taken)
        return false;

    struct tunnel *tunnel = &tunnels[frame->id];
    switch (frame->type) {
    case SL__TUNNEL_DATA:
        return tunnel->socket < 0 || take_input(tunnel, frame->payload);
    case SL__TUNNEL_ACKNOWLEDGE:
        tunnel->window += frame->payload.size == 4 ? sl__load_le(frame->payload.data, 4) : 0;
        return true;
    case SL__TUNNEL_END:
    case SL__TUNNEL_CLOSE:
        tunnel->input_ended = true;
        tunnel->closed = frame->type == SL__TUNNEL_CLOSE;
        write_socket(tunnel);
        return true;
    default:
        return false;
    }
}

/* While every place is taken, new connections wait in the listener's backlog. */
size_t tunnels_watch(struct pollfd watched[MOST_TUNNEL_WATCHES])
{
    if (listener < 0)
        return 0;
    watched[0] = (struct pollfd){free_place() ? listener : -1, POLLIN};
    for (size_t i = 0; i < COUNT(tunnels); i++) {
        const struct tunnel *tunnel = &tunnels[i];
        bool reads =
            tunnel->window > 0 && !tunnel->read_all && !tunnel->closed && outbox_is_empty();
        short events = (short)((reads ? POLLIN : 0) | (tunnel->input_size ? POLLOUT : 0));

        watched[1 + i] = (struct pollfd){tunnel->taken && events ? tunnel->socket : -1, events};
    }
    return MOST_TUNNEL_WATCHES;
}

void tunnels_relay(const struct pollfd watched[MOST_TUNNEL_WATCHES])
{
    if (listener < 0)
        return;
    for (size_t i = 0; i < COUNT(tunnels); i++) {
        const struct pollfd *watch = &watched[1 + i];

        if (watch->revents && (watch->events & POLLIN))
            read_socket(&tunnels[i]);
        if (watch->revents && (watch->events & POLLOUT) && tunnels[i].socket >= 0)
            write_socket(&tunnels[i]);
    }
    if (watched[0].revents)
        accept_one();
}
