#include "providers/channel_state.h"

#include "runtime/error.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* The guest also ends when its stream does, so this matters only if the host freezes. */
    LEASE_MS = 60 * 60 * 1000,
    RENEWAL_MS = 5 * 60 * 1000,
    STALL_MS = 1500, /* far more than a round trip */
    MOST_UNACKNOWLEDGED = SL__WINDOW + 2 * SL__LAST_OUTPUT,
};

#define LONGEST_TTL_MS ((uint64_t)1 << 40)

void sl__field(struct sl__buffer *fields, char tag, const char *text)
{
    sl__buffer_append(fields, &tag, 1);
    sl__buffer_append(fields, text, strlen(text) + 1);
}

void sl__field_number(struct sl__buffer *fields, char tag, uint64_t number)
{
    sl__buffer_printf(fields, "%c%" PRIu64 "%c", tag, number, '\0');
}

void sl__append_frame(struct sl__buffer *out, enum sl__message type, uint32_t id, sl_bytes payload)
{
    char header[SL__FRAME_HEADER];

    sl__frame_header(header, (uint8_t)type, id, payload.size);
    sl__buffer_append(out, header, sizeof header);
    sl__buffer_append(out, payload.data, payload.size);
}

static void wake_runs(struct sl__channel *channel)
{
    SL_LIST_EACH (link, &channel->runs)
        sl__wake_all(&SL_CONTAINER(link, struct sl__channel_run, link)->changed);
    sl__tunnels_wake(channel->tunnels);
}

static void break_down(struct sl__channel *channel, const sl_error *cause)
{
    if (channel->failure.status != SL_OK)
        return;
    sl__failure_keep(&channel->failure, cause);
    sl__wake_all(&channel->settled);
    wake_runs(channel);
}

/* Where each write is a call, a command's stdin should go with its start. It takes the tasks that
 * feed it a turn or two to get going. */
static void let_frames_gather(void)
{
    sl_yield();
    sl_yield();
}

static bool write_has_stalled(const struct sl__channel *channel)
{
    return channel->writing_since && sl_now() - channel->writing_since >= STALL_MS;
}

uint64_t sl__channel_troubles(const struct sl__channel *channel)
{
    const uint64_t *outages = channel->transport.outages;

    return outages ? *outages + channel->slow_writes : 0;
}

static sl_status write_batch(struct sl__channel *channel, sl_bytes batch, sl_error *err)
{
    channel->batches++;
    channel->writing_since = sl_now();

    sl_status rc = channel->transport.write(channel->transport.context, batch, err);
    channel->slow_writes += write_has_stalled(channel);
    channel->writing_since = 0;
    return rc;
}

/* For a command that has just ended. A stall need not have failed yet, and one on the way back
 * shows only in how late the ending is. */
static bool met_trouble(const struct sl__channel_run *run)
{
    const struct sl__channel *channel = run->channel;

    return channel->transport.outages &&
           (sl__channel_troubles(channel) != run->troubles || write_has_stalled(channel) ||
            sl_now() - run->began >= run->duration_us / 1000 + STALL_MS);
}

/* A failed write is left to the reader to explain: the guest may have said why it went. */
static sl_status write_frames(void *context, sl_error *err)
{
    struct sl__channel *channel = context;
    struct sl__buffer batch = {0};
    sl_deadline renewal = sl_after_ms(RENEWAL_MS);
    sl_status rc = SL_OK;

    while (rc != SL_ECANCELED && channel->failure.status == SL_OK) {
        if (channel->renews && sl_now() >= renewal) {
            sl__channel_send(channel, SL__RENEW, 0, (sl_bytes){0});
            renewal = sl_after_ms(RENEWAL_MS);
        }
        if (channel->outbox.size == 0 && !channel->renews) {
            channel->has_writer = false;
            break;
        }
        if (channel->outbox.size == 0) {
            rc = sl__wait(&channel->has_mail, renewal);
            continue;
        }
        if (channel->transport.outages)
            let_frames_gather();
        struct sl__buffer spent = batch;
        batch = channel->outbox;
        channel->outbox = spent;
        if (batch.size >= SL__FULL_OUTBOX)
            wake_runs(channel);
        if (write_batch(channel, sl__buffer_bytes(&batch), err) != SL_OK)
            break;
        sl__buffer_truncate(&batch, 0);
    }
    sl__buffer_free(&batch);
    return SL_OK;
}

void sl__channel_send(struct sl__channel *channel, enum sl__message type, uint32_t id,
                      sl_bytes payload)
{
    size_t sent = 0;

    if (channel->failure.status != SL_OK)
        return;
    do {
        size_t size = SL_MIN(payload.size - sent, (size_t)SL__FRAME_PAYLOAD);

        sl__append_frame(&channel->outbox, type, id,
                         (sl_bytes){size ? payload.data + sent : "", size});
        sent += size;
    } while (sent < payload.size);

    if (!channel->has_writer)
        channel->has_writer = sl_scope_spawn(channel->scope, write_frames, channel, NULL) == SL_OK;
    if (channel->outbox.status != SL_OK || !channel->has_writer) {
        sl_error cause;

        sl__no_memory(&cause);
        break_down(channel, &cause);
    }
    sl__wake_one(&channel->has_mail);
}

static sl_status nonsense(sl_error *err, const struct sl__frame *frame)
{
    return sl_fail(err, SL_EGUEST, "the guest sent a frame that makes no sense (type %u)",
                   frame->type);
}

static sl_status read_refusal(const struct sl__frame *frame, sl_error *err)
{
    if (frame->payload.size < SL__REFUSED_HEAD)
        return nonsense(err, frame);

    uint64_t why = sl__load_le(frame->payload.data, 1);
    int errnum = (int)sl__load_le(frame->payload.data + 1, 4);
    sl_bytes action = sl__bytes_after(frame->payload, SL__REFUSED_HEAD);
    sl_status status = SL_ECREATE;

    if (why == SL__REFUSED_NAMESPACES)
        status = SL_ENO_NAMESPACES;
    else if (why == SL__REFUSED_OPTION)
        status = SL_EPROVIDER_CONFIG;
    if (errnum == 0)
        return sl_fail(err, status, "%.*s", (int)action.size, action.data);
    return sl__fail_errno(err, status, errnum, "%.*s", (int)action.size, action.data);
}

static sl_status receive_for_run(struct sl__channel_run *run, const struct sl__frame *frame,
                                 sl_error *err)
{
    sl_bytes payload = frame->payload;
    bool is_output = frame->type == SL__STDOUT || frame->type == SL__STDERR;

    if (is_output && payload.size > 0 && run->unacknowledged <= MOST_UNACKNOWLEDGED) {
        run->unacknowledged += payload.size;
        run->produced += payload.size;
        if (sl__output_queue_push(&run->output, frame->type == SL__STDOUT ? SL_STDOUT : SL_STDERR,
                                  payload) != SL_OK)
            return sl__no_memory(err);
    } else if (frame->type == SL__ACKNOWLEDGE && payload.size == 4 &&
               sl__load_le(payload.data, 4) <= SL__WINDOW - run->stdin_window) {
        run->stdin_window += sl__load_le(payload.data, 4);
    } else if (frame->type == SL__ENDED && payload.size == SL__ENDED_SIZE &&
               payload.data[0] >= SL__GUEST_EXITED && payload.data[0] <= SL__GUEST_NO_RESOURCES) {
        run->ended = true;
        run->ending = (enum sl__guest_ending)payload.data[0];
        run->number = (int)(sl__load_le(payload.data + 1, 4) & 0xFFFF);
        run->was_warm = sl__load_le(payload.data + 1, 4) & SL__ENDED_WARM;
        run->duration_us = sl__load_le(payload.data + 5, 8);
        run->cpu_wait_us = SL_MIN(sl__load_le(payload.data + 13, 8), run->duration_us);
        run->met_trouble = met_trouble(run);
    } else {
        return nonsense(err, frame);
    }
    sl__wake_all(&run->changed);
    return SL_OK;
}

static sl_status receive(struct sl__channel *channel, const struct sl__frame *frame, sl_error *err)
{
    if (frame->type == SL__EXPIRED) {
        sl_fail(err, SL_ELOST, "the sandbox's time to live ended");
        if (!channel->ready) /* its setup was held up on the way */
            sl__error_classify(err, SL_FAULT_AMBIGUOUS);
        return SL_ELOST;
    }
    if (!channel->ready) {
        if (frame->type != SL__READY)
            return frame->type == SL__REFUSED ? read_refusal(frame, err) : nonsense(err, frame);
        channel->ready = true;
        sl__wake_all(&channel->settled);
        return SL_OK;
    }
    if (sl__is_about_tunnel(frame->type))
        return sl__tunnels_receive(channel->tunnels, frame) ? SL_OK : nonsense(err, frame);

    SL_LIST_EACH (link, &channel->runs) {
        struct sl__channel_run *run = SL_CONTAINER(link, struct sl__channel_run, link);

        if (run->id == frame->id)
            return run->ended ? nonsense(err, frame) : receive_for_run(run, frame, err);
    }
    bool was_released = frame->id > 0 && frame->id <= channel->last_id;
    return was_released ? SL_OK : nonsense(err, frame);
}

static sl_status receive_all(struct sl__channel *channel, sl_bytes input, sl_error *err)
{
    sl_status rc = SL_OK;

    if (!channel->parser) {
        channel->parser = malloc(sizeof *channel->parser);
        if (!channel->parser)
            return sl__no_memory(err);
        channel->parser->held = 0;
    }
    while (rc == SL_OK) {
        struct sl__frame frame;
        enum sl__parsed parsed = sl__frame_parse(&frame, channel->parser, &input);

        if (parsed == SL__PARSED_MORE)
            break;
        rc = parsed == SL__PARSED_ONE ? receive(channel, &frame, err)
                                      : sl_fail(err, SL_EGUEST, "the guest sent too large a frame");
    }
    if (channel->parser->held == 0) {
        free(channel->parser);
        channel->parser = NULL;
    }
    return rc;
}

static void end_runs_for_memory(struct sl__channel *channel)
{
    SL_LIST_EACH (link, &channel->runs) {
        struct sl__channel_run *run = SL_CONTAINER(link, struct sl__channel_run, link);

        if (!run->ended)
            run->ending = SL__GUEST_OUT_OF_MEMORY;
        run->ended = true;
    }
}

/* `err` has the transport's failure, if there was one. */
static void explain_end(struct sl__channel *channel, sl_status rc, sl_error *err)
{
    if (rc == SL_ECRASHED && channel->ran_code) {
        end_runs_for_memory(channel);
        return;
    }
    if (rc == SL_EFILE_NO_SPACE && channel->ran_code) {
        sl__error_recode(err, SL_ECRASHED);
        return;
    }
    if (rc == SL_OK)
        sl_fail(err, SL_ELOST, "the stream to the sandbox ended");
    else
        sl_fail(err, SL_ELOST, "the stream to the sandbox broke: %s", err->message);

    if (!channel->ready)
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    else if (channel->ran_code && rc != SL_ECANCELED &&
             channel->transport.guest_died(channel->transport.context))
        sl_fail(err, SL_ECRASHED, "the sandbox's first process died");
}

static sl_status read_frames(void *context, sl_error *err)
{
    struct sl__channel *channel = context;
    sl_bytes input;

    for (;;) {
        sl_status rc = channel->transport.read(&input, channel->transport.context, err);

        if (rc != SL_OK || input.size == 0) {
            explain_end(channel, rc, err);
            break;
        }
        if (receive_all(channel, input, err) != SL_OK)
            break;
    }
    break_down(channel, err);
    return SL_OK;
}

static sl_status send_setup(struct sl__channel *channel, sl_bytes setup, uint64_t ttl_ms,
                            sl_error *err)
{
    struct sl__buffer fields = {.limit = SL__FRAME_PAYLOAD};

    channel->renews = ttl_ms == 0;
    sl__buffer_append(&fields, setup.data, setup.size);
    sl__field_number(&fields, SL__SETUP_TTL_MS, ttl_ms ? SL_MIN(ttl_ms, LONGEST_TTL_MS) : LEASE_MS);

    sl_status rc = sl__explain(err, fields.status);
    if (rc == SL_OK)
        sl__channel_send(channel, SL__SETUP, 0, sl__buffer_bytes(&fields));
    sl__buffer_free(&fields);
    return rc;
}

sl_status sl__channel_open(struct sl__channel **out, struct sl__transport transport, sl_bytes setup,
                           uint64_t ttl_ms, sl_deadline deadline, sl_error *err)
{
    struct sl__channel *channel = calloc(1, sizeof *channel);

    *out = channel;
    if (!channel)
        return sl__no_memory(err);
    channel->transport = transport;

    sl_status rc = sl__scope_open_detached(&channel->scope, err);
    if (rc == SL_OK)
        rc = send_setup(channel, setup, ttl_ms, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(channel->scope, read_frames, channel, err);
    if (rc != SL_OK)
        return rc;

    while (rc == SL_OK && !channel->ready && channel->failure.status == SL_OK)
        rc = sl__wait(&channel->settled, deadline);
    if (rc == SL_ETIMEDOUT) {
        sl_fail(err, rc, "the guest did not answer in time");
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
        return rc;
    }
    return rc == SL_OK && !channel->ready ? sl__failure_tell(err, &channel->failure)
                                          : sl__explain(err, rc);
}

void sl__channel_close(struct sl__channel *channel)
{
    if (!channel)
        return;
    if (channel->scope)
        sl_scope_cancel(channel->scope);
    sl_scope_close(channel->scope, NULL);
    sl__tunnels_free(channel->tunnels);
    sl__buffer_free(&channel->outbox);
    free(channel->parser);
    sl__failure_free(&channel->failure);
    free(channel);
}
