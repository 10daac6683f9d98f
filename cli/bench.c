/* sandloop bench */
#include "cli/bench/report.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/picks.h"
#include "formats/units.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "runtime/task.h"

#include <inttypes.h>
#include <strings.h>

enum {
    DEFAULT_COUNT = 50,
    DEFAULT_INTERVAL_MS = 100,
    MOST_SANDBOXES = 1000 * 1000,
    MOST_JOBS = 10 * 1000,
    MOST_JOBS_VALUES = 32,
    LONGEST_INTERVAL_MS = 60 * 60 * 1000,
};

static const struct sl__flag provider_flag = {"--provider", .value = "NAME", .repeats = true,
                                              .help = "what to measure (default: local)"};
static const struct sl__flag count_flag = {"--count", "-n", "N",
                                           "sandboxes in each column (default: 50)"};
static const struct sl__flag jobs_flag = {"--jobs", "-j", "N", "the most sandboxes at once",
                                          .repeats = true};
static const struct sl__flag mode_flag = {"--mode", .value = "NAME", .repeats = true,
                                          .help = "sequential, staggered or burst"};
static const struct sl__flag interval_flag = {"--interval", .value = "TIME",
                                              .help = "between staggered starts (default: 100ms)"};

struct bench {
    struct sl__cli *cli;
    uint64_t count;
    uint64_t interval_ms;
    bool modes[SL__BENCH_MODES];
    uint64_t jobs[MOST_JOBS_VALUES]; /* a lone 0 stands for what suits each provider */
    size_t jobs_count;
    struct sl__meter meter;
    struct sl__bench_report report;
    size_t planned; /* series, of which the report counts those that were begun */
};

/* ---- Flags ---- */

static sl_status parse_count(uint64_t *out, const char *text, uint64_t most, sl_error *err)
{
    sl_status rc = sl__count_parse(out, text, err);

    if (rc == SL_OK && (*out == 0 || *out > most))
        return sl_fail(err, SL_EINVAL, "it must be from 1 to %" PRIu64, most);
    return rc;
}

static sl_status parse_sandboxes(uint64_t *out, const char *text, sl_error *err)
{
    return parse_count(out, text, MOST_SANDBOXES, err);
}

static sl_status parse_interval(uint64_t *out, const char *text, sl_error *err)
{
    sl_status rc = sl__duration_parse(out, text, err);

    if (rc == SL_OK && *out > LONGEST_INTERVAL_MS)
        return sl_fail(err, SL_EINVAL, "it must be an hour at most");
    return rc;
}

static sl_status read_jobs(struct bench *bench, sl_error *err)
{
    const char *const *items;
    sl_status rc = sl__pick_items(&items, bench->cli, &jobs_flag, err);

    if (rc != SL_OK)
        return rc;
    bench->jobs_count = SL_MAX(sl__strings_count(items), (size_t)1);
    if (bench->jobs_count > MOST_JOBS_VALUES)
        rc = sl_fail(err, SL_EINVAL, "it takes %d values at most", MOST_JOBS_VALUES);
    for (size_t i = 0; rc == SL_OK && items[i]; i++)
        rc = parse_count(&bench->jobs[i], items[i], MOST_JOBS, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "%s", jobs_flag.name);
    return rc;
}

static sl_status read_modes(struct bench *bench, sl_error *err)
{
    const char *const *items;
    sl_status rc = sl__pick_items(&items, bench->cli, &mode_flag, err);

    if (rc != SL_OK)
        return rc;
    for (size_t mode = 0; mode < SL__BENCH_MODES; mode++)
        bench->modes[mode] = !*items;
    for (; *items; items++) {
        size_t mode = 0;

        while (mode < SL__BENCH_MODES && strcasecmp(*items, sl__bench_mode_names[mode]) != 0)
            mode++;
        if (mode == SL__BENCH_MODES) {
            sl_fail(err, SL_EINVAL, "--mode: there is no mode `%s`", *items);
            sl__error_suggest(err, "Choose sequential, staggered or burst.");
            return SL_EINVAL;
        }
        bench->modes[mode] = true;
    }
    return SL_OK;
}

static sl_status refuse_idle_flags(const struct bench *bench, sl_error *err)
{
    const struct sl__args *args = &bench->cli->args;
    bool staggered = bench->modes[SL__BENCH_STAGGERED];

    if (sl__args_value(args, &interval_flag) && !staggered)
        return sl_fail(err, SL_EINVAL, "--interval needs the staggered mode");
    if (sl__args_value(args, &jobs_flag) && !staggered && !bench->modes[SL__BENCH_BURST])
        return sl_fail(err, SL_EINVAL, "--jobs needs the staggered or the burst mode");
    return SL_OK;
}

static sl_status read_flags(struct bench *bench, sl_error *err)
{
    const struct sl__args *args = &bench->cli->args;
    sl_status rc = sl__option_amount(&bench->count, args, &count_flag, parse_sandboxes, err);

    if (rc == SL_OK)
        rc = sl__option_amount(&bench->interval_ms, args, &interval_flag, parse_interval, err);
    if (rc == SL_OK)
        rc = read_jobs(bench, err);
    if (rc == SL_OK)
        rc = read_modes(bench, err);
    return rc == SL_OK ? refuse_idle_flags(bench, err) : rc;
}

/* ---- Providers ---- */

static sl_status open_subject(struct bench *bench, const char *name, sl_error *err)
{
    struct sl__bench_subject *subject = &bench->report.subjects[bench->report.subject_count];
    sl_provider_opts opts = SL_PROVIDER_OPTS_INIT;
    struct sl__sandbox_choice choice;
    sl_provider *provider;

    sl_status rc = sl__option_sandbox(&choice, bench->cli, name, err);
    if (rc != SL_OK)
        return rc;
    opts.sink = bench->meter.sink;

    uint64_t start = sl__now_us();
    rc = sl_provider_open(&provider, choice.provider, &opts, sl_after_ms(SL_CLI_CREATE_MS), err);
    if (rc != SL_OK)
        return rc;
    subject->open_us = sl__now_us() - start;
    subject->opts = choice.opts;
    subject->opts.attempt = "bench";

    name = sl__arena_string(&bench->cli->arena, sl_provider_describe(provider)->name);
    subject->warm_up = (struct sl__series){
        .label = sl__arena_printf(&bench->cli->arena, "%s, warm-up", choice.provider),
        .provider = provider,
        .provider_name = name,
        .opts = &subject->opts,
        .count = 1,
        .jobs = 1,
    };
    bench->report.subject_count++;
    return bench->cli->arena.failed ? sl__no_memory(err) : SL_OK;
}

static sl_status open_subjects(struct bench *bench, sl_error *err)
{
    struct sl__cli *cli = bench->cli;
    bool named = sl__args_value(&cli->args, &provider_flag) != NULL;
    const struct sl__driver *const *drivers;
    size_t count = 1;

    sl_status rc = sl__pick_drivers(&drivers, cli, &provider_flag, err);
    if (rc != SL_OK)
        return rc;
    while (named && drivers[count])
        count++;
    bench->report.subjects = sl__arena_alloc(&cli->arena, count, sizeof *bench->report.subjects);
    if (!bench->report.subjects)
        return sl__no_memory(err);
    for (size_t i = 0; rc == SL_OK && i < count; i++)
        rc = open_subject(bench, named ? drivers[i]->info.name : NULL, err);
    return rc;
}

static bool takes_image(const struct sl__bench_subject *subject)
{
    return sl_provider_describe(subject->warm_up.provider)->capabilities & SL_CAN_IMAGE;
}

/* An image that no provider takes stays, to be refused. */
static sl_status settle_options(const struct sl__bench_report *report, sl_error *err)
{
    bool image_is_taken = false;
    sl_status rc = SL_OK;

    for (size_t i = 0; i < report->subject_count; i++)
        image_is_taken |= takes_image(&report->subjects[i]);
    for (size_t i = 0; rc == SL_OK && i < report->subject_count; i++) {
        struct sl__bench_subject *subject = &report->subjects[i];

        if (image_is_taken && !takes_image(subject))
            subject->opts.image = NULL;
        rc = sl_sandbox_check(subject->warm_up.provider, &subject->opts, err);
    }
    return rc;
}

/* All come before any measuring, so that a provider that does not work wastes no time. */
static sl_status warm_up(struct bench *bench, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t i = 0; rc == SL_OK && i < bench->report.subject_count; i++) {
        struct sl__series *series = &bench->report.subjects[i].warm_up;

        rc = sl__measure(series, &bench->meter, &bench->cli->arena, err);
        if (rc == SL_OK && series->failed) {
            rc = sl__error_copy(err, &series->first_failure);
            sl__error_wrap(err, "%s", series->label);
        }
    }
    return rc;
}

/* ---- Series ---- */

static void plan_series(struct bench *bench, const struct sl__bench_subject *subject,
                        enum sl__bench_mode mode, size_t jobs)
{
    const struct sl__series *like = &subject->warm_up;

    if (jobs == 0)
        jobs = SL_MAX(sl_provider_describe(like->provider)->default_jobs, (size_t)1);
    bench->report.series[bench->planned++] = (struct sl__series){
        .label = sl__arena_printf(&bench->cli->arena, "%s, %s, %zu at once", like->provider_name,
                                  sl__bench_mode_names[mode], jobs),
        .provider = like->provider,
        .provider_name = like->provider_name,
        .opts = like->opts,
        .mode = mode,
        .count = (size_t)bench->count,
        .jobs = jobs,
        .interval_ms = mode == SL__BENCH_STAGGERED ? bench->interval_ms : 0,
    };
}

static sl_status plan(struct bench *bench, sl_error *err)
{
    struct sl__bench_report *report = &bench->report;
    size_t most = SL__BENCH_MODES * report->subject_count * bench->jobs_count;

    report->series = sl__arena_alloc(&bench->cli->arena, most, sizeof *report->series);
    for (enum sl__bench_mode mode = 0; report->series && mode < SL__BENCH_MODES; mode++) {
        bool alone = mode == SL__BENCH_SEQUENTIAL;

        for (size_t i = 0; bench->modes[mode] && i < report->subject_count; i++) {
            for (size_t j = 0; j < (alone ? 1 : bench->jobs_count); j++)
                plan_series(bench, &report->subjects[i], mode, alone ? 1 : (size_t)bench->jobs[j]);
        }
    }
    return bench->cli->arena.failed ? sl__no_memory(err) : SL_OK;
}

static sl_status measure_all(struct bench *bench, sl_error *err)
{
    struct sl__bench_report *report = &bench->report;
    sl_status rc = SL_OK;

    while (rc == SL_OK && report->series_count < bench->planned)
        rc = sl__measure(&report->series[report->series_count++], &bench->meter, &bench->cli->arena,
                         err);
    report->interrupted = rc != SL_OK;
    for (size_t i = 0; rc == SL_OK && i < report->series_count; i++) {
        const struct sl__series *series = &report->series[i];

        if (series->failed) {
            rc = sl__error_copy(err, &series->first_failure);
            sl__error_wrap(err, "%s: %zu failed, the first with", series->label, series->failed);
        }
    }
    return rc;
}

static sl_status run(struct sl__cli *cli, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct bench bench = {cli, DEFAULT_COUNT, DEFAULT_INTERVAL_MS};
    const struct sl__bench_report *report = &bench.report;
    sl_status rc = read_flags(&bench, err);

    if (rc == SL_OK)
        rc = sl__meter_open(&bench.meter, sl__profile_sink(console->profile), err);
    if (rc == SL_OK)
        rc = open_subjects(&bench, err);
    if (rc == SL_OK)
        rc = settle_options(report, err);
    if (rc == SL_OK)
        rc = plan(&bench, err);
    if (rc == SL_OK)
        rc = warm_up(&bench, err);
    if (rc == SL_OK)
        rc = measure_all(&bench, err);

    for (size_t i = 0; i < report->subject_count; i++)
        rc = sl__cli_close_provider(cli, report->subjects[i].warm_up.provider, rc, err);
    sl_sink_close(bench.meter.sink);
    if (report->series_count == 0)
        return rc;

    sl__console_end_progress(console);
    if (console->json)
        sl__bench_json(console, report);
    else
        sl__bench_tables(console, report);
    sl_status printed = sl__console_print(console, rc == SL_OK ? err : NULL);
    return rc == SL_OK ? printed : rc;
}

const struct sl__subcommand sl__bench_command = {
    .name = "bench",
    .operands = "",
    .summary = "Time sandboxes from create to the first command's result",
    .details = "It measures them one at a time, staggered and in a burst, after one warm-up.\n"
               "--provider, --jobs and --mode also take lists with commas, and the results are\n"
               "shown side by side. --jobs is by default what suits each provider.\n"
               "\n"
               "Example:\n"
               "  sandloop bench --provider local,docker --image busybox --jobs 4,16\n",
    .flags = (const struct sl__flag *const[]){&provider_flag, &count_flag, &jobs_flag, &mode_flag,
                                              &interval_flag, &sl__set_flag, &sl__image_flag,
                                              &sl__profile_flag, &sl__json_flag, NULL},
    .run = run,
};
