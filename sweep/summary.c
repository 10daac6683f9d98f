#include "sweep/summary.h"

#include <inttypes.h>
#include <stdio.h>

const char *sl__phase_name(enum sl__phase phase)
{
    static const char *const names[SL_PHASE_COUNT] = {
        [SL_PHASE_CREATE] = "create",     [SL_PHASE_COPY] = "copy",
        [SL_PHASE_FILES] = "files",       [SL_PHASE_SETUP] = "setup",
        [SL_PHASE_BUILD] = "build",       [SL_PHASE_RUN] = "run",
        [SL_PHASE_TEARDOWN] = "teardown", [SL_PHASE_DESTROY] = "destroy",
    };

    return names[phase];
}

static void put_ms(struct sl__json_writer *json, const char *key, uint64_t us)
{
    char text[32] = "0";

    if (us > 0)
        snprintf(text, sizeof text, "%" PRIu64 ".%03u", us / 1000, (unsigned)(us % 1000));
    sl__json_raw(json, key, sl__text(text));
}

void sl__json_phases(struct sl__json_writer *json, const char *key,
                     const uint64_t us[SL_PHASE_COUNT])
{
    sl__json_begin_object(json, key);
    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++)
        put_ms(json, sl__phase_name(phase), us[phase]);
    sl__json_end_object(json);
}

static void put_scores(struct sl__json_writer *json, const char *key,
                       const struct sl__summary *summary, bool left_out)
{
    sl__json_begin_object(json, key);
    for (size_t i = 0; i < summary->k_count; i++) {
        const struct sl__pass_at_k *score = &summary->pass_at_k[i];
        char k[24];

        snprintf(k, sizeof k, "%" PRIu64, score->k);
        if (left_out && score->left_out[0])
            sl__json_string(json, k, score->left_out);
        else if (!left_out && !score->left_out[0])
            sl__json_double(json, k, score->value);
    }
    sl__json_end_object(json);
}

sl_status sl__summary_json(struct sl__buffer *out, const struct sl__summary *summary)
{
    struct sl__json_writer json = {.out = out, .pretty = true};

    sl__json_begin_object(&json, NULL);
    sl__json_uint(&json, "format", SL_RUN_FORMAT);
    sl__json_string(&json, "name", summary->name);
    sl__json_uint(&json, "planned", summary->planned);
    sl__json_uint(&json, "attempts", summary->attempts);
    sl__json_uint(&json, "passed", summary->passed);
    sl__json_uint(&json, "failed", summary->failed);
    sl__json_uint(&json, "timeout", summary->timeout);
    sl__json_uint(&json, "error", summary->error);
    sl__json_uint(&json, "tasks", summary->tasks);
    sl__json_uint(&json, "missing", summary->missing);
    put_scores(&json, "pass_at_k", summary, false);
    put_scores(&json, "pass_at_k_left_out", summary, true);
    sl__json_double(&json, "mean_reward", summary->mean_reward);
    sl__json_string(&json, "cleanup_error",
                    summary->cleanup_error.status ? summary->cleanup_error.message : NULL);
    sl__json_begin_object(&json, "timings");
    sl__json_uint(&json, "jobs", summary->jobs);
    put_ms(&json, "wall_ms", summary->wall_us);
    sl__json_phases(&json, "phase_ms", summary->phase_us);
    sl__json_end_object(&json);
    sl__json_end_object(&json);
    return sl__buffer_puts(out, "\n");
}
