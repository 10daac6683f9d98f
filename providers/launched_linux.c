/* A sandbox that the launcher has been asked for, as the host sees it. */
#include "guest/remove.h"
#include "providers/gateway.h"
#include "providers/launcher.h"
#include "runtime/error.h"
#include "runtime/socket.h"
#include "runtime/task.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DISCARD_MS = 60 * 1000
};

struct launched {
    struct sl__box box;
    struct sl__launcher *launcher;
    unsigned generation;
    struct sl__socket *socket;
    struct sl__channel *channel;
    const char *made;
    struct sl__box *outer;
    size_t holds;
    struct sl__arena strings;
    char input[2 * SL__FRAME_PAYLOAD];
};

static sl_status read_guest(sl_bytes *out, void *context, sl_error *err)
{
    struct launched *launched = context;

    out->data = launched->input;
    return sl__socket_read(&out->size, launched->socket, launched->input, sizeof launched->input,
                           SL_FOREVER, err);
}

static sl_status write_guest(void *context, sl_bytes bytes, sl_error *err)
{
    const struct launched *launched = context;

    return sl__socket_write(launched->socket, bytes, SL_FOREVER, err);
}

static struct launched *launched_of(const struct sl__box *box)
{
    return SL_CONTAINER(box, struct launched, box);
}

bool sl__launched_is_alive(const struct sl__box *box)
{
    const struct launched *launched = launched_of(box);

    return launched->socket && !sl__socket_hung_up(launched->socket) &&
           sl__launcher_lives(launched->launcher, launched->generation);
}

bool sl__launched_is_held(const struct sl__box *box)
{
    return launched_of(box)->holds > 0;
}

static struct sl__box *hold(struct sl__box *box)
{
    if (box)
        launched_of(box)->holds++;
    return box;
}

static void let_go(struct sl__box *box)
{
    if (box)
        launched_of(box)->holds--;
}

void sl__launch_inside(struct sl__launch *launch, struct sl__box *outer)
{
    launch->outer = hold(outer);
}

void sl__launch_free(struct sl__launch *launch)
{
    sl__buffer_free(&launch->fields);
    sl__buffer_free(&launch->setup);
    let_go(launch->outer);
}

static bool its_makers_live(void *context)
{
    const struct launched *launched = context;

    return launched->outer ? sl__launched_is_alive(launched->outer)
                           : sl__launcher_lives(launched->launcher, launched->generation);
}

static sl_status start_guest(struct launched *launched, const struct sl__launch *launch,
                             sl_bytes fields, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer packet = {0};
    int far_end;

    if (fields.size > SL__FRAME_PAYLOAD)
        return sl_fail(err, SL_ELIMIT, "the mounts' paths come to more than 64 KiB");

    sl_status rc = sl__socket_pair(&launched->socket, &far_end, SOCK_STREAM, err);
    if (rc != SL_OK)
        return rc;
    sl__append_frame(&packet, SL__FILTER, 0, launch->filter);
    sl__append_frame(&packet, SL__LAUNCH, 0, fields);
    rc = sl__launcher_ask(&launched->generation, launched->launcher, &packet, far_end, deadline,
                          err);
    if (rc != SL_OK) /* a fork of the host may have a copy, which would put off end-of-file */
        shutdown(far_end, SHUT_RDWR);
    close(far_end);
    return rc;
}

sl_status sl__launch_begin(struct sl__box **out, struct sl__launcher *launcher,
                           const struct sl__launch *launch, const char *id, sl_deadline deadline,
                           sl_error *err)
{
    struct launched *launched = malloc(sizeof *launched);
    struct sl__buffer fields = {0};

    if (!launched)
        return sl__no_memory(err);
    memset(launched, 0, offsetof(struct launched, input));
    launched->launcher = launcher;
    launched->outer = hold(launch->outer);
    launched->made = sl__arena_string(&launched->strings, launch->made);
    launched->box = (struct sl__box){
        .ops = &sl__channel_ops,
        .id = sl__arena_string(&launched->strings, id),
        .workdir = sl__arena_string(&launched->strings, launch->workdir),
        .user = launch->user,
    };
    *out = &launched->box;

    sl__buffer_append(&fields, launch->fields.data, launch->fields.size);
    if (launch->made)
        sl__field(&fields, (char)launch->made_as, launch->made);

    sl_status rc = launched->strings.failed || launch->fields.status || fields.status
                       ? sl__no_memory(err)
                       : start_guest(launched, launch, sl__buffer_bytes(&fields), deadline, err);
    if (!launched->box.id)
        launched->box.id = "";
    sl__buffer_free(&fields);
    return rc;
}

sl_status sl__launch_finish(struct sl__box *box, const struct sl__launch *launch,
                            const struct sl__order *order, sl_deadline deadline, sl_error *err)
{
    struct launched *launched = launched_of(box);
    struct sl__transport transport = {read_guest, write_guest, its_makers_live, launched};

    if (launch->setup.status)
        return sl__no_memory(err);

    sl_status rc = sl__channel_open(&launched->channel, transport, sl__buffer_bytes(&launch->setup),
                                    order ? order->opts.ttl_ms : SL_UNLIMITED, deadline, err);
    box->self = launched->channel;
    if (rc == SL_OK && order)
        rc = sl__gateway_open(launched->channel, order, deadline, err);
    if (rc != SL_OK && rc != SL_ECANCELED && launched->outer && !its_makers_live(launched)) {
        rc = sl_fail(err, SL_ECREATE, "the warm parent's sandbox has ended");
        sl__error_classify(err, SL_FAULT_REJECTED);
    }
    return rc;
}

/* Its guest has died with the launcher, but a cgroup is busy until the commands have too. */
static void remove_made(void *context)
{
    enum {
        TRIES = 200,
        PAUSE_US = 10 * 1000
    };
    const struct launched *launched = context;

    for (int tries = 1; sl__remove_tree(launched->made) == EBUSY && tries < TRIES; tries++)
        usleep(PAUSE_US);
}

/* The far end stays open until all that ran in the sandbox is dead. */
static sl_status await_end(struct launched *launched, sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    sl__socket_shutdown(launched->socket);
    for (size_t got = 1; rc == SL_OK && got > 0;)
        rc = sl__socket_read(&got, launched->socket, launched->input, sizeof launched->input,
                             deadline, err);
    if (launched->made && !sl__launcher_lives(launched->launcher, launched->generation))
        sl__offload(remove_made, launched);
    return rc == SL_ECLOSED ? SL_OK : rc;
}

sl_status sl__launched_destroy(struct sl__box *box, sl_deadline deadline, sl_error *err)
{
    struct launched *launched = launched_of(box);

    sl__channel_close(launched->channel);

    sl_status rc = launched->socket ? await_end(launched, deadline, err) : SL_OK;
    sl__socket_close(launched->socket);
    let_go(launched->outer);
    sl__arena_free(&launched->strings);
    free(launched);
    return rc;
}

void sl__launched_discard(struct sl__box *box)
{
    sl_error ignored;

    if (!box)
        return;
    sl_shield_enter();
    sl__launched_destroy(box, sl_after_ms(DISCARD_MS), &ignored);
    sl_shield_leave();
}
