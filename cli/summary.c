#include "cli/summary.h"

#include "feedback/colour.h"
#include "feedback/escape.h"
#include "formats/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void put_count(struct sl__console *console, enum sl__colour colour, const char *label,
                      uint64_t count)
{
    char text[48];

    snprintf(text, sizeof text, "%" PRIu64 " %s", count, label);
    sl__buffer_puts(&console->text, "  ");
    sl__paint(&console->text, console->colour, count ? colour : SL_DIM, text);
}

static void put_estimate(struct sl__console *console, struct sl__estimate estimate)
{
    char value[32];

    snprintf(value, sizeof value, "%.6f", estimate.value);
    sl__paint(&console->text, console->colour, SL_BOLD, value);
    if (!isnan(estimate.low))
        sl__buffer_printf(&console->text, "  (95%%: %.3f to %.3f)", estimate.low, estimate.high);
    sl__buffer_puts(&console->text, "\n");
}

/* Where every reward is 0 or 1, their mean is only pass@1 again. */
static bool has_own_reward(const struct sl__score *score)
{
    return fabs(score->reward.value - score->pass_at_1) > 1e-12;
}

static void put_score_for_people(struct sl__console *console, const struct sl__score *score)
{
    const struct sl__counts *counts = &score->counts;
    struct sl__buffer *out = &console->text;

    put_count(console, SL_GREEN, "passed", counts->passed);
    put_count(console, SL_RED, "failed", counts->failed);
    put_count(console, SL_YELLOW, "timed out", counts->timeout);
    put_count(console, SL_MAGENTA, counts->error == 1 ? "error" : "errors", counts->error);
    sl__buffer_puts(out, "\n");
    for (const struct sl__pass_at_k *at_k = score->pass_at_k;
         at_k < score->pass_at_k + score->k_count; at_k++) {
        sl__buffer_printf(out, "  pass@%-4" PRIu64 " ", at_k->k);
        if (*at_k->left_out) {
            sl__buffer_puts(out, "not available: ");
            sl__escape(out, at_k->left_out);
            sl__buffer_puts(out, "\n");
        } else {
            put_estimate(console, at_k->estimate);
        }
    }
    if (has_own_reward(score)) {
        sl__buffer_puts(out, "  reward    ");
        put_estimate(console, score->reward);
    }
    if (score->missing)
        sl__buffer_printf(out, "  missing   %" PRIu64 " of the tasks: not graded, so not scored\n",
                          score->missing);
    if (counts->starved)
        sl__buffer_printf(out,
                          "  starved   %" PRIu64 " timed out after waiting long for a core; "
                          "--recheck-timeouts runs them again\n",
                          counts->starved);
}

static void put_for_people(struct sl__console *console, const struct sl__summary *summary)
{
    const struct sl__score *overall = &summary->overall;
    struct sl__buffer *out = &console->text;

    sl__escape(out, summary->name);
    sl__buffer_printf(out, ": %" PRIu64, overall->counts.attempts);
    if (overall->counts.attempts < overall->counts.planned)
        sl__buffer_printf(out, " of %" PRIu64, overall->counts.planned);
    sl__buffer_printf(out, " attempt%s on %" PRIu64 " task%s",
                      overall->counts.planned == 1 ? "" : "s", overall->tasks,
                      overall->tasks == 1 ? "" : "s");
    if (summary->jobs)
        sl__buffer_printf(out, " in %s", sl__duration_text(summary->wall_us / 1000).text);
    if (summary->resumed)
        sl__buffer_printf(out, " (%" PRIu64 " from before)", summary->resumed);
    sl__buffer_puts(out, "\n");
    if (summary->variant_count == 0)
        put_score_for_people(console, overall);
    for (size_t i = 0; i < summary->variant_count; i++) {
        sl__buffer_puts(out, "variant ");
        sl__escape(out, summary->variants[i].variant);
        sl__buffer_puts(out, "\n");
        put_score_for_people(console, &summary->variants[i]);
    }
    if (summary->kept)
        sl__buffer_printf(out, "  kept      %" PRIu64 "; see `sandloop kept list`\n",
                          summary->kept);
    if (summary->folder) {
        sl__buffer_puts(out, "  results   ");
        sl__escape(out, summary->folder);
        sl__buffer_puts(out, "\n");
    }
}

static void put_line(struct sl__buffer *out, const struct sl__summary *summary,
                     const struct sl__score *score)
{
    const struct sl__counts *counts = &score->counts;

    sl__buffer_puts(out, score->variant ? "sandloop variant" : "sandloop summary");
    sl__escape_field(out, "name", score->variant ? score->variant : summary->name);
    sl__buffer_printf(out,
                      " planned=%" PRIu64 " attempts=%" PRIu64 " passed=%" PRIu64 " failed=%" PRIu64
                      " timeout=%" PRIu64 " error=%" PRIu64 " tasks=%" PRIu64 " missing=%" PRIu64,
                      counts->planned, counts->attempts, counts->passed, counts->failed,
                      counts->timeout, counts->error, score->tasks, score->missing);
    if (counts->starved)
        sl__buffer_printf(out, " starved=%" PRIu64, counts->starved);
    for (const struct sl__pass_at_k *at_k = score->pass_at_k;
         at_k < score->pass_at_k + score->k_count; at_k++) {
        if (!*at_k->left_out)
            sl__buffer_printf(out, " pass@%" PRIu64 "=%.6f", at_k->k, at_k->estimate.value);
        if (!isnan(at_k->estimate.low))
            sl__buffer_printf(out, " interval@%" PRIu64 "=%.6f,%.6f", at_k->k, at_k->estimate.low,
                              at_k->estimate.high);
    }
    if (has_own_reward(score))
        sl__buffer_printf(out, " reward=%.6f", score->reward.value);
    if (summary->kept && !score->variant)
        sl__buffer_printf(out, " kept=%" PRIu64, summary->kept);
    sl__escape_field(out, "out", score->variant ? NULL : summary->folder);
    sl__buffer_puts(out, "\n");
}

void sl__summary_text(struct sl__console *console, const struct sl__summary *summary)
{
    if (console->kind == SL_PROFILE_HUMAN) {
        put_for_people(console, summary);
        return;
    }
    for (size_t i = 0; i < summary->variant_count; i++)
        put_line(&console->text, summary, &summary->variants[i]);
    put_line(&console->text, summary, &summary->overall);
}
