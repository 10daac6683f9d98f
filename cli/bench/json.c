#include "cli/bench/report.h"

#include "cli/console.h"

static const char *const phase_keys[SL__BENCH_PHASES] = {
    [SL__BENCH_CREATE] = "create",
    [SL__BENCH_COMMAND] = "first_command",
    [SL__BENCH_RESULT] = "first_result",
    [SL__BENCH_DESTROY] = "destroy",
};

static const char *const fault_keys[SL__FAULT_CLASSES] = {
    [SL_FAULT_PERMANENT] = "permanent",
    [SL_FAULT_RATE_LIMIT] = "rate_limit",
    [SL_FAULT_REJECTED] = "rejected",
    [SL_FAULT_AMBIGUOUS] = "ambiguous",
};

static void put_subject(struct sl__json_writer *json, const struct sl__bench_subject *subject)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "name", subject->warm_up.provider_name);
    sl__json_string(json, "image", subject->opts.image);
    sl__json_uint(json, "open_us", subject->open_us);
    sl__json_begin_object(json, "warm_up_us");
    for (size_t phase = 0; phase < SL__BENCH_PHASES; phase++)
        sl__json_uint(json, phase_keys[phase], subject->warm_up.times[phase].us[0]);
    sl__json_end_object(json);
    sl__json_end_object(json);
}

static void put_phase(struct sl__json_writer *json, const char *key, struct sl__times times)
{
    if (times.count == 0) {
        sl__json_null(json, key);
        return;
    }
    sl__json_begin_object(json, key);
    sl__json_uint(json, "p50", sl__times_percentile(times, 50));
    sl__json_uint(json, "p95", sl__times_percentile(times, 95));
    sl__json_uint(json, "p99", sl__times_percentile(times, 99));
    sl__json_uint(json, "max", sl__times_percentile(times, 100));
    sl__json_end_object(json);
}

static void put_errors(struct sl__json_writer *json, const struct sl__series *series)
{
    sl__json_begin_object(json, "errors");
    for (size_t fault = 0; fault < SL__FAULT_CLASSES; fault++) {
        sl__json_begin_object(json, fault_keys[fault]);
        sl__json_uint(json, "retried", series->retries[fault]);
        sl__json_uint(json, "failed", series->failures[fault]);
        sl__json_end_object(json);
    }
    sl__json_end_object(json);
}

static void put_histogram(struct sl__json_writer *json, struct sl__times times)
{
    sl__json_begin_array(json, "histogram");
    for (size_t binned = 0; binned < times.count;) {
        struct sl__bin bin = sl__bin_of(times.us[binned]);
        size_t count = sl__times_within(times, bin);

        sl__json_begin_object(json, NULL);
        sl__json_uint(json, "from_us", bin.from);
        sl__json_uint(json, "to_us", bin.to);
        sl__json_uint(json, "count", count);
        sl__json_end_object(json);
        binned += count;
    }
    sl__json_end_array(json);
}

static void put_series(struct sl__json_writer *json, const struct sl__series *series)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "provider", series->provider_name);
    sl__json_string(json, "mode", sl__bench_mode_names[series->mode]);
    sl__json_uint(json, "jobs", series->jobs);
    sl__json_uint(json, "interval_ms", series->interval_ms);
    sl__json_uint(json, "planned", series->count);
    sl__json_uint(json, "succeeded", series->succeeded);
    sl__json_uint(json, "failed", series->failed);
    sl__json_uint(json, "elapsed_us", series->elapsed_us);
    sl__json_double(json, "per_second", sl__series_rate(series));
    sl__json_begin_object(json, "phases_us");
    for (size_t phase = 0; phase < SL__BENCH_PHASES; phase++)
        put_phase(json, phase_keys[phase], series->times[phase]);
    sl__json_end_object(json);
    put_errors(json, series);
    put_histogram(json, series->times[SL__BENCH_RESULT]);
    sl__json_end_object(json);
}

void sl__bench_json(struct sl__console *console, const struct sl__bench_report *report)
{
    struct sl__json_writer json = sl__console_json(console);

    sl__console_begin_object(&json);
    sl__json_bool(&json, "interrupted", report->interrupted);
    sl__json_begin_array(&json, "providers");
    for (size_t i = 0; i < report->subject_count; i++)
        put_subject(&json, &report->subjects[i]);
    sl__json_end_array(&json);
    sl__json_begin_array(&json, "series");
    for (size_t i = 0; i < report->series_count; i++)
        put_series(&json, &report->series[i]);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
}
