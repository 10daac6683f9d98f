/* The file that human-eval calls SAMPLES_results.jsonl: each sample's row, in their order, with
 * `result` and `passed` added. */
#include "formats/input.h"
#include "formats/json_reader.h"
#include "runtime/error.h"
#include "sweep/report/fields.h"
#include "sweep/report/formats.h"

#include <stdlib.h>

struct results {
    struct sl__attempt_reader attempts;
    size_t variant;
    const char *id_field;
    uint64_t *seen; /* samples so far, of each task */
    struct sl__json_reader *rows;
    const struct sl__value *row;
    struct sl__buffer result;
};

/* human-eval has the text of the exception, without its name. */
static sl_bytes failure_text(const struct sl__shown_attempt *attempt)
{
    sl_bytes line = sl__attempt_complaint(attempt);
    size_t name = sl__exception_name(line).size;

    if (name == 0)
        return sl__field_text(attempt->line, "message");
    return sl__bytes_after(line, SL_MIN(name + strlen(": "), line.size));
}

static void put_result(struct sl__buffer *out, const struct sl__shown_attempt *attempt)
{
    static const char *const openings[] = {
        [0] = "not run",
        [SL_VERDICT_PASSED] = "passed",
        [SL_VERDICT_FAILED] = "failed: ",
        [SL_VERDICT_TIMEOUT] = "timed out",
        [SL_VERDICT_ERROR] = "error: ",
    };
    sl_verdict verdict = attempt->mark.verdict;

    sl__buffer_truncate(out, 0);
    sl__buffer_puts(out, openings[verdict]);
    if (verdict == SL_VERDICT_FAILED || verdict == SL_VERDICT_ERROR) {
        sl_bytes text = failure_text(attempt);

        sl__buffer_append(out, text.data, text.size);
    }
}

static void put_row(void *context, const struct sl__shown_attempt *attempt)
{
    struct results *results = context;
    struct sl__json_writer json = {.out = &results->attempts.draft->text};

    sl__json_begin_object(&json, NULL);
    SL_VALUE_EACH (member, results->row) {
        if (sl__bytes_equal(member->key, sl__text("result")) ||
            sl__bytes_equal(member->key, sl__text("passed")))
            continue;
        sl__json_key(&json, member->key);
        sl__json_value(&json, NULL, member);
    }
    put_result(&results->result, attempt);
    sl__json_bytes(&json, "result", sl__buffer_bytes(&results->result));
    if (!attempt->line || attempt->mark.verdict == SL_VERDICT_ERROR)
        sl__json_null(&json, "passed"); /* false would count it against the code */
    else
        sl__json_bool(&json, "passed", attempt->mark.verdict == SL_VERDICT_PASSED);
    sl__json_end_object(&json);
    sl__buffer_puts(json.out, "\n");
    if (results->result.status != SL_OK)
        json.out->status = results->result.status;
}

static sl_status add_sample(void *context, const struct sl__value *row,
                            struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    struct results *results = context;
    const struct sl__ledger *ledger = &results->attempts.merged->ledgers[results->variant];
    const struct sl__value *id = sl__value_get(row, results->id_field);
    size_t task = id && sl__value_has_text(id) ? sl__ledger_find(ledger, id) : SL_NO_TASK;
    sl_status rc = SL_OK;

    results->row = row;
    if (task == SL_NO_TASK || results->seen[task] == ledger->tasks[task].samples) {
        put_row(results, &(struct sl__shown_attempt){0});
        return sl__draft_spill(results->attempts.draft, err);
    }

    struct sl__attempt_key key = {task, results->seen[task]++};
    for (; rc == SL_OK && key.repeat < ledger->repeat; key.repeat++)
        rc = sl__attempt_read(&results->attempts, results->variant, key, err);
    return rc;
}

static sl_status add_block(void *context, sl_bytes block, sl_error *err)
{
    return sl__json_reader_feed(context, block, err);
}

static sl_status skip_block(void *context SL_UNUSED, sl_bytes block SL_UNUSED,
                            sl_error *err SL_UNUSED)
{
    return SL_OK;
}

static sl_status read_all(struct sl__input *input, sl__block_fn fn, void *context, sl_error *err)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && !sl__input_ended(input))
        rc = sl__input_next(input, fn, context, err);
    return rc;
}

/* The caller closes *out, even after a failure. */
static sl_status open_samples(struct sl__input **out, const char *path,
                              const struct results *results, sl_error *err)
{
    const struct sl__stored *run = results->attempts.merged->folders;
    const char *digest = sl__stored_input(run, results->variant, "sha256", "samples");
    sl_status rc = sl__input_open(out, path, SL_EDATA, err);

    if (rc == SL_OK)
        rc = read_all(*out, skip_block, NULL, err);
    if (rc == SL_OK && !sl__same(sl__input_digest(*out).text, digest))
        rc =
            sl_fail(err, SL_EDATA, "%s is not the file of samples that %s ran: its SHA-256 differs",
                    path, run->path);
    if (rc == SL_EDATA)
        sl__error_suggest(err, "Name the run's samples with --samples FILE.");
    if (rc == SL_OK)
        sl__input_rewind(*out);
    return rc;
}

static sl_status write_results(struct results *results, const char *path, sl_error *err)
{
    struct sl__input *input = NULL;
    sl_status rc = open_samples(&input, path, results, err);

    if (rc == SL_OK)
        rc = sl__json_reader_open(&results->rows, path, add_sample, results, err);
    if (rc == SL_OK)
        rc = read_all(input, add_block, results->rows, err);
    sl__json_reader_close(results->rows);
    sl__input_close(input);
    return rc;
}

sl_status sl__report_human_eval(struct sl__draft *draft, const struct sl__report *report,
                                sl_error *err)
{
    const struct sl__merged *merged = report->merged;
    struct results results = {{merged, draft, put_row, &results}};
    sl_status rc = sl__merged_variant(&results.variant, merged, report->variant, err);

    if (rc != SL_OK)
        return rc;

    const char *path =
        report->samples ? report->samples
                        : sl__stored_input(merged->folders, results.variant, "inputs", "samples");
    if (!*path) {
        sl_fail(err, SL_EINVAL, "human-eval's results repeat a file of samples, and %s had none",
                merged->folders[0].path);
        sl__error_suggest(
            err,
            "If they came through a pipe, name a copy with --samples FILE. Otherwise use --csv.");
        return SL_EINVAL;
    }

    results.id_field = sl__stored_id_field(merged->folders, results.variant);
    results.seen = calloc(merged->ledgers[results.variant].task_count + 1, sizeof *results.seen);
    rc = results.seen ? write_results(&results, path, err) : sl__no_memory(err);
    free(results.seen);
    sl__attempt_reader_close(&results.attempts);
    sl__buffer_free(&results.result);
    return rc;
}
