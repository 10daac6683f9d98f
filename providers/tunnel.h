/* The host's end of the connections that commands make to their guest's proxy port. */
#ifndef SL_PROVIDERS_TUNNEL_H
#define SL_PROVIDERS_TUNNEL_H

#include "providers/channel.h"

struct sl__tunnel;

struct sl__tunnel_server {
    /* It runs as a task for each connection, which is closed when it returns. The task is cancelled
     * if the connection breaks or the channel is closed. */
    void (*serve)(void *context, struct sl__tunnel *tunnel);
    /* Called once, after the last `serve`. */
    void (*release)(void *context);
    void *context;
    const char *no_proxy; /* the hosts that commands are to reach directly */
};

/* Have the guest open its port, and wait until it has. `server` is released whatever the result. */
sl_status sl__tunnels_open(struct sl__channel *channel, struct sl__tunnel_server server,
                           sl_deadline deadline, sl_error *err);

/* One task may read while another writes. Both return a bare status. */

/* Waits for at least one byte. *out is borrowed until the next call, and empty at the end. */
sl_status sl__tunnel_read(sl_bytes *out, struct sl__tunnel *tunnel, sl_deadline deadline);

/* Waits until all is on its way. Empty bytes let the command read end-of-file. */
sl_status sl__tunnel_write(struct sl__tunnel *tunnel, sl_bytes bytes, sl_deadline deadline);

#endif
