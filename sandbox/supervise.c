/* A running command has up to three tasks. The relay delivers output and may wait in a callback,
 * and the feeder may wait for input. So the clocks are kept by a third, the supervisor.
 * The relay and the supervisor rest while the command is quiet, and so are called many times. */
#include "runtime/error.h"
#include "sandbox/process.h"

#include <sandloop/files.h>

#include <stdlib.h>

#define FEED_SIZE (64 * SL_KIB)

static const struct sl__box_ops *ops_of(const sl_process *process)
{
    return process->box->box->ops;
}

static sl_deadline later_by(sl_deadline moment, uint64_t ms)
{
    return ms < SL_FOREVER - moment ? moment + ms : SL_FOREVER;
}

/* A clock that stands still during callbacks, whose delays are not the command's. */
static uint64_t listening_ms(const sl_process *process)
{
    uint64_t now = process->delivery_began_us ? process->delivery_began_us : sl__now_us();

    return (now - process->delivery_us) / 1000;
}

/* The soonest that listening_ms() can reach `moment`. */
static sl_deadline listened_at(const sl_process *process, uint64_t moment)
{
    uint64_t now = listening_ms(process);

    return later_by(sl_now(), moment > now ? moment - now : 0);
}

static void lose(sl_process *process, const sl_error *cause)
{
    if (process->end.ending)
        return;
    sl__failure_keep(&process->failure, cause);
    process->end.ending = cause->status == SL_ECRASHED ? SL_ENDED_CRASHED : SL_ENDED_LOST;
}

/* After the first failure, output is only captured. */
static void note_callback(sl_process *process, sl_status rc)
{
    if (rc == SL_OK || process->callback_status != SL_OK)
        return;
    process->callback_status = rc;
    sl_process_kill(process);
}

static void deliver(sl_process *process, const struct sl__command_event *event)
{
    if (process->callback_status != SL_OK)
        return;
    process->last_heard_ms = listening_ms(process);
    process->delivery_began_us = sl__now_us();
    note_callback(process, event->output
                               ? sl__outlet_deliver(&process->outlet, event->output, event->bytes)
                               : sl__outlet_finish(&process->outlet));
    process->delivery_us += sl__now_us() - process->delivery_began_us;
    process->delivery_began_us = 0;
}

static sl_status take_events(sl_process *process, bool is_relay, sl_deadline deadline,
                             sl_error *err)
{
    while (!process->end.ending) {
        struct sl__command_event event = {0};

        if (is_relay && ops_of(process)->rest)
            ops_of(process)->rest(process->run);

        sl_status rc = ops_of(process)->next(&event, process->run, deadline, err);

        if (rc != SL_OK)
            return rc;
        if (event.output) {
            struct sl__capture *capture = &process->captures[event.output == SL_STDERR];

            note_callback(process, sl__capture_add(capture, event.bytes));
        } else {
            process->end = event;
        }
        if (is_relay)
            deliver(process, &event);
    }
    return SL_OK;
}

static sl_status relay(void *context, sl_error *err)
{
    sl_process *process = context;

    if (take_events(process, true, SL_FOREVER, err) != SL_OK && !sl_cancelled()) {
        lose(process, err);
        deliver(process, &process->end);
    }
    process->relayed = true;
    sl__wake_all(&process->changed);
    return SL_OK;
}

static sl_status feed_stream(sl_process *process, sl_error *err)
{
    char *buffer = malloc(FEED_SIZE);
    sl_status rc = buffer ? SL_OK : sl__no_memory(err);

    for (size_t got = 1; rc == SL_OK && got > 0;) {
        rc = sl_stream_read(&got, process->opts.stdin_stream, buffer, FEED_SIZE, SL_FOREVER);
        if (rc == SL_OK && got > 0)
            rc = ops_of(process)->feed(process->run, (sl_bytes){buffer, got}, SL_FOREVER, err);
    }
    free(buffer);
    return rc;
}

static sl_status feed(void *context, sl_error *err)
{
    sl_process *process = context;
    const struct sl__box_ops *ops = ops_of(process);
    sl_status rc = process->opts.stdin_stream
                       ? feed_stream(process, err)
                       : ops->feed(process->run, process->opts.stdin_bytes, SL_FOREVER, err);

    if (rc == SL_OK)
        rc = ops->feed(process->run, (sl_bytes){0}, SL_FOREVER, err);
    /* A command that waits for input that we failed to give must not be blamed for it. */
    if (rc != SL_ECLOSED && rc != SL_ECANCELED)
        note_callback(process, rc);
    return SL_OK;
}

/* Returns when the relay is done or there is a reason to kill. */
static void keep_clocks(sl_process *process)
{
    uint64_t slack_ms = process->box->box->clock_slack_ms;
    uint64_t idle_ms = slack_ms ? SL_UNLIMITED : process->opts.idle_timeout_ms;
    /* The extra millisecond makes up for the clock's rounding. */
    sl_deadline timeout =
        later_by(process->started_us / 1000 + 1 + slack_ms, process->opts.timeout_ms);

    sl__allow_rest(true);
    while (!process->relayed && !process->kill_reason) {
        uint64_t idle = later_by(process->last_heard_ms + 1, idle_ms);
        sl_deadline soonest_idle = listened_at(process, idle);

        if (sl_now() >= timeout)
            process->kill_reason = SL_ENDED_TIMED_OUT;
        else if (listening_ms(process) >= idle)
            process->kill_reason = SL_ENDED_IDLE;
        else if (sl__rest(&process->changed, SL_MIN(timeout, soonest_idle)) == SL_ECANCELED)
            process->kill_reason = SL_ENDED_CANCELLED;
    }
    sl__allow_rest(false);
}

/* The output up to the kill is still delivered, however slow its callbacks are. */
static void kill_and_relay(sl_process *process, sl_error *err)
{
    uint64_t patience = process->box->order.opts.cleanup_ms;
    sl_status rc = SL_OK;

    sl_shield_enter();
    if (!process->end.ending)
        rc = ops_of(process)->kill(process->run, sl_after_ms(patience), err);
    sl_shield_leave();

    uint64_t give_up = later_by(listening_ms(process), patience);
    while (rc == SL_OK && !process->relayed) {
        if (listening_ms(process) >= give_up)
            rc = sl_fail(err, SL_ETIMEDOUT, "it did not end when it was killed");
        else if (sl__wait(&process->changed, listened_at(process, give_up)) == SL_ECANCELED)
            return;
    }
    if (rc != SL_OK)
        lose(process, err);
}

/* Where the sandbox keeps the clocks, ours runs out only if the command was held up on its way. */
static void name_the_kill(sl_process *process, sl_error *err)
{
    process->end.ending = process->kill_reason;
    if (process->kill_reason == SL_ENDED_TIMED_OUT && process->box->box->clock_slack_ms) {
        process->end.ending = SL_ENDED_LOST;
        sl_fail(err, SL_ELOST, "the sandbox was out of reach for too long");
        sl__failure_keep(&process->failure, err);
    }
}

static void clean_up(sl_process *process, sl_error *err)
{
    /* A paused sandbox cannot answer. It gets the kill when it is resumed. */
    sl_deadline deadline =
        sl_after_ms(process->box->paused ? 0 : process->box->order.opts.cleanup_ms);
    sl_file_opts as_user = {.size = sizeof as_user, .user = process->command.user};

    if (take_events(process, false, deadline, err) != SL_OK)
        lose(process, err);
    if (process->end.duration_us == 0)
        process->end.duration_us = sl__now_us() - process->started_us;
    if (process->end.ending == SL_ENDED_CANCELLED && process->kill_reason)
        name_the_kill(process, err);
    /* The connection may be lost while the command runs on. */
    if (process->end.ending == SL_ENDED_LOST && !process->kill_reason)
        ops_of(process)->kill(process->run, deadline, err);
    ops_of(process)->release(process->run);

    if (process->opts.stdin_stream)
        sl_stream_end(process->opts.stdin_stream);
    if (process->script_file)
        sl_file_remove(process->box, process->script_file, &as_user, deadline, NULL);
}

static void start_helpers(sl_process *process, sl_error *err)
{
    sl_status rc = sl_scope_open(&process->helpers, err);

    process->last_heard_ms = listening_ms(process);
    if (rc == SL_OK)
        rc = sl_scope_spawn(process->helpers, relay, process, err);
    process->relayed = rc != SL_OK;
    if (rc == SL_OK && process->command.has_stdin)
        rc = sl_scope_spawn(process->helpers, feed, process, err);
    note_callback(process, rc);
}

sl_status sl__supervise(void *context, sl_error *err)
{
    sl_process *process = context;

    if (!process->helpers)
        start_helpers(process, err);
    keep_clocks(process);
    if (!process->end.ending && !process->kill_reason) /* the relay was cancelled first */
        process->kill_reason = SL_ENDED_CANCELLED;
    if (process->kill_reason)
        kill_and_relay(process, err);
    if (process->helpers)
        sl_scope_cancel(process->helpers);
    sl_scope_close(process->helpers, NULL);

    sl_shield_enter();
    clean_up(process, err);
    sl_shield_leave();
    sl__warn_if_cold(process);
    return SL_OK;
}
