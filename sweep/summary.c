#include "sweep/summary.h"

#include "runtime/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char *sl__phase_name(enum sl__phase phase)
{
    static const char *const names[SL_PHASE_COUNT] = {
        [SL_PHASE_CREATE] = "create",   [SL_PHASE_COPY] = "copy",
        [SL_PHASE_FILES] = "files",     [SL_PHASE_SETUP] = "setup",
        [SL_PHASE_BUILD] = "build",     [SL_PHASE_AGENT] = "agent",
        [SL_PHASE_RUN] = "run",         [SL_PHASE_GRADE] = "grade",
        [SL_PHASE_COLLECT] = "collect", [SL_PHASE_TEARDOWN] = "teardown",
        [SL_PHASE_DESTROY] = "destroy",
    };

    return names[phase];
}

void sl__json_thousandths(struct sl__json_writer *json, const char *key, uint64_t count)
{
    char text[32] = "0";

    if (count > 0)
        snprintf(text, sizeof text, "%" PRIu64 ".%03u", count / 1000, (unsigned)(count % 1000));
    sl__json_raw(json, key, sl__text(text));
}

void sl__json_phases(struct sl__json_writer *json, const char *key,
                     const uint64_t us[SL_PHASE_COUNT])
{
    sl__json_begin_object(json, key);
    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++)
        sl__json_thousandths(json, sl__phase_name(phase), us[phase]);
    sl__json_end_object(json);
}

sl_status sl__summary_score(struct sl__summary *summary, const struct sl__ledger *ledgers,
                            size_t count, const struct sl__ks *ks, sl_error *err)
{
    if (!ledgers[0].variant) {
        sl__score_ledger(&summary->overall, ledgers, ks);
        return SL_OK;
    }
    sl__summary_free(summary);
    summary->variants = calloc(count, sizeof *summary->variants);
    if (!summary->variants)
        return sl__no_memory(err);
    summary->variant_count = count;
    for (size_t i = 0; i < count; i++)
        sl__score_ledger(&summary->variants[i], &ledgers[i], ks);
    sl__score_totals(&summary->overall, summary->variants, count);
    return SL_OK;
}

void sl__json_interval(struct sl__json_writer *json, const char *key, struct sl__estimate estimate)
{
    if (isnan(estimate.low)) {
        sl__json_null(json, key);
        return;
    }
    sl__json_begin_array(json, key);
    sl__json_double(json, NULL, estimate.low);
    sl__json_double(json, NULL, estimate.high);
    sl__json_end_array(json);
}

enum facet {
    VALUE,
    INTERVAL,
    WHY_LEFT_OUT,
};

static void put_by_k(struct sl__json_writer *json, const char *key, const struct sl__score *score,
                     enum facet facet)
{
    sl__json_begin_object(json, key);
    for (size_t i = 0; i < score->k_count; i++) {
        const struct sl__pass_at_k *at_k = &score->pass_at_k[i];
        char k[24];

        snprintf(k, sizeof k, "%" PRIu64, at_k->k);
        if (at_k->left_out[0] && facet == WHY_LEFT_OUT)
            sl__json_string(json, k, at_k->left_out);
        else if (!at_k->left_out[0] && facet == VALUE)
            sl__json_double(json, k, at_k->estimate.value);
        else if (!at_k->left_out[0] && facet == INTERVAL)
            sl__json_interval(json, k, at_k->estimate);
    }
    sl__json_end_object(json);
}

void sl__json_counts(struct sl__json_writer *json, const struct sl__score *score)
{
    sl__json_uint(json, "planned", score->counts.planned);
    sl__json_uint(json, "attempts", score->counts.attempts);
    sl__json_uint(json, "passed", score->counts.passed);
    sl__json_uint(json, "failed", score->counts.failed);
    sl__json_uint(json, "timeout", score->counts.timeout);
    sl__json_uint(json, "error", score->counts.error);
    sl__json_uint(json, "starved", score->counts.starved);
}

static void put_score(struct sl__json_writer *json, const struct sl__score *score)
{
    sl__json_counts(json, score);
    sl__json_uint(json, "tasks", score->tasks);
    sl__json_uint(json, "missing", score->missing);
    put_by_k(json, "pass_at_k", score, VALUE);
    put_by_k(json, "pass_at_k_interval", score, INTERVAL);
    put_by_k(json, "pass_at_k_left_out", score, WHY_LEFT_OUT);
    sl__json_double(json, "mean_reward", score->reward.value);
    sl__json_interval(json, "mean_reward_interval", score->reward);
}

void sl__summary_members(struct sl__json_writer *json, const struct sl__summary *summary)
{
    sl__json_uint(json, "format", SL_RUN_FORMAT);
    sl__json_string(json, "name", summary->name);
    put_score(json, &summary->overall);
    sl__json_begin_object(json, "variants");
    for (size_t i = 0; i < summary->variant_count; i++) {
        sl__json_begin_object(json, summary->variants[i].variant);
        put_score(json, &summary->variants[i]);
        sl__json_end_object(json);
    }
    sl__json_end_object(json);
    sl__json_uint(json, "resumed", summary->resumed);
    sl__json_uint(json, "kept", summary->kept);
    sl__json_string(json, "cleanup_error",
                    summary->cleanup_error.status ? summary->cleanup_error.message : NULL);
    sl__json_begin_object(json, "timings");
    sl__json_uint(json, "jobs", summary->jobs);
    sl__json_thousandths(json, "wall_ms", summary->wall_us);
    sl__json_phases(json, "phase_ms", summary->phase_us);
    sl__json_end_object(json);
}

sl_status sl__summary_json(struct sl__buffer *out, const struct sl__summary *summary)
{
    struct sl__json_writer json = {.out = out, .pretty = true};

    sl__json_begin_object(&json, NULL);
    sl__summary_members(&json, summary);
    sl__json_end_object(&json);
    return sl__buffer_puts(out, "\n");
}

void sl__summary_free(struct sl__summary *summary)
{
    free(summary->variants);
    summary->variants = NULL;
    summary->variant_count = 0;
}
