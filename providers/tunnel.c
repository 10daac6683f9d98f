#include "providers/tunnel.h"

#include "providers/channel_state.h"
#include "runtime/error.h"

#include <stdlib.h>

struct sl__tunnel {
    struct sl__tunnels *all;
    uint32_t id;
    sl_scope *scope; /* of its `serve`, once there is one */
    struct sl__waiters changed;
    bool broken;

    struct sl__buffer arrived;
    struct sl__buffer taken; /* handed out, and acknowledged at the next read */
    bool ended;
    size_t window;
};

struct sl__tunnels {
    struct sl__channel *channel;
    struct sl__tunnel_server server;
    struct sl__tunnel *places[SL__MOST_TUNNELS];
};

static bool outbox_is_full(const struct sl__channel *channel)
{
    return channel->outbox.size >= SL__FULL_OUTBOX && channel->failure.status == SL_OK;
}

/* Every frame waits for room, or a guest that talks and never listens could fill our memory. */
static sl_status send_frame(struct sl__tunnel *tunnel, enum sl__message type, sl_bytes payload,
                            sl_deadline deadline)
{
    struct sl__channel *channel = tunnel->all->channel;
    sl_status rc = SL_OK;

    while (rc == SL_OK && outbox_is_full(channel))
        rc = sl__wait(&tunnel->changed, deadline);
    if (rc == SL_OK)
        sl__channel_send(channel, type, tunnel->id, payload);
    return rc == SL_OK && channel->failure.status != SL_OK ? SL_ECLOSED : rc;
}

static sl_status await_change(struct sl__tunnel *tunnel, sl_deadline deadline)
{
    return tunnel->all->channel->failure.status ? SL_ECLOSED : sl__wait(&tunnel->changed, deadline);
}

static sl_status acknowledge(struct sl__tunnel *tunnel, sl_deadline deadline)
{
    char count[4];

    sl__store_le(count, tunnel->taken.size, sizeof count);

    sl_status rc =
        send_frame(tunnel, SL__TUNNEL_ACKNOWLEDGE, (sl_bytes){count, sizeof count}, deadline);
    if (rc == SL_OK)
        sl__buffer_free(&tunnel->taken);
    return rc;
}

sl_status sl__tunnel_read(sl_bytes *out, struct sl__tunnel *tunnel, sl_deadline deadline)
{
    sl_status rc = sl__checkpoint(deadline);

    *out = (sl_bytes){0};
    if (rc == SL_OK && tunnel->taken.size > 0)
        rc = acknowledge(tunnel, deadline);
    while (rc == SL_OK && tunnel->arrived.size == 0 && !tunnel->ended)
        rc = await_change(tunnel, deadline);
    if (rc != SL_OK || tunnel->arrived.size == 0)
        return rc;
    tunnel->taken = tunnel->arrived;
    tunnel->arrived = (struct sl__buffer){0};
    *out = sl__buffer_bytes(&tunnel->taken);
    return SL_OK;
}

sl_status sl__tunnel_write(struct sl__tunnel *tunnel, sl_bytes bytes, sl_deadline deadline)
{
    sl_status rc = bytes.size ? SL_OK : send_frame(tunnel, SL__TUNNEL_END, bytes, deadline);

    while (rc == SL_OK && bytes.size > 0) {
        size_t size = SL_MIN(bytes.size, tunnel->window);

        if (size == 0) {
            rc = await_change(tunnel, deadline);
            continue;
        }
        tunnel->window -= size;
        rc = send_frame(tunnel, SL__TUNNEL_DATA, (sl_bytes){bytes.data, size}, deadline);
        bytes = sl__bytes_after(bytes, size);
    }
    return rc;
}

static sl_status serve(void *context, sl_error *err SL_UNUSED)
{
    struct sl__tunnel *tunnel = context;

    tunnel->all->server.serve(tunnel->all->server.context, tunnel);
    return SL_OK;
}

static sl_status serve_and_close(void *context, sl_error *err)
{
    struct sl__tunnel *tunnel = context;

    if (!tunnel->broken && sl_scope_open(&tunnel->scope, err) == SL_OK) {
        sl_scope_spawn(tunnel->scope, serve, tunnel, err);
        sl_scope_close(tunnel->scope, err);
        tunnel->scope = NULL;
    }
    if (!sl_cancelled())
        send_frame(tunnel, SL__TUNNEL_CLOSE, (sl_bytes){0}, SL_FOREVER);
    tunnel->all->places[tunnel->id] = NULL;
    sl__buffer_free(&tunnel->arrived);
    sl__buffer_free(&tunnel->taken);
    free(tunnel);
    return SL_OK;
}

static void open_tunnel(struct sl__tunnels *tunnels, uint32_t id)
{
    struct sl__tunnel *tunnel = calloc(1, sizeof *tunnel);

    if (tunnel && sl_scope_spawn(tunnels->channel->scope, serve_and_close, tunnel, NULL) == SL_OK) {
        *tunnel = (struct sl__tunnel){.all = tunnels, .id = id, .window = SL__TUNNEL_WINDOW};
        tunnels->places[id] = tunnel;
    } else {
        free(tunnel);
        sl__channel_send(tunnels->channel, SL__TUNNEL_CLOSE, id, (sl_bytes){0});
    }
}

static void break_off(struct sl__tunnel *tunnel)
{
    tunnel->broken = true;
    if (tunnel->scope)
        sl_scope_cancel(tunnel->scope);
}

static bool receive(struct sl__tunnel *tunnel, const struct sl__frame *frame)
{
    sl_bytes payload = frame->payload;
    size_t room = SL__TUNNEL_WINDOW - tunnel->arrived.size - tunnel->taken.size;

    if (frame->type == SL__TUNNEL_DATA && payload.size > 0 && payload.size <= room) {
        if (sl__buffer_append(&tunnel->arrived, payload.data, payload.size) != SL_OK)
            break_off(tunnel);
    } else if (frame->type == SL__TUNNEL_ACKNOWLEDGE && payload.size == 4 &&
               sl__load_le(payload.data, 4) <= SL__TUNNEL_WINDOW - tunnel->window) {
        tunnel->window += sl__load_le(payload.data, 4);
    } else if (frame->type == SL__TUNNEL_END) {
        tunnel->ended = true;
    } else if (frame->type == SL__TUNNEL_CLOSE) {
        break_off(tunnel);
    } else {
        return false;
    }
    sl__wake_all(&tunnel->changed);
    return true;
}

bool sl__tunnels_receive(struct sl__tunnels *tunnels, const struct sl__frame *frame)
{
    if (!tunnels || frame->id >= SL__MOST_TUNNELS)
        return false;
    if (tunnels->places[frame->id])
        return receive(tunnels->places[frame->id], frame);
    if (frame->type == SL__TUNNEL_OPEN) /* any other has crossed our CLOSE on the way */
        open_tunnel(tunnels, frame->id);
    return true;
}

void sl__tunnels_wake(struct sl__tunnels *tunnels)
{
    for (size_t i = 0; tunnels && i < SL__MOST_TUNNELS; i++) {
        if (tunnels->places[i])
            sl__wake_all(&tunnels->places[i]->changed);
    }
}

sl_status sl__tunnels_open(struct sl__channel *channel, struct sl__tunnel_server server,
                           sl_deadline deadline, sl_error *err)
{
    channel->tunnels = calloc(1, sizeof *channel->tunnels);
    if (!channel->tunnels) {
        server.release(server.context);
        return sl__no_memory(err);
    }
    channel->tunnels->channel = channel;
    channel->tunnels->server = server;
    return sl__channel_chore(channel, SL__COMMAND_OPEN_PROXY, server.no_proxy, deadline, err);
}

void sl__tunnels_free(struct sl__tunnels *tunnels)
{
    if (tunnels)
        tunnels->server.release(tunnels->server.context);
    free(tunnels);
}
