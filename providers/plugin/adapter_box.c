/* A sandbox of a public driver: our guest, at the far end of the command that the driver gives. */
#include "guest/image.h"
#include "providers/cloud.h"
#include "providers/plugin/adapter.h"
#include "providers/plugin/companion.h"
#include "runtime/backoff.h"
#include "runtime/error.h"
#include "sandbox/handles.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#define READY "sandloop-guest-ready"

/* It takes the guest from stdin into a file that has no name, so none can be left. `head` may read
 * ahead, so nothing more is sent until it is done. */
#define BOOT_SCRIPT                                                                                \
    "set -eC; f=${TMPDIR:-/tmp}/.guest-%s; umask 077; exec 3>\"$f\" 4<\"$f\"; rm \"$f\"; "         \
    "chmod 700 /proc/self/fd/4; head -c %zu >&3; exec 3>&-; "                                      \
    "export USER=\"${USER:-" SL__SANDBOX_USER "}\" HOME=\"${HOME:-/tmp}\"; "                       \
    "printf " READY "; exec /proc/self/fd/4 serve"

enum {
    EXIT_MS = 5000, /* for a command whose stream has ended */
    DESTROY_TRIES = 3,
    SHORTEST_SECRET = 8, /* a shorter one is in a command line by chance */
    SIGNALLED = 128,
};

struct adapted {
    struct sl__box box;
    const struct sl__adapter *adapter;
    sl_sandbox_opts opts;
    sl_driver_order order;
    struct sl__origin origin;
    struct sl__companion command;
    struct sl__channel *channel;
    struct sl__arena strings;
    char input[SL__FRAME_PAYLOAD];
};

static sl_status next_without_signals(struct sl__command_event *out, void *run,
                                      sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__channel_ops.next(out, run, deadline, err);

    if (rc == SL_OK && !out->output && out->ending == SL_ENDED_SIGNALLED) {
        out->ending = SL_ENDED_EXITED;
        out->number += SIGNALLED;
    }
    return rc;
}

struct sl__box_ops sl__adapter_ops(uint64_t capabilities)
{
    struct sl__box_ops ops = sl__channel_ops;

    if (!(capabilities & SL_CAN_SIGNALS))
        ops.next = next_without_signals;
    return ops;
}

/* ---- The stream ---- */

static sl_status explain_end(struct adapted *adapted, sl_status status, sl_error *err)
{
    struct sl__companion *command = &adapted->command;

    if (sl__companion_await(command, sl_after_ms(EXIT_MS)))
        sl_fail(err, status, "the provider's command ended with status %d", command->exit_code);
    else if (sl_cancelled())
        return sl__explain(err, SL_ECANCELED);
    else
        sl_fail(err, status, "the provider's command closed its stdout");
    sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    sl__companion_quote(command, err);
    return status;
}

static sl_status read_guest(sl_bytes *out, void *context, sl_error *err)
{
    struct adapted *adapted = context;
    sl_status rc = sl__companion_read(&out->size, &adapted->command, adapted->input,
                                      sizeof adapted->input, SL_FOREVER, err);

    out->data = adapted->input;
    return rc == SL_OK && out->size == 0 ? explain_end(adapted, SL_ELOST, err) : rc;
}

static sl_status write_guest(void *context, sl_bytes bytes, sl_error *err)
{
    const struct adapted *adapted = context;

    return sl__socket_write(adapted->command.input, bytes, SL_FOREVER, err);
}

/* A command that has lost its connection has a status of its own, such as ssh's 255. */
static bool guest_was_killed(void *context)
{
    const struct sl__companion *command = &((const struct adapted *)context)->command;

    return command->ended && command->exit_code > SIGNALLED &&
           command->exit_code < SIGNALLED + NSIG;
}

/* Whatever comes first, such as a login banner, is skipped. */
static sl_status await_ready(struct adapted *adapted, sl_deadline deadline, sl_error *err)
{
    const size_t length = strlen(READY);
    char *seen = adapted->input;

    memset(seen, 0, length);
    while (memcmp(seen, READY, length) != 0) {
        size_t got;
        sl_status rc = sl__companion_read(&got, &adapted->command, seen + length,
                                          sizeof adapted->input - length, deadline, err);

        if (rc != SL_OK || got == 0)
            return rc == SL_OK ? explain_end(adapted, SL_ECREATE, err) : rc;
        memmove(seen, seen + got, length);
    }
    return SL_OK;
}

static sl_status send_guest(struct adapted *adapted, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__socket_write(adapted->command.input, sl__guest_image(), deadline, err);

    if (rc == SL_OK || rc == SL_ECLOSED)
        rc = await_ready(adapted, deadline, err);
    if (rc != SL_ETIMEDOUT)
        return rc;
    sl_fail(err, SL_EPLUGIN_TIMEOUT, "the provider's command did not start the guest in time");
    sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    sl__companion_quote(&adapted->command, err);
    return SL_EPLUGIN_TIMEOUT;
}

static sl_status open_channel(struct adapted *adapted, sl_deadline deadline, sl_error *err)
{
    struct sl__transport transport = {read_guest, write_guest, guest_was_killed, adapted};
    struct sl__buffer setup = {0};

    sl__field(&setup, SL__SETUP_WORKDIR, adapted->box.workdir);
    if (adapted->box.user)
        sl__field(&setup, SL__SETUP_USER, adapted->box.user);

    sl_status rc = sl__explain(err, setup.status);
    if (rc == SL_OK)
        rc = sl__channel_open(&adapted->channel, transport, sl__buffer_bytes(&setup),
                              adapted->opts.ttl_ms, deadline, err);
    adapted->box.self = adapted->channel;
    sl__buffer_free(&setup);
    return rc;
}

/* ---- Its life ---- */

/* Any user of this machine can read a command line. */
static sl_status check_command(const char *const *argv, const char *const *secrets, sl_error *err)
{
    if (!argv[0])
        return sl_fail(err, SL_EPROTOCOL, "the provider's exec gave no command");
    for (; *secrets; secrets++) {
        int key_length = (int)strcspn(*secrets, "=");
        const char *value = *secrets + key_length + 1;

        for (const char *const *word = argv; *word && strlen(value) >= SHORTEST_SECRET; word++) {
            if (!strstr(*word, value))
                continue;
            sl_fail(err, SL_EPROTOCOL, "the provider put the credential %.*s in a command line",
                    key_length, *secrets);
            sl__error_suggest(err, "Its exec must pass that in `env`.");
            return SL_EPROTOCOL;
        }
    }
    return SL_OK;
}

static sl_status start_command(struct adapted *adapted, const char *token, sl_deadline deadline,
                               sl_error *err)
{
    const struct sl__adapter *adapter = adapted->adapter;
    sl_reply reply = {&adapted->strings};
    const char *boot[] = {"sh", "-c",
                          sl__arena_printf(reply.arena, BOOT_SCRIPT, token, sl__guest_image().size),
                          NULL};

    if (!boot[2])
        return sl__no_memory(err);

    sl_status rc =
        adapter->theirs.exec(&reply, adapter->theirs.context, &adapted->order, boot, deadline, err);
    const char *const *argv = sl__reply_list(&reply, SL_REPLY_ARG);
    const char *const *env = sl__reply_list(&reply, SL_REPLY_ENV);
    rc = sl__reply_end(&reply, adapter, rc, err);
    if (rc == SL_OK)
        rc = check_command(argv, adapter->secrets, err);
    if (rc == SL_OK)
        rc = sl__companion_start(&adapted->command, argv, env, err);
    if (rc != SL_EFILE_NOT_FOUND)
        return rc;
    sl__error_recode(err, SL_EPROVIDER_CONFIG);
    sl__error_suggest(err, "Install that program: the provider needs it.");
    return SL_EPROVIDER_CONFIG;
}

/* The defaults are worked out here, so that they are the same on every provider. */
static void fill_order(struct adapted *adapted, const struct sl__order *order, uint64_t serial)
{
    uint64_t can = adapted->adapter->driver.info.capabilities;
    sl_sandbox_opts *opts = &adapted->opts;

    *opts = order->opts;
    if (!opts->workdir)
        opts->workdir = SL__DEFAULT_WORKDIR;
    if (!opts->user && (can & (SL_CAN_USER | SL_CAN_USERS)))
        opts->user = SL__CLOUD_ANY_USER;
    if (!opts->memory_bytes && (can & SL_CAN_LIMIT_MEMORY))
        opts->memory_bytes = SL__DEFAULT_MEMORY;
    if (!opts->processes && (can & SL_CAN_LIMIT_PROCESSES))
        opts->processes = SL__DEFAULT_PROCESSES;
    if (opts->network == SL_NETWORK_DEFAULT)
        opts->network = can & SL_CAN_BLOCK_NETWORK ? SL_NETWORK_NONE : SL_NETWORK_ALL;
    opts->rootfs = sl__absolute_path(&adapted->strings, opts->rootfs);
    opts->dockerfile = sl__absolute_path(&adapted->strings, opts->dockerfile);
    /* Each try has an id of its own, since the last one's sandbox may still be on its way out. */
    adapted->order = (sl_driver_order){
        sl__arena_printf(&adapted->strings, SL__CLOUD_NAME_PREFIX "%s-%" PRIu64, order->token,
                         serial),
        sl__order_labels(order, &adapted->strings),
        opts,
    };
}

static sl_deadline halfway_to(sl_deadline deadline)
{
    sl_deadline now = sl_now();

    return now + (deadline - SL_MIN(deadline, now)) / 2;
}

/* The first try leaves time for another, in case it hangs. */
static sl_status destroy_theirs(const struct adapted *adapted, sl_deadline deadline, sl_error *err)
{
    const struct sl__adapter *adapter = adapted->adapter;

    for (unsigned tries = 1;; tries++) {
        err->status = SL_OK;

        sl_status rc = adapter->theirs.destroy(adapter->theirs.context, adapted->order.id,
                                               tries == 1 ? halfway_to(deadline) : deadline, err);
        if (rc == SL_OK || rc == SL_ESANDBOX_NOT_FOUND)
            return SL_OK;
        sl__reply_end(&(sl_reply){0}, adapter, rc, err);

        uint64_t wait_ms = sl__next_wait_ms(adapter->delay_ms, tries - 1);
        sl_deadline resume = sl_after_ms(SL_MAX(wait_ms, err->retry_after_ms));
        if (err->fault == SL_FAULT_PERMANENT || tries == DESTROY_TRIES || resume >= deadline)
            return rc;
        sl_sleep_until(resume);
    }
}

static sl_status create_theirs(struct adapted *adapted, sl_deadline deadline, sl_error *err)
{
    const struct sl__adapter *adapter = adapted->adapter;
    sl_reply reply = {&adapted->strings};
    sl_error ignored;

    err->status = SL_OK;

    sl_status rc =
        adapter->theirs.create(&reply, adapter->theirs.context, &adapted->order, deadline, err);
    adapted->order.id = sl__reply_text(&reply, SL_REPLY_ID, adapted->order.id);
    adapted->opts.workdir = sl__reply_text(&reply, SL_REPLY_WORKDIR, adapted->opts.workdir);
    rc = sl__reply_end(&reply, adapter, rc, err);

    /* Unless it was turned away, it may exist. A destroy that succeeds proves nothing, since the
     * sandbox may have another id. */
    if (rc != SL_OK && err->fault != SL_FAULT_REJECTED && err->fault != SL_FAULT_RATE_LIMIT) {
        sl_shield_enter();
        destroy_theirs(adapted, sl_after_ms(adapted->opts.cleanup_ms), &ignored);
        sl_shield_leave();
    }
    return rc;
}

static void free_adapted(struct adapted *adapted)
{
    sl__arena_free(&adapted->strings);
    free(adapted);
}

sl_status sl__adapter_create(struct sl__box **out, void *state, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err)
{
    struct sl__adapter *adapter = state;
    struct adapted *adapted = malloc(sizeof *adapted);

    if (!adapted)
        return sl__no_memory(err);
    memset(adapted, 0, offsetof(struct adapted, input));
    adapted->adapter = adapter;
    adapted->origin = order->origin;
    adapted->command.secrets = adapter->secrets;
    fill_order(adapted, order, ++adapter->creates);

    sl_status rc =
        adapted->strings.failed ? sl__no_memory(err) : create_theirs(adapted, deadline, err);
    if (rc != SL_OK) {
        free_adapted(adapted);
        return rc;
    }
    adapted->box = (struct sl__box){
        .ops = &adapter->ops,
        .id = adapted->order.id,
        .workdir = adapted->opts.workdir,
        .user = adapted->opts.user,
    };
    *out = &adapted->box;
    if (*adapted->box.workdir != '/' ||
        (order->opts.workdir && !sl__same(order->opts.workdir, adapted->box.workdir)))
        return sl_fail(err, SL_EPROTOCOL,
                       "the provider's workdir is relative, or not the one chosen");
    rc = start_command(adapted, order->token, deadline, err);
    if (rc == SL_OK)
        rc = send_guest(adapted, deadline, err);
    return rc == SL_OK ? open_channel(adapted, deadline, err) : rc;
}

/* At the end of its stdin the guest kills all that runs in the sandbox, and exits. */
static void end_command(struct adapted *adapted, sl_deadline deadline)
{
    sl_deadline usual = sl_after_ms(EXIT_MS);
    sl_deadline half = halfway_to(deadline);
    sl_deadline patience = SL_MIN(usual, half);
    sl_status rc = SL_OK;

    sl__socket_shutdown(adapted->command.input);
    for (size_t got = 1; rc == SL_OK && got > 0;)
        rc = sl__companion_read(&got, &adapted->command, adapted->input, sizeof adapted->input,
                                patience, NULL);
    sl__companion_await(&adapted->command, patience);
}

sl_status sl__adapter_destroy(struct sl__box *box, sl_deadline deadline, sl_error *err)
{
    struct adapted *adapted = SL_CONTAINER(box, struct adapted, box);

    sl__channel_close(adapted->channel);
    if (adapted->command.child)
        end_command(adapted, deadline);
    sl__companion_close(&adapted->command);

    /* With a list, the provider looks for it again and reports what is left. */
    sl_status rc = destroy_theirs(adapted, deadline, err);
    if (rc != SL_OK && !adapted->adapter->theirs.list)
        sl__warn(&adapted->origin, box->id, "sandbox %s may be left: %s", box->id, err->message);
    free_adapted(adapted);
    return rc;
}
