/* Measuring the host provider, with creates that fail on cue. */
#include "cli/bench/report.h"
#include "providers/builtin.h"
#include "runtime/error.h"
#include "support/harness.h"

static struct {
    const char *cues; /* one for each create: l, r, a or p is the class that it fails with */
    size_t live, most_live;
} stage;

static sl_status create(struct sl__box **out, void *state, const struct sl__order *order,
                        sl_deadline deadline, sl_error *err)
{
    static const char classes[] = {[SL_FAULT_PERMANENT] = 'p',
                                   [SL_FAULT_RATE_LIMIT] = 'l',
                                   [SL_FAULT_REJECTED] = 'r',
                                   [SL_FAULT_AMBIGUOUS] = 'a'};
    const char *cue = *stage.cues ? memchr(classes, *stage.cues++, sizeof classes) : NULL;

    if (cue) {
        sl_fail(err, SL_ECREATE, "cue %c", *cue);
        sl__error_classify(err, (sl_fault)(cue - classes));
        return SL_ECREATE;
    }
    stage.live++;
    stage.most_live = SL_MAX(stage.most_live, stage.live);
    return sl__host_driver.create(out, state, order, deadline, err);
}

static sl_status destroy(struct sl__box *box, sl_deadline deadline, sl_error *err)
{
    stage.live--;
    return sl__host_driver.destroy(box, deadline, err);
}

static void measure(struct sl__series *series, struct sl__arena *arena, const char *cues)
{
    struct sl__driver driver = sl__host_driver;
    sl_provider_opts opts = SL_PROVIDER_OPTS_INIT;
    struct sl__meter meter;
    sl_error err;

    stage.cues = cues;
    stage.most_live = 0;
    driver.create = create;
    driver.destroy = destroy;
    series->provider_name = "flaky";
    assert_ok(sl__meter_open(&meter, NULL, &err));
    opts.sink = meter.sink;
    opts.settings = (const char *const[]){"retry_delay=1ms", NULL};
    assert_ok(sl__provider_open(&series->provider, &driver, &opts, soon(), &err));
    assert_ok(sl__measure(series, &meter, arena, &err));
    assert_ok(sl_provider_close(series->provider, &err));
    sl_sink_close(meter.sink);
    assert_int_equal(stage.live, 0);
}

static void assert_shown(struct sl__series *series, const char *in_tables, const char *in_json)
{
    struct sl__bench_report report = {.series = series, .series_count = 1};
    struct sl__console console = {0};

    sl__bench_tables(&console, &report);
    assert_contains(console.text.data, in_tables);
    sl__buffer_truncate(&console.text, 0);
    sl__bench_json(&console, &report);
    assert_contains(console.text.data, in_json);
    sl__buffer_free(&console.text);
}

static void errors_are_counted_by_class(void)
{
    struct sl__series series = {.count = 5, .jobs = 1};
    struct sl__arena arena = {0};

    measure(&series, &arena, "llr.pa.rrrr");
    assert_int_equal(series.succeeded, 2);
    assert_int_equal(series.times[SL__BENCH_RESULT].count, 2);
    assert_int_equal(series.failed, 3);
    assert_memory_equal(series.retries,
                        ((size_t[]){[SL_FAULT_RATE_LIMIT] = 2, [SL_FAULT_REJECTED] = 4, 0}),
                        sizeof series.retries);
    assert_memory_equal(series.failures, ((size_t[]){1, 0, 1, 1}), sizeof series.failures);
    assert_contains(series.first_failure.message, "cue p");
    assert_shown(&series, "rate limit  retried                   2\n",
                 "\"rate_limit\": {\n          \"retried\": 2,");
    sl__arena_free(&arena);
}

static void a_series_with_no_success_has_no_times(void)
{
    struct sl__series series = {.count = 2, .jobs = 2};
    struct sl__arena arena = {0};

    measure(&series, &arena, "pp");
    assert_true(sl__series_rate(&series) == 0);
    assert_shown(&series, "p50                   -\n", "\"create\": null");
    sl__arena_free(&arena);
}

/* If it were, the times would add up to more than the slots had. */
static void waiting_for_a_slot_is_not_charged(void)
{
    struct sl__series series = {.count = 30, .jobs = 3};
    struct sl__arena arena = {0};
    uint64_t charged = 0;

    measure(&series, &arena, "");
    assert_int_equal(series.succeeded, 30);
    assert_int_equal(stage.most_live, 3);
    for (size_t i = 0; i < series.succeeded; i++)
        charged += series.times[SL__BENCH_RESULT].us[i] + series.times[SL__BENCH_DESTROY].us[i];
    assert_true(charged <= series.jobs * series.elapsed_us);
    sl__arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(errors_are_counted_by_class),
        task_test(a_series_with_no_success_has_no_times),
        task_test(waiting_for_a_slot_is_not_charged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
