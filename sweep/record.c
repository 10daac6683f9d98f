#include "sweep/record.h"

#include "agent/events.h"
#include "formats/utf8.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

struct making {
    struct sl__json_writer json;
    const struct sl__result *result;
    struct sl__log *log; /* the next that is free */
    bool has_folder;
};

static void join(struct sl__buffer *out, sl_bytes head, uint64_t cut, const char *log,
                 sl_bytes tail)
{
    sl__buffer_append(out, head.data, head.size);
    if (cut > 0)
        sl__buffer_printf(out, "\n[... %" PRIu64 " bytes cut%s%s ...]\n", cut, *log ? "; see " : "",
                          log);
    sl__buffer_append(out, tail.data, tail.size);
}

static void put_stream(struct making *making, const char *prefix, const char *stream,
                       const sl_capture *capture)
{
    struct sl__json_writer *json = &making->json;
    struct sl__log *log = making->log++;
    sl_bytes all = {capture->data, capture->size};
    bool fits = all.size <= SL_MOST_JOURNAL_OUTPUT && capture->dropped == 0;
    sl_bytes head = {all.data, capture->dropped > 0 ? capture->cut_at : all.size};
    sl_bytes tail = sl__bytes_after(all, head.size);

    if (making->has_folder && (!fits || sl__utf8_span(all) < all.size)) {
        snprintf(log->name, sizeof log->name, "logs/%s.%s%s", sl__result_stem(making->result).text,
                 prefix, stream);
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

static void put_if(struct sl__json_writer *json, const char *key, bool known, int64_t number)
{
    if (known)
        sl__json_int(json, key, number);
    else
        sl__json_null(json, key);
}

static void put_value(struct sl__json_writer *json, const char *key, const struct sl__value *value)
{
    if (value)
        sl__json_value(json, key, value);
    else
        sl__json_null(json, key);
}

static void put_command(struct making *making, const char *prefix, const sl_exec_result *command)
{
    put_if(&making->json, "exit_code", command->exit_code >= 0, command->exit_code);
    put_if(&making->json, "signal", command->signal > 0, command->signal);
    put_stream(making, prefix, "stdout", &command->out);
    put_stream(making, prefix, "stderr", &command->err);
}

static void put_graded(struct making *making, const sl_exec_result *command)
{
    sl__json_begin_object(&making->json, "run");
    sl__json_string(&making->json, "ending", sl_ending_name(command->ending));
    put_command(making, "run.", command);
    sl__json_end_object(&making->json);
}

static void put_cases(struct sl__json_writer *json, const struct sl__case_count *cases)
{
    sl__json_begin_object(json, "cases");
    sl__json_uint(json, "passed", cases->passed);
    sl__json_uint(json, "total", cases->total);
    put_if(json, "first_failed", cases->first_failed < cases->total, (int64_t)cases->first_failed);
    sl__json_end_object(json);
}

static void put_agent(struct sl__json_writer *json, const struct sl__agent_record *agent)
{
    sl__json_begin_object(json, "agent");
    sl__json_uint(json, "iterations", agent->iterations);
    sl__json_bool(json, "completed", agent->completed);
    sl__json_tokens(json, &agent->tokens);
    sl__json_string(json, "diff", agent->diff_path);
    sl__json_end_object(json);
}

static void put_verdict(struct sl__json_writer *json, const struct sl__result *result)
{
    sl_verdict verdict = result->mark.verdict;
    bool passed = verdict == SL_VERDICT_PASSED;

    sl__json_string(json, "verdict", sl_verdict_name(verdict));
    sl__json_string(json, "reason", result->reason);
    sl__json_string(json, "phase", sl__phase_name(result->phase));
    sl__json_string(json, "message", passed ? NULL : result->message);
    if (verdict == SL_VERDICT_ERROR)
        sl__json_null(json, "reward");
    else
        sl__json_double(json, "reward", result->mark.reward);
    sl__json_bool(json, "starved", result->mark.starved);
}

static void put_error(struct sl__json_writer *json, const struct sl__result *result)
{
    if (result->mark.verdict != SL_VERDICT_ERROR) {
        sl__json_null(json, "error");
        return;
    }
    sl__json_begin_object(json, "error");
    sl__json_string(json, "code", sl_status_describe(result->error.status)->code);
    sl__json_string(json, "message", result->error.message);
    sl__json_end_object(json);
}

static void put_now(struct sl__json_writer *json, const char *key)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    sl__json_thousandths(json, key, (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000);
}

/* What only some jobs have is left out of the others' lines. */
static void put_particulars(struct making *making)
{
    const struct sl__result *result = making->result;

    if (result->cases.total > 0)
        put_cases(&making->json, &result->cases);
    if (result->agent.iterations > 0)
        put_agent(&making->json, &result->agent);
    if (result->graded)
        put_graded(making, result->graded);
    if (result->files)
        sl__json_string(&making->json, "files", result->files);
    if (result->kept)
        sl__json_string(&making->json, "kept", result->kept);
}

sl_status sl__record_make(struct sl__record *out, const struct sl__result *result, bool has_folder,
                          sl_error *err)
{
    static const sl_exec_result none = {.exit_code = -1, .out.data = "", .err.data = ""};
    struct making making = {{.out = &out->line}, result, out->logs, has_folder};
    struct sl__json_writer *json = &making.json;

    *out = (struct sl__record){0};
    sl__json_begin_object(json, NULL);
    if (result->who.ledger->only_counts)
        put_value(json, "tag", result->who.tag);
    put_value(json, "task", sl__result_task(result));
    sl__json_uint(json, "sample", result->who.key.sample);
    sl__json_uint(json, "repeat", result->who.key.repeat);
    sl__json_string(json, "variant", result->who.ledger->variant);
    put_verdict(json, result);
    put_command(&making, "", result->command ? result->command : &none);
    put_error(json, result);
    put_particulars(&making);
    sl__json_uint(json, "tries", result->tries);
    put_now(json, "finished");
    sl__json_phases(json, "ms", result->phase_us);
    sl__json_end_object(json);

    sl_status rc = sl__buffer_puts(&out->line, "\n");
    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(out->logs); i++)
        rc = out->logs[i].contents.status;
    return sl__explain(err, rc);
}

void sl__record_free(struct sl__record *record)
{
    sl__buffer_free(&record->line);
    for (size_t i = 0; i < SL_COUNT(record->logs); i++)
        sl__buffer_free(&record->logs[i].contents);
}
