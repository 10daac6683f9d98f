/* The way out of a sandbox that has only loopback. The guest listens where commands expect an HTTP
 * proxy, and carries each connection to the host unread. The host is the proxy. */
#ifndef GUEST_TUNNELS_H
#define GUEST_TUNNELS_H

#include "guest/frame.h"
#include "guest/protocol.h"

#include <poll.h>

enum {
    MOST_TUNNEL_WATCHES = 1 + SL__MOST_TUNNELS
};

/* Open the port, and name it in the environment of later commands. Returns 0 or an errno. */
int tunnels_listen(const char *no_proxy);

/* Act on a frame from the host. Returns false if it makes no sense. */
bool tunnels_receive(const struct sl__frame *frame);

/* Returns how many of `watched` it has filled in. */
size_t tunnels_watch(struct pollfd watched[MOST_TUNNEL_WATCHES]);
void tunnels_relay(const struct pollfd watched[MOST_TUNNEL_WATCHES]);

#endif
