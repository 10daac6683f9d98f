/* A row for each finished attempt, as RFC 4180 has it. */
#include "formats/utf8.h"
#include "sweep/report/fields.h"
#include "sweep/report/formats.h"
#include "sweep/report/text.h"

#include <inttypes.h>

static void put_text(struct sl__buffer *out, sl_bytes text)
{
    sl__buffer_puts(out, ",");
    sl__csv_cell(out, text);
}

static void put_number(struct sl__buffer *out, const struct sl__value *map, const char *key)
{
    sl__buffer_puts(out, ",");
    sl__buffer_puts(out, sl__field_digits(map, key));
}

static void put_header(struct sl__buffer *out)
{
    /* Without the mark, Excel reads the file in a local code page. */
    sl__buffer_puts(out, SL_BYTE_ORDER_MARK
                    "task,sample,repeat,variant,verdict,reason,phase,cause,message,starved,"
                    "reward,exit_code,signal,cases_passed,cases_total,tries,finished");
    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++)
        sl__buffer_printf(out, ",%s_ms", sl__phase_name(phase));
    for (size_t i = 0; i < SL_STREAMS; i++)
        sl__buffer_printf(out, ",%s", sl__stream_name(i));
    sl__buffer_puts(out, "\r\n");
}

static void put_row(void *context, const struct sl__shown_attempt *attempt)
{
    const struct sl__value *line = attempt->line;
    struct sl__buffer *out = context;

    if (!line)
        return;

    struct sl__streams streams = sl__streams_of(line);
    struct sl__sign sign = sl__attempt_sign(attempt);
    sl__csv_cell(out, attempt->id->text);
    sl__buffer_printf(out, ",%" PRIu64 ",%" PRIu64, attempt->key.sample, attempt->key.repeat);
    put_text(out, sl__field_text(line, "variant"));
    put_text(out, sl__field_text(line, "verdict"));
    put_text(out, sl__field_text(line, "reason"));
    put_text(out, sl__field_text(line, "phase"));
    put_text(out, sl__text(sign.text));
    put_text(out, sl__field_text(line, "message"));
    sl__buffer_puts(out, attempt->mark.starved ? ",true" : ",false");
    put_number(out, line, "reward");
    put_number(out, line, "exit_code");
    put_number(out, line, "signal");
    put_number(out, sl__value_get(line, "cases"), "passed");
    put_number(out, sl__value_get(line, "cases"), "total");
    put_number(out, line, "tries");
    put_number(out, line, "finished");
    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++)
        put_number(out, sl__value_get(line, "ms"), sl__phase_name(phase));
    for (size_t i = 0; i < SL_STREAMS; i++)
        put_text(out, streams.texts[i]);
    sl__buffer_puts(out, "\r\n");
}

sl_status sl__report_csv(struct sl__draft *draft, const struct sl__report *report, sl_error *err)
{
    sl_status rc = SL_OK;

    put_header(&draft->text);
    for (size_t i = 0; rc == SL_OK && i < report->merged->variant_count; i++)
        rc = sl__attempts_visit(report->merged, i, draft, put_row, &draft->text, err);
    return rc;
}
