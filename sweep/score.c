#include "sweep/score.h"

#include "formats/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

long double sl__pass_at_k(uint64_t n, uint64_t c, uint64_t k)
{
    long double none_pass = 1;

    if (n - c < k)
        return 1;
    for (uint64_t i = 0; i < k; i++)
        none_pass *= (long double)(n - c - i) / (long double)(n - i);
    return 1 - none_pass;
}

static struct sl__pass_at_k average(const struct sl__ledger *ledger, uint64_t k)
{
    struct sl__pass_at_k score = {k, {NAN, NAN, NAN}};
    struct sl__moments moments = {0};

    for (size_t i = 0; i < ledger->task_count; i++) {
        const struct sl__ledger_task *task = &ledger->tasks[i];

        if (task->graded == 0)
            continue;
        if (task->graded < k) {
            sl_bytes id = sl__utf8_head(task->id->text, sizeof score.left_out / 2);

            snprintf(score.left_out, sizeof score.left_out,
                     "task %.*s has only %" PRIu64 " graded attempt%s", (int)id.size, id.data,
                     task->graded, task->graded == 1 ? "" : "s");
            return score;
        }
        sl__moments_add(&moments, sl__pass_at_k(task->graded, task->passed, k));
    }
    score.estimate = sl__estimate_share(&moments);
    if (moments.count == 0)
        snprintf(score.left_out, sizeof score.left_out, "no attempt was graded");
    return score;
}

void sl__score_ledger(struct sl__score *out, const struct sl__ledger *ledger,
                      const struct sl__ks *ks)
{
    struct sl__moments rewards = {0};

    out->variant = ledger->variant;
    out->counts = ledger->counts;
    out->tasks = ledger->task_count;
    for (size_t i = 0; i < ledger->task_count; i++) {
        const struct sl__ledger_task *task = &ledger->tasks[i];

        if (task->graded > 0)
            sl__moments_add(&rewards, task->rewards / (long double)task->graded);
    }
    out->missing = out->tasks - rewards.count;
    out->reward = sl__estimate_mean(&rewards);
    out->pass_at_1 = average(ledger, 1).estimate.value;
    out->k_count = ks->count;
    for (size_t i = 0; i < ks->count; i++)
        out->pass_at_k[i] = average(ledger, ks->values[i]);
}

void sl__score_totals(struct sl__score *out, const struct sl__score *variants, size_t count)
{
    *out = (struct sl__score){.pass_at_1 = NAN, .reward = {NAN, NAN, NAN}};
    for (const struct sl__score *score = variants; score < variants + count; score++) {
        out->counts.planned += score->counts.planned;
        out->counts.attempts += score->counts.attempts;
        out->counts.passed += score->counts.passed;
        out->counts.failed += score->counts.failed;
        out->counts.timeout += score->counts.timeout;
        out->counts.error += score->counts.error;
        out->counts.starved += score->counts.starved;
        out->tasks = SL_MAX(out->tasks, score->tasks);
        out->missing += score->missing;
    }
}
