/* Timing sandboxes: each is created, runs one command and is destroyed. */
#ifndef SL_CLI_BENCH_MEASURE_H
#define SL_CLI_BENCH_MEASURE_H

#include "cli/bench/stats.h"
#include "runtime/arena.h"

#include <sandloop/sandloop.h>

enum sl__bench_mode {
    SL__BENCH_SEQUENTIAL,
    SL__BENCH_STAGGERED,
    SL__BENCH_BURST,
    SL__BENCH_MODES
};

enum sl__bench_phase {
    SL__BENCH_CREATE,
    SL__BENCH_COMMAND,
    SL__BENCH_RESULT, /* the two together */
    SL__BENCH_DESTROY,
    SL__BENCH_PHASES
};

enum {
    SL__FAULT_CLASSES = SL_FAULT_AMBIGUOUS + 1
};

/* As flags and JSON spell them. */
extern const char *const sl__bench_mode_names[SL__BENCH_MODES];

/* One provider in one mode at one concurrency. */
struct sl__series {
    const char *label; /* for progress */
    sl_provider *provider;
    const char *provider_name; /* outlasts the provider */
    const sl_sandbox_opts *opts;
    enum sl__bench_mode mode;
    size_t count;
    size_t jobs;
    uint64_t interval_ms; /* the least time between starts */

    /* What was measured. A sandbox that was cut short by cancellation is in none of it. */
    struct sl__times times[SL__BENCH_PHASES]; /* sorted, of those that went well throughout */
    size_t succeeded;
    size_t failed;
    size_t failures[SL__FAULT_CLASSES];
    size_t retries[SL__FAULT_CLASSES];
    uint64_t elapsed_us;
    sl_error first_failure;
};

/* Providers are opened with `sink`, so that it hears of their retries. It passes all events on. */
struct sl__meter {
    sl_sink *sink;
    sl_sink *audience;
    struct sl__series *current;
};

/* The caller closes meter->sink, after the providers. `audience` may be NULL. */
sl_status sl__meter_open(struct sl__meter *meter, sl_sink *audience, sl_error *err);

/* Fill in the rest of `series`, with the times in `arena`. Waits. A sandbox that fails is a result,
 * not an error. After any error the series holds what was measured, and no sandbox is open. */
sl_status sl__measure(struct sl__series *series, struct sl__meter *meter, struct sl__arena *arena,
                      sl_error *err);

/* Sandboxes that went well, a second. */
double sl__series_rate(const struct sl__series *series);

#endif
