#include "cli/console.h"

#include "feedback/escape.h"
#include "runtime/error.h"

#include <sandloop/runtime.h>

#include <unistd.h>

enum {
    PATIENCE_MS = 1000, /* with a stalled reader, for what must not hold the command up */
    MOST_PATIENCE = 30, /* times that, if it is the machine that is slow and not the reader */
    JSON_FORMAT = 1,
};

sl_status sl__console_open(struct sl__console *console, enum sl__profile_kind kind, bool json,
                           sl_error *err)
{
    *console = (struct sl__console){
        .kind = kind,
        .json = json,
        .colour = kind == SL_PROFILE_HUMAN && sl__colour_wanted(STDOUT_FILENO),
    };
    sl_status rc = sl__port_open_writer(&console->out, STDOUT_FILENO, err);
    if (rc == SL_OK)
        rc = sl__port_open_writer(&console->err, STDERR_FILENO, err);
    if (rc != SL_OK)
        return rc;

    struct sl__profile_opts opts = {.kind = kind, .port = console->err, .fd = STDERR_FILENO};
    return sl__profile_open(&console->profile, &opts, err);
}

static sl_status flush_briefly(struct sl__port *port)
{
    unsigned waits = 0;
    sl_status rc;

    sl_shield_enter();
    do
        rc = sl__port_flush(port, sl_after_ms(PATIENCE_MS));
    while (rc == SL_ETIMEDOUT && ++waits < MOST_PATIENCE && sl__port_has_room(port));
    sl_shield_leave();
    return rc;
}

void sl__console_end_progress(struct sl__console *console)
{
    sl__profile_close(console->profile);
    console->profile = NULL;
}

void sl__console_close(struct sl__console *console)
{
    sl__console_end_progress(console);
    if (console->err)
        flush_briefly(console->err);
    sl__port_close(console->out);
    sl__port_close(console->err);
    sl__buffer_free(&console->text);
}

struct sl__json_writer sl__console_json(struct sl__console *console)
{
    return (struct sl__json_writer){.out = &console->text, .pretty = true};
}

void sl__console_begin_object(struct sl__json_writer *json)
{
    sl__json_begin_object(json, NULL);
    sl__json_uint(json, "format", JSON_FORMAT);
}

static sl_status queue_text(struct sl__console *console, struct sl__port *port)
{
    struct sl__buffer *text = &console->text;

    if (text->size > 0 && text->data[text->size - 1] != '\n')
        sl__buffer_puts(text, "\n");

    sl_status rc = text->status;
    sl_shield_enter();
    if (rc == SL_OK)
        rc = sl__port_write(port, sl__buffer_bytes(text), sl_after_ms(PATIENCE_MS));
    sl_shield_leave();
    sl__buffer_truncate(text, 0);
    return rc;
}

static sl_status explain_write(sl_status rc, sl_error *err)
{
    if (rc == SL_OK || rc == SL_ECANCELED)
        return sl__explain(err, rc);
    return sl_fail(err, rc, "write to stdout: %s", sl_status_describe(rc)->meaning);
}

sl_status sl__console_stream(struct sl__console *console, sl_bytes line, sl_error *err)
{
    sl_status rc = sl__port_write(console->out, line, SL_FOREVER);

    if (rc == SL_ECANCELED) { /* so it goes only if there is room for it now */
        sl_shield_enter();
        sl__port_write(console->out, line, 0);
        sl_shield_leave();
    }
    return explain_write(rc, err);
}

sl_status sl__console_print(struct sl__console *console, sl_error *err)
{
    /* The two often share a screen, where progress must not land in the middle of results. */
    if (console->profile)
        sl__profile_clear(console->profile);
    flush_briefly(console->err);

    sl_status rc = queue_text(console, console->out);
    if (rc == SL_OK)
        rc = sl__port_flush(console->out, SL_FOREVER);
    if (rc == SL_ECANCELED)
        flush_briefly(console->out);
    return explain_write(rc, err);
}

void sl__console_complain(struct sl__console *console)
{
    queue_text(console, console->err);
}

void sl__error_lines(struct sl__buffer *out, const sl_error *error)
{
    const sl_status_info *info = sl_status_describe(error->status);

    sl__buffer_printf(out, "error %s: ", info->code);
    sl__escape(out, error->message);
    sl__buffer_puts(out, "\n  help: ");
    sl__escape(out, error->suggestion);
    sl__buffer_printf(out, "\n  docs: %s\n", info->docs);
}

void sl__error_json(struct sl__json_writer *json, const char *key, const sl_error *error)
{
    const sl_status_info *info = sl_status_describe(error->status);

    sl__json_begin_object(json, key);
    sl__json_string(json, "code", info->code);
    sl__json_string(json, "message", error->message);
    sl__json_string(json, "suggestion", error->suggestion);
    sl__json_string(json, "docs", info->docs);
    sl__json_end_object(json);
}
