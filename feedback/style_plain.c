/* The lines of `ci` and `agent`: "sandloop WORD key=value ...". Scripts read them, so a word or a
 * key never changes; new keys go last. */
#include "feedback/escape.h"
#include "feedback/style.h"

#include <inttypes.h>

static void put_count(struct sl__page *page, const char *key, uint64_t count)
{
    sl__buffer_printf(&page->text, " %s=%" PRIu64, key, count);
}

static void run_started(struct sl__page *page, const struct sl__tally *tally)
{
    sl__buffer_puts(&page->text, "sandloop start");
    sl__escape_field(&page->text, "name", tally->name);
    put_count(page, "total", tally->total);
    if (tally->earlier)
        put_count(page, "resumed", tally->earlier);
    sl__buffer_puts(&page->text, "\n");
}

static void put_tally(struct sl__page *page, const char *word, const struct sl__tally *tally)
{
    sl__buffer_printf(&page->text, "sandloop %s", word);
    put_count(page, "done", tally->done);
    put_count(page, "total", tally->total);
    for (sl_verdict verdict = SL_VERDICT_PASSED; verdict <= SL_VERDICT_ERROR; verdict++)
        put_count(page, sl_verdict_name(verdict), tally->verdicts[verdict]);
    put_count(page, "elapsed_ms", tally->elapsed_ms);
}

static void heartbeat(struct sl__page *page, const struct sl__tally *tally)
{
    put_tally(page, "heartbeat", tally);
    put_count(page, "running", tally->started - SL_MIN(tally->started, tally->done));
    sl__buffer_puts(&page->text, "\n");
}

static void run_ended(struct sl__page *page, const struct sl__tally *tally)
{
    put_tally(page, "end", tally);
    sl__buffer_puts(&page->text, "\n");
}

static void put_activity(struct sl__page *page, const struct sl__activity *activity)
{
    sl__buffer_puts(&page->text, "sandloop progress");
    sl__escape_field(&page->text, "key", activity->key);
    put_count(page, "done", activity->done);
    put_count(page, "total", activity->total);
    sl__escape_field(&page->text, "message", activity->message);
    sl__buffer_puts(&page->text, "\n");
}

static void put_cause(struct sl__page *page, const sl_event *event)
{
    sl__escape_field(&page->text, "attempt", event->attempt);
    sl__escape_field(&page->text, "phase", event->phase);
    if (event->error && event->error->status != SL_OK)
        sl__escape_field(&page->text, "code", sl_status_describe(event->error->status)->code);
    sl__escape_field(&page->text, "message", event->message);
    sl__buffer_puts(&page->text, "\n");
}

static void failure(struct sl__page *page, const sl_event *event)
{
    sl__buffer_printf(&page->text, "sandloop failure verdict=%s", sl_verdict_name(event->verdict));
    put_cause(page, event);
}

static void warning(struct sl__page *page, const sl_event *event)
{
    sl__buffer_puts(&page->text, "sandloop warning");
    sl__escape_field(&page->text, "key", event->key);
    put_count(page, "count", event->count);
    put_cause(page, event);
}

static void put_omitted(struct sl__page *page, const struct sl__omitted *omitted)
{
    sl__buffer_puts(&page->text, "sandloop omitted");
    put_count(page, "failures", omitted->failures);
    put_count(page, "warnings", omitted->warnings);
    put_count(page, "lines", omitted->lines);
    sl__buffer_puts(&page->text, "\n");
}

const struct sl__style sl__plain_style = {
    .run_started = run_started,
    .heartbeat = heartbeat,
    .run_ended = run_ended,
    .activity = put_activity,
    .failure = failure,
    .warning = warning,
    .omitted = put_omitted,
};
