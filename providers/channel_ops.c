/* Commands and file operations over a channel. To the guest, both are commands. */
#include "providers/channel_state.h"

#include "runtime/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ACKNOWLEDGE_EVERY = SL__WINDOW / 4
};

#define LONGEST_CLOCK_MS ((uint64_t)1 << 40)

static uint32_t packed(struct sl__terminal_size size)
{
    return size.columns | (uint32_t)size.rows << 16;
}

static void describe(struct sl__buffer *fields, const struct sl__command *command)
{
    for (const char *const *arg = command->argv; *arg; arg++)
        sl__field(fields, SL__COMMAND_ARG, *arg);
    for (const char *const *pair = command->env; pair && *pair; pair++)
        sl__field(fields, SL__COMMAND_ENV, *pair);
    if (command->cwd)
        sl__field(fields, SL__COMMAND_CWD, command->cwd);
    if (command->user)
        sl__field(fields, SL__COMMAND_USER, command->user);
    if (command->merge_stderr)
        sl__field(fields, SL__COMMAND_MERGE, "");
    if (command->terminal.columns)
        sl__field_number(fields, SL__COMMAND_TERMINAL, packed(command->terminal));
    if (command->cpu_time_ms)
        sl__field_number(fields, SL__COMMAND_CPU_MS, command->cpu_time_ms);
}

static void describe_clocks(struct sl__buffer *fields, const struct sl__command *command)
{
    if (command->timeout_ms < LONGEST_CLOCK_MS)
        sl__field_number(fields, SL__COMMAND_TIMEOUT_MS, command->timeout_ms);
    if (command->idle_timeout_ms < LONGEST_CLOCK_MS)
        sl__field_number(fields, SL__COMMAND_IDLE_MS, command->idle_timeout_ms);
}

/* `fields` may have a file action in it already, and is freed. */
static sl_status begin(struct sl__channel_run **out, struct sl__channel *channel,
                       const struct sl__command *command, struct sl__buffer fields, sl_error *err)
{
    fields.limit = SL__COMMAND_SIZE;
    describe(&fields, command);
    if (channel->transport.outages)
        describe_clocks(&fields, command);

    bool possible = channel->failure.status == SL_OK && fields.status != SL_ENOMEM;
    struct sl__channel_run *run = possible ? calloc(1, sizeof *run) : NULL;
    *out = run;
    if (!run) {
        sl__buffer_free(&fields);
        return channel->failure.status ? sl__failure_tell(err, &channel->failure)
                                       : sl__no_memory(err);
    }
    run->channel = channel;
    run->command = command;
    run->id = ++channel->last_id;
    run->stdin_window = SL__WINDOW;
    run->began = sl_now();
    run->batch = channel->batches;
    run->troubles = sl__channel_troubles(channel);
    sl__list_append(&channel->runs, &run->link);

    if (fields.status == SL_ELIMIT) { /* as the kernel would answer */
        run->ended = true;
        run->ending = SL__GUEST_NO_PROGRAM;
        run->number = E2BIG;
    } else {
        sl__channel_send(channel, SL__DESCRIBE, run->id, sl__buffer_bytes(&fields));
        sl__channel_send(channel, SL__START, run->id, (sl_bytes){0});
        if (!command->has_stdin)
            sl__channel_send(channel, SL__STDIN_END, run->id, (sl_bytes){0});
    }
    sl__buffer_free(&fields);
    return SL_OK;
}

static sl_status start_command(void **out, void *self, const struct sl__command *command,
                               sl_deadline deadline SL_UNUSED, sl_error *err)
{
    struct sl__channel *channel = self;
    struct sl__channel_run *run;
    sl_status rc = begin(&run, channel, command, (struct sl__buffer){0}, err);

    channel->ran_code = true;
    *out = run;
    return rc;
}

static struct sl__command_event ending_of(const struct sl__channel_run *run)
{
    static const sl_ending endings[] = {
        [SL__GUEST_EXITED] = SL_ENDED_EXITED,
        [SL__GUEST_SIGNALLED] = SL_ENDED_SIGNALLED,
        [SL__GUEST_KILLED] = SL_ENDED_CANCELLED,
        [SL__GUEST_CPU_TIME] = SL_ENDED_CPU_TIME,
        [SL__GUEST_OUT_OF_MEMORY] = SL_ENDED_OUT_OF_MEMORY,
        [SL__GUEST_TIMED_OUT] = SL_ENDED_TIMED_OUT,
        [SL__GUEST_IDLE] = SL_ENDED_IDLE,
    };
    struct sl__command_event event = {
        .ending = run->ending < SL_COUNT(endings) ? endings[run->ending] : SL_ENDED_NOT_STARTED,
        .number = run->number,
        .duration_us = run->duration_us,
        .cpu_wait_us = run->cpu_wait_us,
        .was_warm = run->was_warm,
    };

    if (run->ending == SL__GUEST_NO_CWD)
        event.obstacle = SL_OBSTACLE_CWD;
    else if (run->ending == SL__GUEST_NO_USER)
        event.obstacle = SL_OBSTACLE_USER;
    else if (run->ending == SL__GUEST_NO_TERMINAL)
        event.obstacle = SL_OBSTACLE_TERMINAL;
    return event;
}

/* An outage cannot slow a command that needs nothing more of the host: one whose input came with
 * its start, and whose output fits the window. */
static bool was_held_up(const struct sl__channel_run *run)
{
    bool ran_out = run->ending == SL__GUEST_TIMED_OUT || run->ending == SL__GUEST_IDLE;

    return ran_out && run->met_trouble &&
           (run->input_trails || run->produced > SL__WINDOW - 2 * SL__FRAME_PAYLOAD);
}

static void acknowledge(struct sl__channel_run *run)
{
    char count[4];

    if (run->consumed < ACKNOWLEDGE_EVERY || run->ended)
        return;
    sl__store_le(count, run->consumed, sizeof count);
    sl__channel_send(run->channel, SL__ACKNOWLEDGE, run->id, (sl_bytes){count, sizeof count});
    run->unacknowledged -= run->consumed;
    run->consumed = 0;
}

static sl_status next_event(struct sl__command_event *out, void *context, sl_deadline deadline,
                            sl_error *err)
{
    struct sl__channel_run *run = context;
    sl_status rc = sl__checkpoint(deadline);

    acknowledge(run);
    while (rc == SL_OK) {
        if (sl__output_queue_pop(out, &run->output)) {
            run->consumed += out->bytes.size;
            return SL_OK;
        }
        if (was_held_up(run))
            return sl_fail(err, SL_ELOST, "its time ran out while the connection was failing");
        if (run->ended) {
            *out = ending_of(run);
            return SL_OK;
        }
        if (run->channel->failure.status != SL_OK)
            return sl__failure_tell(err, &run->channel->failure);
        rc = sl__wait(&run->changed, deadline);
    }
    return sl__explain(err, rc);
}

static void rest_until_event(void *context)
{
    struct sl__channel_run *run = context;

    acknowledge(run);
    if (!sl__output_queue_is_empty(&run->output) || run->ended || run->channel->failure.status)
        return;
    sl__allow_rest(true);
    sl__rest(&run->changed, SL_FOREVER);
    sl__allow_rest(false);
}

static sl_status feed_command(void *context, sl_bytes bytes, sl_deadline deadline, sl_error *err)
{
    struct sl__channel_run *run = context;
    sl_status rc = SL_OK;

    if (bytes.size == 0)
        sl__channel_send(run->channel, SL__STDIN_END, run->id, bytes);
    while (rc == SL_OK && bytes.size > 0) {
        size_t size = SL_MIN(bytes.size, run->stdin_window);

        if (run->ended || run->channel->failure.status != SL_OK) {
            rc = SL_ECLOSED;
        } else if (size == 0 || run->channel->outbox.size >= SL__FULL_OUTBOX) {
            run->input_trails = true;
            rc = sl__wait(&run->changed, deadline);
        } else {
            sl__channel_send(run->channel, SL__STDIN, run->id, (sl_bytes){bytes.data, size});
            run->stdin_window -= size;
            bytes = sl__bytes_after(bytes, size);
        }
    }
    run->input_trails |=
        run->channel->batches != run->batch || run->channel->outbox.size > SL__FRAME_PAYLOAD;
    return sl__explain(err, rc);
}

static sl_status kill_command(void *context, sl_deadline deadline SL_UNUSED,
                              sl_error *err SL_UNUSED)
{
    struct sl__channel_run *run = context;

    if (!run->ended)
        sl__channel_send(run->channel, SL__KILL, run->id, (sl_bytes){0});
    return SL_OK;
}

static void resize_terminal(void *context, struct sl__terminal_size size)
{
    struct sl__channel_run *run = context;
    char payload[4];

    sl__store_le(payload, packed(size), sizeof payload);
    sl__channel_send(run->channel, SL__RESIZE, run->id, (sl_bytes){payload, sizeof payload});
}

static void release_command(void *context)
{
    struct sl__channel_run *run = context;

    kill_command(run, SL_FOREVER, NULL);
    sl__list_remove(&run->channel->runs, &run->link);
    sl__output_queue_free(&run->output);
    free(run);
}

static sl_status send_tree(struct sl__channel_run *run, const struct sl__file_request *request,
                           sl_deadline deadline, sl_error *err)
{
    sl_bytes piece;
    sl_status rc;

    do {
        rc = request->produce(&piece, request->context, err);
        if (rc != SL_OK)
            return rc;
        rc = feed_command(run, piece, deadline, err);
    } while (rc == SL_OK && piece.size > 0);
    return rc == SL_ECLOSED ? SL_OK : rc; /* its ending says why it stopped reading */
}

static sl_status judge_file_action(const struct sl__command_event *end, const char *user,
                                   const char *entry, sl_error *err)
{
    if (end->ending == SL_ENDED_EXITED && end->number == 0)
        return SL_OK;
    if (end->ending == SL_ENDED_OUT_OF_MEMORY)
        return sl_fail(err, SL_EFILE_NO_SPACE, "the sandbox is out of memory");
    if (end->obstacle == SL_OBSTACLE_USER)
        return sl_fail(err, SL_EFILE_DENIED, "could not become %s%s",
                       user ? "user " : "the sandbox's user", user ? user : "");
    if (end->ending != SL_ENDED_EXITED && end->ending != SL_ENDED_NOT_STARTED)
        return sl_fail(err, SL_EFILE, "the process that did it was killed in the sandbox");
    if (end->number == EINVAL)
        return sl_fail(err, SL_EFILE, "it is not a regular file or a folder");

    char text[128];
    return sl_fail(err, sl__file_status(end->number), "%s%s%s", entry, *entry ? ": " : "",
                   strerror_r(end->number, text, sizeof text));
}

static sl_status finish_file_action(struct sl__channel_run *run,
                                    const struct sl__file_request *request, sl_deadline deadline,
                                    sl_error *err)
{
    struct sl__command_event event = {0};
    char entry[256] = "";
    sl_status rc;

    while ((rc = next_event(&event, run, deadline, err)) == SL_OK && event.output) {
        if (event.output == SL_STDERR)
            snprintf(entry, sizeof entry, "%.*s", (int)event.bytes.size, event.bytes.data);
        else if (request->consume && (rc = request->consume(request->context, event.bytes, err)))
            break;
    }
    return rc == SL_OK ? judge_file_action(&event, request->user, entry, err) : rc;
}

static sl_status run_file_action(struct sl__channel *channel, enum sl__command_field action,
                                 const struct sl__file_request *request, sl_deadline deadline,
                                 sl_error *err)
{
    const char *argv[] = {request->path, NULL};
    struct sl__command command = {argv, .user = request->user, .has_stdin = request->produce};
    struct sl__buffer fields = {0};
    struct sl__channel_run *run;

    sl__field_number(&fields, (char)action, request->depth);
    sl_status rc = begin(&run, channel, &command, fields, err);
    if (!run)
        return rc;
    if (request->produce)
        rc = send_tree(run, request, deadline, err);
    if (rc == SL_OK)
        rc = finish_file_action(run, request, deadline, err);
    release_command(run);
    return rc;
}

static sl_status put_tree(void *self, const struct sl__file_request *request, sl_deadline deadline,
                          sl_error *err)
{
    return run_file_action(self, SL__COMMAND_PUT, request, deadline, err);
}

static sl_status get_tree(void *self, const struct sl__file_request *request, sl_deadline deadline,
                          sl_error *err)
{
    return run_file_action(self, SL__COMMAND_GET, request, deadline, err);
}

static sl_status remove_tree(void *self, const struct sl__file_request *request,
                             sl_deadline deadline, sl_error *err)
{
    return run_file_action(self, SL__COMMAND_REMOVE, request, deadline, err);
}

sl_status sl__channel_chore(struct sl__channel *channel, enum sl__command_field chore,
                            const char *text, sl_deadline deadline, sl_error *err)
{
    const struct sl__command command = {(const char *const[]){NULL}};
    struct sl__command_event end = {0};
    struct sl__buffer fields = {0};
    struct sl__channel_run *run;

    sl__field(&fields, (char)chore, text);
    sl_status rc = begin(&run, channel, &command, fields, err);
    if (!run)
        return rc;
    rc = next_event(&end, run, deadline, err);
    release_command(run);
    if (rc == SL_OK && (end.ending != SL_ENDED_EXITED || end.number != 0))
        return sl__fail_errno(err, SL_EGUEST, end.number ? end.number : EPROTO, "the guest failed");
    return rc;
}

static sl_status kill_all(void *self, sl_deadline deadline, sl_error *err)
{
    return sl__channel_chore(self, SL__COMMAND_KILL_ALL, "", deadline, err);
}

const struct sl__box_ops sl__channel_ops = {
    .start = start_command,
    .next = next_event,
    .rest = rest_until_event,
    .feed = feed_command,
    .kill = kill_command,
    .release = release_command,
    .put = put_tree,
    .get = get_tree,
    .remove = remove_tree,
    .resize = resize_terminal,
    .kill_all = kill_all,
};
