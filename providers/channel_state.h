/* The insides of a channel, shared by channel.c (the stream) and channel_ops.c (its commands). */
#ifndef SL_PROVIDERS_CHANNEL_STATE_H
#define SL_PROVIDERS_CHANNEL_STATE_H

#include "providers/channel.h"
#include "providers/output_queue.h"
#include "runtime/failure.h"
#include "runtime/task.h"

/* Stdin waits from here on, since a guest can open its window without having read anything. */
enum {
    SL__FULL_OUTBOX = 2 * SL__WINDOW
};

/* One task reads frames and queues them by command, and another writes the outbox. Neither ever
 * waits for a command's user, since the windows bound what can pile up. */
struct sl__channel {
    struct sl__transport transport;
    sl_scope *scope;
    bool renews;
    bool ready;
    struct sl__failure failure; /* set once, when the channel is of no more use */
    struct sl__waiters settled;

    struct sl__buffer outbox;
    struct sl__waiters has_mail;
    uint64_t batches;          /* that the writer has taken */
    sl_deadline writing_since; /* or 0 */
    uint64_t slow_writes;
    bool has_writer; /* one that has nothing to renew ends when the outbox is empty */

    struct sl__list runs;
    uint32_t last_id;
    bool ran_code;                   /* before that, a dead guest cannot be the code's doing */
    struct sl__tunnels *tunnels;     /* or NULL */
    struct sl__frame_parser *parser; /* only while a frame is being read */
};

struct sl__channel_run {
    struct sl__link link;
    struct sl__channel *channel;
    const struct sl__command *command;
    uint32_t id;
    struct sl__waiters changed;

    struct sl__output_queue output;
    size_t unacknowledged; /* of all that has arrived */
    size_t consumed;       /* the part of that which is done with */
    size_t stdin_window;
    uint64_t produced;

    /* For a transport with `outages`: did the connection's troubles eat into its time? */
    sl_deadline began;
    uint64_t batch;    /* the one that has its start */
    uint64_t troubles; /* sl__channel_troubles() when it began */
    bool input_trails; /* some of its stdin was sent after its start */
    bool met_trouble;

    bool ended;
    enum sl__guest_ending ending;
    int number;
    bool was_warm;
    uint64_t duration_us;
    uint64_t cpu_wait_us;
};

/* Queue bytes as one frame or, past a frame's size, several. It never waits: a failure shows in
 * channel->failure. */
void sl__channel_send(struct sl__channel *channel, enum sl__message type, uint32_t id,
                      sl_bytes payload);

/* Have the guest do a chore, and wait until it is done. */
sl_status sl__channel_chore(struct sl__channel *channel, enum sl__command_field chore,
                            const char *text, sl_deadline deadline, sl_error *err);

/* tunnel.c. Each accepts NULL. The first returns false for a frame that makes no sense, and the
 * last comes after the channel's tasks have ended. */
bool sl__tunnels_receive(struct sl__tunnels *tunnels, const struct sl__frame *frame);
void sl__tunnels_wake(struct sl__tunnels *tunnels);
void sl__tunnels_free(struct sl__tunnels *tunnels);

/* A count that rises with each failure or stall of the transport. */
uint64_t sl__channel_troubles(const struct sl__channel *channel);

#endif
