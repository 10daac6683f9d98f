/* What `bench` measured, as tables or as JSON. */
#ifndef SL_CLI_BENCH_REPORT_H
#define SL_CLI_BENCH_REPORT_H

#include "cli/bench/measure.h"
#include "cli/console.h"

struct sl__bench_subject {
    sl_sandbox_opts opts;
    uint64_t open_us;
    struct sl__series warm_up; /* of one sandbox, which went well */
};

struct sl__bench_report {
    struct sl__bench_subject *subjects; /* one for each provider */
    size_t subject_count;
    struct sl__series *series; /* in order of mode */
    size_t series_count;
    bool interrupted;
};

/* Both append to the console's text. */
void sl__bench_tables(struct sl__console *console, const struct sl__bench_report *report);
void sl__bench_json(struct sl__console *console, const struct sl__bench_report *report);

#endif
