/* A column for each series, in as many tables as 80 columns make necessary. */
#include "cli/bench/report.h"
#include "feedback/colour.h"
#include "formats/units.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LINE_WIDTH = 79,
    LABEL_WIDTH = 19,
    NARROWEST_COLUMN = 12,
    WIDEST_COLUMN = 20,
    MOST_COLUMNS = (LINE_WIDTH - LABEL_WIDTH) / NARROWEST_COLUMN,
};

static const char *const phase_labels[SL__BENCH_PHASES] = {
    [SL__BENCH_CREATE] = "create",
    [SL__BENCH_COMMAND] = "first command",
    [SL__BENCH_RESULT] = "first result",
    [SL__BENCH_DESTROY] = "destroy",
};

static const char *const fault_labels[SL__FAULT_CLASSES] = {
    [SL_FAULT_PERMANENT] = "permanent",
    [SL_FAULT_RATE_LIMIT] = "rate limit",
    [SL_FAULT_REJECTED] = "rejected",
    [SL_FAULT_AMBIGUOUS] = "ambiguous",
};

struct sheet {
    struct sl__console *console;
    struct sl__buffer *out;
    const struct sl__series *begin, *end;
    int width; /* of a column */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define EACH_COLUMN(series, sheet)                                                                 \
    for (const struct sl__series *series = (sheet)->begin; (series) < (sheet)->end; (series)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* To three figures, where whole milliseconds would hide most of a local sandbox's times. */
static struct sl__unit_text time_text(uint64_t us)
{
    bool seconds = us >= 999500;
    double amount = (double)us / (seconds ? 1e6 : 1e3);
    struct sl__unit_text out;

    snprintf(out.text, sizeof out.text, "%.*f%s", (amount < 9.995) + (amount < 99.95), amount,
             seconds ? "s" : "ms");
    return out;
}

static void start_row(const struct sheet *sheet, const char *label, const char *detail)
{
    sl__buffer_printf(sheet->out, "\n%-*s%s", LABEL_WIDTH - (int)strlen(detail), label, detail);
}

SL_PRINTF(2, 3) static void put_cell(const struct sheet *sheet, const char *format, ...)
{
    char text[64];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    sl__buffer_printf(sheet->out, " %*s", sheet->width - 1, text);
}

static void put_heading(const struct sheet *sheet)
{
    start_row(sheet, "mode", "");
    EACH_COLUMN (series, sheet)
        put_cell(sheet, "%s", sl__bench_mode_names[series->mode]);
    start_row(sheet, "provider", "");
    EACH_COLUMN (series, sheet)
        put_cell(sheet, "%s", series->provider_name);
    start_row(sheet, "jobs", "");
    EACH_COLUMN (series, sheet)
        put_cell(sheet, "%zu", series->jobs);
    sl__buffer_puts(sheet->out, "\n");
}

static void put_phase(const struct sheet *sheet, size_t phase)
{
    static const struct {
        const char *name;
        unsigned percent;
    } ranks[] = {{"p50", 50}, {"p95", 95}, {"p99", 99}, {"max", 100}};

    for (size_t i = 0; i < SL_COUNT(ranks); i++) {
        start_row(sheet, i == 0 ? phase_labels[phase] : "", ranks[i].name);
        EACH_COLUMN (series, sheet) {
            struct sl__times times = series->times[phase];

            if (times.count > 0)
                put_cell(sheet, "%s",
                         time_text(sl__times_percentile(times, ranks[i].percent)).text);
            else
                put_cell(sheet, "-");
        }
    }
}

/* Only if there were any. */
static void put_errors(const struct sheet *sheet, size_t fault, bool retried)
{
    size_t total = 0;

    EACH_COLUMN (series, sheet)
        total += (retried ? series->retries : series->failures)[fault];
    if (total == 0)
        return;
    start_row(sheet, fault_labels[fault], retried ? "retried" : "failed");
    EACH_COLUMN (series, sheet)
        put_cell(sheet, "%zu", (retried ? series->retries : series->failures)[fault]);
}

static void put_totals(const struct sheet *sheet)
{
    sl__buffer_puts(sheet->out, "\n");
    start_row(sheet, "sandboxes a second", "");
    EACH_COLUMN (series, sheet)
        put_cell(sheet, "%.*f", sl__series_rate(series) < 10 ? 2 : 1, sl__series_rate(series));
    start_row(sheet, "succeeded", "");
    EACH_COLUMN (series, sheet)
        put_cell(sheet, "%zu/%zu", series->succeeded, series->count);
    start_row(sheet, "errors", "");
    EACH_COLUMN (series, sheet) {
        size_t errors = series->failed;

        for (size_t fault = 0; fault < SL__FAULT_CLASSES; fault++)
            errors += series->retries[fault];
        put_cell(sheet, "%zu", errors);
    }
    for (size_t fault = 0; fault < SL__FAULT_CLASSES; fault++) {
        put_errors(sheet, fault, true);
        put_errors(sheet, fault, false);
    }
    sl__buffer_puts(sheet->out, "\n");
}

/* Its length is the bin's share of the series. It grows leftward from the count. */
static void put_bar(const struct sheet *sheet, const struct sl__series *series, struct sl__bin bin)
{
    size_t count = sl__times_within(series->times[SL__BENCH_RESULT], bin);
    int digits = snprintf(NULL, 0, "%zu", series->count);
    size_t room = (size_t)(sheet->width - digits - 2);

    if (count == 0) {
        put_cell(sheet, ".");
        return;
    }
    size_t length = (count * room + series->succeeded - 1) / series->succeeded;
    sl__buffer_printf(sheet->out, " %*s", (int)(room - length), "");
    for (size_t i = 0; i < length; i++)
        sl__buffer_puts(sheet->out, sheet->console->kind == SL_PROFILE_HUMAN ? "▇" : "#");
    sl__buffer_printf(sheet->out, " %*zu", digits, count);
}

static void put_histogram(const struct sheet *sheet)
{
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;

    EACH_COLUMN (series, sheet) {
        struct sl__times times = series->times[SL__BENCH_RESULT];

        if (times.count > 0) {
            least = SL_MIN(least, times.us[0]);
            most = SL_MAX(most, times.us[times.count - 1]);
        }
    }
    if (least > most)
        return;
    sl__buffer_puts(sheet->out, "\nfirst result in");
    for (struct sl__bin bin = sl__bin_of(least); bin.from <= most; bin = sl__bin_of(bin.to)) {
        char range[2 * sizeof(struct sl__unit_text) + sizeof " - "];

        snprintf(range, sizeof range, "%s - %6s", time_text(bin.from).text, time_text(bin.to).text);
        start_row(sheet, "", range);
        EACH_COLUMN (series, sheet)
            put_bar(sheet, series, bin);
    }
    sl__buffer_puts(sheet->out, "\n");
}

/* All that remain if they fit, and otherwise those of one mode, which are the ones to compare. */
static size_t columns_to_take(const struct sl__series *series, size_t left, size_t total)
{
    size_t count = 1;

    if (total <= MOST_COLUMNS)
        return left;
    while (count < SL_MIN(left, (size_t)MOST_COLUMNS) && series[count].mode == series->mode)
        count++;
    return count;
}

static void put_warm_up(struct sl__buffer *out, const struct sl__bench_subject *subject)
{
    const struct sl__series *warm_up = &subject->warm_up;

    sl__buffer_printf(out, "%s: opened in %s; the warm-up's first result took %s\n",
                      warm_up->provider_name, time_text(subject->open_us).text,
                      time_text(warm_up->times[SL__BENCH_RESULT].us[0]).text);
}

void sl__bench_tables(struct sl__console *console, const struct sl__bench_report *report)
{
    struct sheet sheet = {console, &console->text, .end = report->series};

    for (size_t i = 0; i < report->subject_count; i++)
        put_warm_up(sheet.out, &report->subjects[i]);
    for (size_t left = report->series_count; left > 0;) {
        size_t columns = columns_to_take(sheet.end, left, report->series_count);

        sheet.begin = sheet.end;
        sheet.end += columns;
        sheet.width = SL_MIN((LINE_WIDTH - LABEL_WIDTH) / (int)columns, WIDEST_COLUMN);
        put_heading(&sheet);
        for (size_t phase = 0; phase < SL__BENCH_PHASES; phase++)
            put_phase(&sheet, phase);
        put_totals(&sheet);
        put_histogram(&sheet);
        left -= columns;
    }
    if (report->interrupted) {
        sl__buffer_puts(sheet.out, "\n");
        sl__paint(sheet.out, console->colour, SL_YELLOW, "Interrupted: this is what was measured.");
    }
}
