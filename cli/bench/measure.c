#include "cli/bench/measure.h"

#include "cli/options.h"
#include "feedback/sink.h"
#include "runtime/error.h"
#include "runtime/task.h"

enum {
    COMMAND_MS = 60 * 1000
};

const char *const sl__bench_mode_names[SL__BENCH_MODES] = {
    [SL__BENCH_SEQUENTIAL] = "sequential",
    [SL__BENCH_STAGGERED] = "staggered",
    [SL__BENCH_BURST] = "burst",
};

/* What the workers of one series share. */
struct pace {
    struct sl__series *series;
    struct sl__origin origin;
    size_t claimed;
    sl_deadline next_start;
    uint64_t began_us;
};

static void listen_to(void *context, const sl_event *event)
{
    const struct sl__meter *meter = context;

    if (meter->current && event->kind == SL_EVENT_DIAGNOSTIC && event->error &&
        sl__same(event->phase, "create"))
        meter->current->retries[event->error->fault]++;
    sl_sink_emit(meter->audience, event);
}

sl_status sl__meter_open(struct sl__meter *meter, sl_sink *audience, sl_error *err)
{
    *meter = (struct sl__meter){.audience = audience};
    return sl_sink_open(&meter->sink, listen_to, meter, err);
}

static sl_status time_one(uint64_t us[SL__BENCH_PHASES], const struct sl__series *series,
                          sl_error *err)
{
    sl_exec_opts command = SL_EXEC_OPTS_INIT;
    sl_sandbox *box;

    command.shell = "true";
    command.timeout_ms = COMMAND_MS;
    command.check = true;

    uint64_t start = sl__now_us();
    sl_status rc =
        sl_sandbox_open(&box, series->provider, series->opts, sl_after_ms(SL_CLI_CREATE_MS), err);
    uint64_t created = sl__now_us();
    if (rc == SL_OK)
        rc = sl_exec(NULL, box, &command, err);
    uint64_t answered = sl__now_us();
    sl_status closed = sl_sandbox_close(box, rc == SL_OK ? err : NULL);

    us[SL__BENCH_CREATE] = created - start;
    us[SL__BENCH_COMMAND] = answered - created;
    us[SL__BENCH_RESULT] = answered - start;
    us[SL__BENCH_DESTROY] = sl__now_us() - answered;
    return rc == SL_OK ? closed : rc;
}

static void note_success(struct sl__series *series, const uint64_t us[SL__BENCH_PHASES])
{
    for (size_t phase = 0; phase < SL__BENCH_PHASES; phase++)
        series->times[phase].us[series->times[phase].count++] = us[phase];
    series->succeeded++;
}

static void note_failure(struct sl__series *series, const sl_error *failure)
{
    if (series->failed++ == 0)
        series->first_failure = *failure;
    series->failures[failure->fault]++;
}

static void show_progress(const struct pace *pace)
{
    const struct sl__series *series = pace->series;

    sl__emit(&pace->origin, (sl_event){.kind = SL_EVENT_PROGRESS,
                                       .key = "bench",
                                       .message = series->label,
                                       .done = series->succeeded + series->failed,
                                       .total = series->count});
}

/* Starts that fell behind for want of a slot do not bunch up to make good the time. */
static sl_status await_turn(struct pace *pace)
{
    sl_deadline now = sl_now();
    sl_deadline turn = SL_MAX(pace->next_start, now);

    pace->next_start = turn + pace->series->interval_ms;
    return turn > now ? sl_sleep_until(turn) : sl__checkpoint(SL_FOREVER);
}

/* A worker is a slot, so a sandbox's clock starts only once it has one. */
static sl_status work(void *context, sl_error *err)
{
    struct pace *pace = context;
    struct sl__series *series = pace->series;

    while (pace->claimed++ < series->count && await_turn(pace) == SL_OK) {
        uint64_t us[SL__BENCH_PHASES];
        sl_status rc = time_one(us, series, err);

        if (rc != SL_OK && sl_cancelled())
            break;
        if (rc == SL_OK)
            note_success(series, us);
        else
            note_failure(series, err);
        series->elapsed_us = sl__now_us() - pace->began_us;
        show_progress(pace);
    }
    return SL_OK;
}

static sl_status run_workers(struct pace *pace, sl_error *err)
{
    sl_scope *workers = NULL;
    sl_status rc = sl_scope_open(&workers, err);

    for (size_t i = 0; rc == SL_OK && i < SL_MIN(pace->series->jobs, pace->series->count); i++)
        rc = sl_scope_spawn(workers, work, pace, err);
    if (rc != SL_OK && workers)
        sl_scope_cancel(workers);
    pace->began_us = sl__now_us();
    sl_scope_close(workers, NULL);
    return sl_cancelled() ? sl__explain(err, SL_ECANCELED) : rc;
}

sl_status sl__measure(struct sl__series *series, struct sl__meter *meter, struct sl__arena *arena,
                      sl_error *err)
{
    struct pace pace = {series, {.sink = meter->audience}};

    for (size_t phase = 0; phase < SL__BENCH_PHASES; phase++)
        series->times[phase].us = sl__arena_alloc(arena, series->count, sizeof(uint64_t));
    if (arena->failed)
        return sl__no_memory(err);

    show_progress(&pace);
    meter->current = series;
    sl_status rc = run_workers(&pace, err);
    meter->current = NULL;
    for (size_t phase = 0; phase < SL__BENCH_PHASES; phase++)
        sl__times_sort(series->times[phase]);
    return rc;
}

double sl__series_rate(const struct sl__series *series)
{
    return series->elapsed_us ? 1e6 * (double)series->succeeded / (double)series->elapsed_us : 0;
}
