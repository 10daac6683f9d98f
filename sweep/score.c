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

void sl__score_add(struct sl__summary *summary, const struct sl__result *result)
{
    if (result->verdict == SL_VERDICT_ERROR && summary->error == 0)
        summary->first_error = result->error;
    summary->attempts++;
    summary->passed += result->verdict == SL_VERDICT_PASSED;
    summary->failed += result->verdict == SL_VERDICT_FAILED;
    summary->timeout += result->verdict == SL_VERDICT_TIMEOUT;
    summary->error += result->verdict == SL_VERDICT_ERROR;
    result->task->graded += result->verdict != SL_VERDICT_ERROR;
    result->task->passed += result->verdict == SL_VERDICT_PASSED;
    for (size_t i = 0; i < SL_PHASE_COUNT; i++)
        summary->phase_us[i] += result->phase_us[i];
}

static struct sl__pass_at_k average(const struct sl__data *data, uint64_t k)
{
    struct sl__pass_at_k score = {k, NAN};
    long double sum = 0;
    size_t count = 0;

    for (size_t i = 0; i < data->task_count; i++) {
        const struct sl__task *task = &data->tasks[i];

        if (task->graded == 0)
            continue;
        if (task->graded < k) {
            sl_bytes id = sl__utf8_head(task->id->text, sizeof score.left_out / 2);

            snprintf(score.left_out, sizeof score.left_out,
                     "task %.*s has only %" PRIu64 " graded attempt%s", (int)id.size, id.data,
                     task->graded, task->graded == 1 ? "" : "s");
            return score;
        }
        sum += sl__pass_at_k(task->graded, task->passed, k);
        count++;
    }
    if (count > 0)
        score.value = (double)(sum / (long double)count);
    else
        snprintf(score.left_out, sizeof score.left_out, "no attempt was graded");
    return score;
}

void sl__score_finish(struct sl__summary *summary, const struct sl__data *data)
{
    summary->tasks = data->task_count;
    summary->missing = 0;
    for (size_t i = 0; i < data->task_count; i++)
        summary->missing += data->tasks[i].graded == 0;
    summary->k_count = data->job->k_count;
    for (size_t i = 0; i < summary->k_count; i++)
        summary->pass_at_k[i] = average(data, data->job->k[i]);
    summary->mean_reward = average(data, 1).value; /* as every reward is 0 or 1 */
}
