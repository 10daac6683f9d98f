#include "providers/text_tether.h"

#include "guest/text_line.h"
#include "net/fault.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_ARGS = 8,
    MISSED_HEARTBEATS = 3,
};

/* The cloud stores all that a program prints, so each run of `attach` prints only so much. */
#define LARGEST_LOG (16 * SL_MIB)

static sl_status passing(sl_error *err, sl_status status)
{
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, status);
}

/* Each upload has a path of its own, since a program that is running cannot be written to. */
static sl_status attach(void *context, const char *const *args, sl_error *err)
{
    struct sl__text_tether *text = context;
    char path[96];
    char heartbeat[24];
    const char *argv[MOST_ARGS + 3] = {path, "attach-text"};
    size_t count = 2;

    text->uploads += !text->has_guest;
    snprintf(path, sizeof path, SL__GUEST_PATH "%s-%u", text->tether.name, text->uploads);
    snprintf(heartbeat, sizeof heartbeat, "%" PRIu64, text->heartbeat_ms);
    for (; count <= MOST_ARGS && args[count - 1]; count++)
        argv[count] = args[count - 1];
    argv[count] = heartbeat;

    bool had_guest = text->has_guest;
    sl_status rc = had_guest ? SL_OK : text->ops->upload(text->context, path, err);

    text->has_guest = rc == SL_OK;
    if (rc == SL_OK)
        rc = text->ops->start(text->context, argv, err);
    if (rc != SL_EPROVIDER || err->fault != SL_FAULT_PERMANENT || !had_guest)
        return rc;
    text->has_guest = false; /* a cloud may refuse to start a program that a command has removed */
    return passing(err, rc);
}

/* One that never spoke could not run, or a command has emptied /tmp since it last did. */
static sl_status explain_end(struct sl__text_tether *text, sl_error *err)
{
    const char *words = text->connection.last_words.text;

    sl_fail(err, SL_EGUEST, "the guest's connection ended%s%s", *words ? ": " : "", words);
    if (text->connection.next_line > 0 || !*words)
        return passing(err, SL_EGUEST);
    text->has_guest = false;
    /* Once proves nothing: a cut may have come just after a warning, such as sudo's. */
    if (text->tether.tape.received > 0 || text->uploads == 1)
        return passing(err, SL_EGUEST);
    sl__error_suggest(err, "The image needs a /tmp that allows programs, and the same architecture "
                           "as this machine.");
    return SL_EGUEST;
}

static sl_status take_line(sl_bytes *out, struct sl__text_connection *connection, sl_bytes line,
                           sl_error *err)
{
    /* A log may mark each line's stream with control characters. */
    while (line.size > 0 && (unsigned char)line.data[0] < ' ')
        line = sl__bytes_after(line, 1);
    if (line.size == 0)
        return SL_OK;
    if (line.data[0] != SL__TEXT_LINE_MARK) {
        connection->last_words = sl__cloud_words(line);
        return SL_OK;
    }

    char *room = sl__buffer_reserve(&connection->payload, line.size);
    if (!room)
        return sl__no_memory(err);
    if (!sl__text_line_read(out, room, line, connection->next_line++))
        return passing(err, sl_fail(err, SL_EPROTOCOL, "the guest's output came damaged"));
    connection->logged += line.size;
    return SL_OK;
}

/* Up to the next line of the guest's, which is empty if it is a heartbeat. */
static sl_status read_line(sl_bytes *out, struct sl__text_tether *text, sl_error *err)
{
    struct sl__text_connection *connection = &text->connection;
    uint32_t awaited = connection->next_line;
    sl_deadline deadline = sl_after_ms((awaited ? MISSED_HEARTBEATS : 1) * text->heartbeat_ms);
    sl_status rc = SL_OK;

    while (rc == SL_OK && connection->next_line == awaited) {
        sl_bytes line;

        rc = passing(err, sl__explain(err, sl__json_lines_next(&line, &connection->lines,
                                                               &connection->unread)));
        if (rc == SL_OK && line.size > 0)
            rc = take_line(out, connection, line, err);
        else if (rc == SL_OK && sl_now() > deadline)
            rc = passing(err, sl_fail(err, SL_ETIMEDOUT, "the guest has fallen silent"));
        else if (rc == SL_OK)
            rc = text->ops->read(&connection->unread, text->context, deadline, err);
    }
    return rc == SL_ECLOSED ? explain_end(text, err) : rc;
}

static sl_status read_output(sl_bytes *out, void *context, sl_error *err)
{
    struct sl__text_tether *text = context;
    sl_status rc = SL_OK;

    *out = sl__text("");
    sl__buffer_free(&text->connection.payload);
    while (rc == SL_OK && out->size == 0 && text->connection.logged < LARGEST_LOG)
        rc = read_line(out, text, err);
    return rc;
}

static sl_status send_record(void *context, sl_bytes bytes, sl_error *err)
{
    struct sl__text_tether *text = context;
    uint64_t connections = text->connections;
    struct sl__buffer line = {0};
    char *room = sl__buffer_reserve(&line, SL__TEXT_LINE_SIZE(bytes.size));

    if (!room)
        return sl__no_memory(err);
    sl__text_line_write(room, bytes, 0);
    sl__buffer_commit(&line, SL__TEXT_LINE_SIZE(bytes.size));

    sl_status rc = text->ops->send(text->context, sl__buffer_bytes(&line), err);
    sl__buffer_free(&line);
    /* No cloud promises a status for a program that has ended. The next connection finds out. */
    if (rc == SL_EPROVIDER_RESOURCE || (rc == SL_EPROVIDER && err->fault == SL_FAULT_PERMANENT))
        rc = sl__unsent(err, SL_ECLOSED);
    /* The next connection repeats it, and a change of logs must not count as an outage. */
    return rc == SL_ECLOSED && connections != text->connections ? SL_OK : rc;
}

static void cut(void *context)
{
    const struct sl__text_tether *text = context;

    text->ops->cut(text->context);
}

static void detach(void *context)
{
    struct sl__text_tether *text = context;

    text->ops->stop(text->context);
    text->connections++;
    sl__json_lines_free(&text->connection.lines);
    sl__buffer_free(&text->connection.payload);
    text->connection = (struct sl__text_connection){.unread = sl__text("")};
}

static bool is_disk_full(void *context)
{
    const struct sl__text_tether *text = context;

    return text->ops->is_disk_full && text->ops->is_disk_full(text->context);
}

void sl__text_tether_init(struct sl__text_tether *text, const struct sl__text_ops *ops,
                          void *context, uint64_t heartbeat_ms)
{
    static const struct sl__tether_ops carrier = {attach, read_output, send_record,
                                                  cut,    detach,      is_disk_full};

    *text = (struct sl__text_tether){
        .tether = {&carrier, text},
        .ops = ops,
        .context = context,
        .heartbeat_ms = heartbeat_ms,
        .connection.unread = sl__text(""),
    };
}
