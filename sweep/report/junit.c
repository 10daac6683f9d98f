/* JUnit XML: a suite for each variant, and a case for each planned attempt. */
#include "sweep/report/fields.h"
#include "sweep/report/formats.h"
#include "sweep/report/text.h"

#include <inttypes.h>
#include <math.h>

struct suite {
    struct sl__buffer *out;
    const struct sl__merged *merged;
    struct sl__buffer name;
    struct sl__buffer scratch;
};

static void put_time(struct sl__buffer *out, double ms)
{
    uint64_t whole = (uint64_t)llround(ms);

    sl__buffer_printf(out, " time=\"%" PRIu64 ".%03" PRIu64 "\"", whole / 1000, whole % 1000);
}

static double variant_ms(const struct sl__merged *merged, size_t variant)
{
    double ms = 0;

    for (size_t i = 0; i < merged->slot_count; i++)
        ms += merged->slots[i].variant == variant ? (double)merged->slots[i].ms : 0;
    return ms;
}

static void put_stream(struct sl__buffer *out, const char *element, sl_bytes text)
{
    if (text.size == 0)
        return;
    sl__buffer_printf(out, "      <%s>", element);
    sl__xml_text(out, text);
    sl__buffer_printf(out, "</%s>\n", element);
}

static void put_failure(struct sl__buffer *out, const struct sl__shown_attempt *attempt)
{
    const char *element = attempt->mark.verdict == SL_VERDICT_ERROR ? "error" : "failure";

    sl__buffer_printf(out, "      <%s", element);
    sl__xml_attribute(out, "type", sl__field_text(attempt->line, "reason"));
    sl__xml_attribute(out, "message", sl__field_text(attempt->line, "message"));
    sl__buffer_puts(out, ">");
    sl__xml_text(out, sl__attempt_complaint(attempt));
    sl__buffer_printf(out, "</%s>\n", element);
}

static void put_case(void *context, const struct sl__shown_attempt *attempt)
{
    struct suite *suite = context;
    struct sl__buffer *out = suite->out;
    struct sl__buffer *name = &suite->scratch;

    sl__buffer_truncate(name, 0);
    sl__buffer_printf(name, "%s#%" PRIu64, attempt->id->text.data, attempt->key.sample);
    if (suite->merged->ledgers->repeat > 1)
        sl__buffer_printf(name, ".%" PRIu64, attempt->key.repeat);
    if (name->status != SL_OK || suite->name.status != SL_OK)
        out->status = SL_ENOMEM;

    sl__buffer_puts(out, "    <testcase");
    sl__xml_attribute(out, "classname", sl__buffer_bytes(&suite->name));
    sl__xml_attribute(out, "name", sl__buffer_bytes(name));
    put_time(out, (double)attempt->ms);
    sl__buffer_puts(out, ">\n");
    if (!attempt->line)
        sl__buffer_puts(out, "      <skipped message=\"not run\"/>\n");
    else if (attempt->mark.verdict != SL_VERDICT_PASSED)
        put_failure(out, attempt);
    put_stream(out, "system-out", sl__field_text(attempt->line, "stdout"));
    put_stream(out, "system-err", sl__field_text(attempt->line, "stderr"));
    sl__buffer_puts(out, "    </testcase>\n");
}

static void begin_suite(struct suite *suite, size_t variant)
{
    const struct sl__ledger *ledger = &suite->merged->ledgers[variant];
    const struct sl__counts *counts = &ledger->counts;
    struct sl__buffer *out = suite->out;

    sl__buffer_truncate(&suite->name, 0);
    sl__buffer_puts(&suite->name, suite->merged->summary.name);
    if (ledger->variant)
        sl__buffer_printf(&suite->name, ".%s", ledger->variant);
    sl__buffer_puts(out, "  <testsuite");
    sl__xml_attribute(out, "name", sl__buffer_bytes(&suite->name));
    sl__buffer_printf(out,
                      " tests=\"%" PRIu64 "\" failures=\"%" PRIu64 "\" errors=\"%" PRIu64
                      "\" skipped=\"%" PRIu64 "\"",
                      counts->planned, counts->failed + counts->timeout, counts->error,
                      counts->planned - counts->attempts);
    put_time(out, variant_ms(suite->merged, variant));
    sl__buffer_puts(out, ">\n");
}

sl_status sl__report_junit(struct sl__draft *draft, const struct sl__report *report, sl_error *err)
{
    const struct sl__merged *merged = report->merged;
    struct suite suite = {&draft->text, merged};
    sl_status rc = SL_OK;

    sl__buffer_puts(suite.out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    sl__xml_attribute(suite.out, "name", sl__text(merged->summary.name));
    sl__buffer_puts(suite.out, ">\n");
    for (size_t i = 0; rc == SL_OK && i < merged->variant_count; i++) {
        begin_suite(&suite, i);
        rc = sl__attempts_visit(merged, i, draft, put_case, &suite, err);
        sl__buffer_puts(suite.out, "  </testsuite>\n");
    }
    sl__buffer_puts(suite.out, "</testsuites>\n");
    sl__buffer_free(&suite.name);
    sl__buffer_free(&suite.scratch);
    return rc;
}
