/* The lines of `human`, and its progress bar. */
#include "feedback/colour.h"
#include "feedback/escape.h"
#include "feedback/style.h"
#include "formats/units.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    NARROWEST_BAR = 10,
    WIDEST_BAR = 40,
    GAP = 2,
    LOG_COLUMNS = 120, /* for the same figures where there is no terminal */
    MESSAGE_COLUMNS = 300,
};

/* The figures beside the bar, in the order shown. */
enum figure {
    COUNT,
    SCORE,
    ERRORS,
    RATE,
    TIME_LEFT,
    FIGURES
};

/* An empty one is not shown. */
typedef char figure_text[48];

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static double fraction(uint64_t part, uint64_t whole)
{
    return whole ? (double)SL_MIN(part, whole) / (double)whole : 0;
}

static void word_figures(figure_text figures[FIGURES], const struct sl__tally *tally)
{
    const size_t size = sizeof figures[0];
    uint64_t errors = tally->verdicts[SL_VERDICT_ERROR];
    bool slow = tally->rate < 1;

    snprintf(figures[COUNT], size, tally->total ? "%" PRIu64 "/%" PRIu64 : "%" PRIu64, tally->done,
             tally->total);
    if (tally->done > errors)
        snprintf(figures[SCORE], size, "%.1f%% passed",
                 100 * fraction(tally->verdicts[SL_VERDICT_PASSED], tally->done - errors));
    if (errors)
        snprintf(figures[ERRORS], size, "%" PRIu64 " error%s", errors, plural(errors));
    if (tally->rate <= 0)
        return;
    snprintf(figures[RATE], size, "%.*f/%s", tally->rate < 100, tally->rate * (slow ? 60 : 1),
             slow ? "min" : "s");
    if (tally->total > tally->done) {
        double seconds = SL_MIN((double)(tally->total - tally->done) / tally->rate, 1e9);

        snprintf(figures[TIME_LEFT], size, "%s left",
                 sl__duration_text(((uint64_t)seconds + 1) * 1000).text);
    }
}

/* Blank the figures that do not fit, the least useful first. Returns the columns that are left. */
static size_t fit_figures(figure_text figures[FIGURES], size_t columns)
{
    static const enum figure by_worth[] = {COUNT, ERRORS, SCORE, TIME_LEFT, RATE};

    for (size_t i = 0; i < FIGURES; i++) {
        char *text = figures[by_worth[i]];
        size_t needed = strlen(text) + (i > 0 && *text ? GAP : 0);

        if (needed <= columns)
            columns -= needed;
        else
            *text = '\0';
    }
    return columns;
}

static void put_figures(struct sl__page *page, figure_text figures[FIGURES])
{
    static const enum sl__colour colours[] = {SL_BOLD, SL_GREEN, SL_MAGENTA, SL_DIM, SL_DIM};

    for (size_t i = 0; i < FIGURES; i++) {
        if (!*figures[i])
            continue;
        sl__buffer_printf(&page->text, "%*s", i > 0 ? GAP : 0, "");
        sl__paint(&page->text, page->colour, colours[i], figures[i]);
    }
}

static void put_cells(struct sl__page *page, enum sl__colour colour, const char *cell, size_t count)
{
    char cells[4 * WIDEST_BAR] = "";

    for (size_t i = 0; i < count; i++)
        memcpy(cells + i * strlen(cell), cell, strlen(cell) + 1);
    sl__paint(&page->text, page->colour, colour, cells);
}

/* The bar and the gap after it, if `columns` has room for them. */
static void put_bar(struct sl__page *page, double filled, size_t columns)
{
    if (columns < NARROWEST_BAR + GAP)
        return;

    size_t width = SL_MIN(columns - GAP, WIDEST_BAR);
    size_t full = (size_t)(filled * (double)width);
    put_cells(page, SL_GREEN, "█", full);
    put_cells(page, SL_DIM, "░", width - full);
    sl__buffer_printf(&page->text, "%*s", GAP, "");
}

void sl__draw_run(struct sl__page *page, const struct sl__tally *tally, size_t columns)
{
    enum {
        USUAL_FIGURES = 50 /* room that is kept for them, so that the bar holds still */
    };
    figure_text figures[FIGURES] = {""};

    word_figures(figures, tally);
    size_t left = fit_figures(figures, columns);
    size_t steady = columns - SL_MIN(columns, USUAL_FIGURES);
    if (tally->total)
        put_bar(page, fraction(tally->done, tally->total), SL_MIN(left, steady));
    put_figures(page, figures);
}

void sl__draw_activity(struct sl__page *page, const struct sl__activity *activity, size_t columns)
{
    double filled = fraction(activity->done, activity->total);
    size_t share = sizeof "100% " - 1;

    if (activity->total && columns > share) {
        size_t bar = columns >= 60 ? 20 + GAP : 0;

        put_bar(page, filled, bar);
        sl__buffer_printf(&page->text, "%3d%% ", (int)(100 * filled));
        columns -= bar + share;
    }
    sl__escape_within(&page->text, *activity->message ? activity->message : activity->key, columns);
}

static void run_started(struct sl__page *page, const struct sl__tally *tally)
{
    sl__paint(&page->text, page->colour, SL_BOLD, "Running ");
    sl__escape(&page->text, tally->name);
    if (tally->total)
        sl__buffer_printf(&page->text, ": %" PRIu64 " attempt%s", tally->total,
                          plural(tally->total));
    if (tally->earlier)
        sl__buffer_printf(&page->text, ", resuming after %" PRIu64, tally->earlier);
    sl__buffer_puts(&page->text, "\n");
}

static void heartbeat(struct sl__page *page, const struct sl__tally *tally)
{
    sl__draw_run(page, tally, LOG_COLUMNS);
    sl__buffer_puts(&page->text, "\n");
}

static void put_activity(struct sl__page *page, const struct sl__activity *activity)
{
    sl__draw_activity(page, activity, LOG_COLUMNS);
    sl__buffer_puts(&page->text, "\n");
}

/* "label   attempt (phase): message [code]" */
static void put_notice(struct sl__page *page, enum sl__colour colour, const char *label,
                       const sl_event *event)
{
    struct sl__buffer *out = &page->text;

    sl__paint(out, page->colour, colour, label);
    sl__buffer_printf(out, "%*s", (int)(sizeof "timeout" - strlen(label)), "");
    if (event->attempt) {
        sl__escape_within(out, event->attempt, LOG_COLUMNS);
        if (event->phase) {
            sl__buffer_puts(out, " (");
            sl__escape_within(out, event->phase, LOG_COLUMNS);
            sl__buffer_puts(out, ")");
        }
        sl__buffer_puts(out, ": ");
    }
    sl__escape_within(out, event->message, MESSAGE_COLUMNS);
    if (event->error && event->error->status != SL_OK)
        sl__buffer_printf(out, " [%s]", sl_status_describe(event->error->status)->code);
}

static void failure(struct sl__page *page, const sl_event *event)
{
    enum sl__colour colour = event->verdict == SL_VERDICT_FAILED    ? SL_RED
                             : event->verdict == SL_VERDICT_TIMEOUT ? SL_YELLOW
                                                                    : SL_MAGENTA;

    put_notice(page, colour, sl_verdict_name(event->verdict), event);
    sl__buffer_puts(&page->text, "\n");
}

static void warning(struct sl__page *page, const sl_event *event)
{
    put_notice(page, SL_YELLOW, "warning", event);
    if (event->count > 1)
        sl__buffer_printf(&page->text, " (%" PRIu64 " times in all)", event->count);
    sl__buffer_puts(&page->text, "\n");
}

static void put_more(struct sl__page *page, uint64_t count, const char *noun, const char *why)
{
    char line[128];

    if (count == 0)
        return;
    snprintf(line, sizeof line, "... and %" PRIu64 " more %s%s%s", count, noun, plural(count), why);
    sl__paint(&page->text, page->colour, SL_DIM, line);
    sl__buffer_puts(&page->text, "\n");
}

static void put_omitted(struct sl__page *page, const struct sl__omitted *omitted)
{
    put_more(page, omitted->failures, "failure", "");
    put_more(page, omitted->warnings, "warning", "");
    put_more(page, omitted->lines, "line", ", dropped while this output was stalled");
}

const struct sl__style sl__human_style = {
    .run_started = run_started,
    .heartbeat = heartbeat,
    .activity = put_activity,
    .failure = failure,
    .warning = warning,
    .omitted = put_omitted,
};
