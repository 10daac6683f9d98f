#include "sweep/report/pairing.h"

#include "runtime/error.h"

#include <math.h>
#include <stdlib.h>

/* The same rewards, added in another order, differ by less than this share of themselves. */
#define ROUNDING 1e-12L

long double sl__task_measure(const struct sl__ledger_task *task, uint64_t k)
{
    if (k > 1)
        return sl__pass_at_k(task->graded, task->passed, k);
    return (k == 1 ? (long double)task->passed : task->rewards) / (long double)task->graded;
}

static long double gain_in(const struct sl__change *pair, uint64_t k)
{
    long double a = sl__task_measure(pair->a, k);
    long double b = sl__task_measure(pair->b, k);

    return fabsl(b - a) > ROUNDING * fabsl(a) ? b - a : 0;
}

/* Fill `changes` with every pair, changed or not. Returns the fewest attempts that any has. */
static uint64_t pair_tasks(struct sl__pairing *out)
{
    uint64_t fewest = UINT64_MAX;

    for (size_t i = 0; i < out->b->task_count; i++)
        out->only_b += out->b->tasks[i].graded > 0;
    for (size_t i = 0; i < out->a->task_count; i++) {
        const struct sl__ledger_task *a = &out->a->tasks[i];
        size_t twin = sl__ledger_find(out->b, a->id);

        if (a->graded == 0)
            continue;
        if (twin == SL_NO_TASK || out->b->tasks[twin].graded == 0) {
            out->only_a++;
            continue;
        }
        out->changes[out->paired++] = (struct sl__change){a, &out->b->tasks[twin]};
        fewest = SL_MIN(fewest, SL_MIN(a->graded, out->b->tasks[twin].graded));
    }
    out->only_b -= out->paired;
    return fewest;
}

static struct sl__difference measure(const struct sl__pairing *pairs, uint64_t k)
{
    struct sl__moments a = {0};
    struct sl__moments b = {0};
    struct sl__moments gains = {0};

    for (size_t i = 0; i < pairs->paired; i++) {
        sl__moments_add(&a, sl__task_measure(pairs->changes[i].a, k));
        sl__moments_add(&b, sl__task_measure(pairs->changes[i].b, k));
        sl__moments_add(&gains, gain_in(&pairs->changes[i], k));
    }

    struct sl__estimate estimate = sl__estimate_mean(&gains);
    if (k > 0 && !isnan(estimate.low)) {
        estimate.low = fmax(estimate.low, -1);
        estimate.high = fmin(estimate.high, 1);
    }
    return (struct sl__difference){k, sl__estimate_mean(&a).value, sl__estimate_mean(&b).value,
                                   estimate};
}

static int by_gain(const void *left, const void *right)
{
    const struct sl__change *one = left;
    const struct sl__change *other = right;

    if (one->gain != other->gain)
        return one->gain < other->gain ? -1 : 1;
    return (one->a > other->a) - (one->a < other->a);
}

static void keep_changed(struct sl__pairing *out)
{
    for (size_t i = 0; i < out->paired; i++) {
        struct sl__change pair = out->changes[i];

        pair.gain = (double)gain_in(&pair, 1);
        if (pair.gain == 0)
            pair.gain = (double)gain_in(&pair, 0);
        out->changes[out->better + out->worse] = pair;
        out->better += pair.gain > 0;
        out->worse += pair.gain < 0;
    }
    qsort(out->changes, out->better + out->worse, sizeof *out->changes, by_gain);
}

sl_status sl__pairing_make(struct sl__pairing *out, const struct sl__ledger *a,
                           const struct sl__ledger *b, const struct sl__ks *ks, sl_error *err)
{
    *out = (struct sl__pairing){a, b, .changes = calloc(a->task_count + 1, sizeof *out->changes)};
    if (!out->changes)
        return sl__no_memory(err);

    uint64_t fewest = pair_tasks(out);
    out->pass_at_k[out->k_count++] = measure(out, 1);
    for (size_t i = 0; i < ks->count; i++) {
        if (ks->values[i] > 1 && ks->values[i] <= fewest)
            out->pass_at_k[out->k_count++] = measure(out, ks->values[i]);
    }
    out->reward = measure(out, 0);
    keep_changed(out);
    return SL_OK;
}

void sl__pairing_free(struct sl__pairing *pairing)
{
    free(pairing->changes);
}
