#include "sweep/record.h"

#include "formats/utf8.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_STEM = 120
};

static bool is_safe(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/* The id is percent-encoded. One that is too long is cut, and told apart by its task's index. */
static void name_log(struct sl__log *log, const struct sl__result *result, const char *stream)
{
    const char *id = result->task->id->text.data;
    char stem[LONGEST_STEM + 32];
    size_t size = 0;

    for (; *id && size < LONGEST_STEM; id++) {
        if (is_safe(*id) || (size > 0 && *id == '-'))
            stem[size++] = *id;
        else
            size += (size_t)snprintf(stem + size, sizeof "%FF", "%%%02X", (uint8_t)*id);
    }
    stem[size] = '\0';
    if (*id)
        snprintf(stem + size, sizeof stem - size, "~%zu", result->task->index);
    snprintf(log->name, sizeof log->name, "logs/%s.%" PRIu64 ".%" PRIu64 ".%s", stem,
             result->sample, result->repeat, stream);
}

static void join(struct sl__buffer *out, sl_bytes head, uint64_t cut, const char *log,
                 sl_bytes tail)
{
    sl__buffer_append(out, head.data, head.size);
    if (cut > 0)
        sl__buffer_printf(out, "\n[... %" PRIu64 " bytes cut%s%s ...]\n", cut, *log ? "; see " : "",
                          log);
    sl__buffer_append(out, tail.data, tail.size);
}

static void put_stream(struct sl__json_writer *json, struct sl__log *log,
                       const struct sl__result *result, const char *stream,
                       const sl_capture *capture)
{
    sl_bytes all = {capture->data, capture->size};
    bool fits = all.size <= SL_MOST_JOURNAL_OUTPUT && capture->dropped == 0;
    sl_bytes head = {all.data, capture->dropped > 0 ? capture->cut_at : all.size};
    sl_bytes tail = sl__bytes_after(all, head.size);

    if (!fits || sl__utf8_span(all) < all.size) {
        name_log(log, result, stream);
        join(&log->contents, head, capture->dropped, "", tail);
    }
    if (fits) {
        sl__json_bytes(json, stream, all);
        return;
    }

    struct sl__buffer excerpt = {0};
    head = sl__utf8_head(head, SL_MOST_JOURNAL_OUTPUT / 2);
    tail = sl__utf8_tail(capture->dropped > 0 ? tail : all, SL_MOST_JOURNAL_OUTPUT / 2);
    join(&excerpt, head, capture->dropped + all.size - head.size - tail.size, log->name, tail);
    sl__json_bytes(json, stream, sl__buffer_bytes(&excerpt));
    if (excerpt.status != SL_OK)
        json->out->status = excerpt.status;
    sl__buffer_free(&excerpt);
}

static void put_if(struct sl__json_writer *json, const char *key, bool known, int number)
{
    if (known)
        sl__json_int(json, key, number);
    else
        sl__json_null(json, key);
}

static void put_error(struct sl__json_writer *json, const struct sl__result *result)
{
    if (result->verdict != SL_VERDICT_ERROR) {
        sl__json_null(json, "error");
        return;
    }
    sl__json_begin_object(json, "error");
    sl__json_string(json, "code", sl_status_describe(result->error.status)->code);
    sl__json_string(json, "message", result->error.message);
    sl__json_end_object(json);
}

sl_status sl__record_make(struct sl__record *out, const struct sl__result *result, sl_error *err)
{
    static const sl_exec_result none = {.exit_code = -1, .out.data = "", .err.data = ""};
    const sl_exec_result *command = result->command ? result->command : &none;
    struct sl__json_writer json = {.out = &out->line};

    *out = (struct sl__record){0};
    sl__json_begin_object(&json, NULL);
    sl__json_value(&json, "task", result->task->id);
    sl__json_uint(&json, "sample", result->sample);
    sl__json_uint(&json, "repeat", result->repeat);
    sl__json_null(&json, "variant");
    sl__json_string(&json, "verdict", sl_verdict_name(result->verdict));
    sl__json_string(&json, "reason", result->reason);
    put_if(&json, "reward", result->verdict != SL_VERDICT_ERROR,
           result->verdict == SL_VERDICT_PASSED);
    put_if(&json, "exit_code", command->exit_code >= 0, command->exit_code);
    put_if(&json, "signal", command->signal > 0, command->signal);
    put_stream(&json, &out->logs[0], result, "stdout", &command->out);
    put_stream(&json, &out->logs[1], result, "stderr", &command->err);
    put_error(&json, result);
    sl__json_uint(&json, "tries", 1);
    sl__json_phases(&json, "ms", result->phase_us);
    sl__json_end_object(&json);
    if (sl__buffer_puts(&out->line, "\n") || out->logs[0].contents.status ||
        out->logs[1].contents.status)
        return sl__no_memory(err);
    return SL_OK;
}

void sl__record_free(struct sl__record *record)
{
    sl__buffer_free(&record->line);
    for (size_t i = 0; i < SL_COUNT(record->logs); i++)
        sl__buffer_free(&record->logs[i].contents);
}
