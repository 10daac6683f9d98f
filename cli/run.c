/* sandloop run */
#include "sweep/run.h"
#include "cli/commands.h"
#include "cli/keep_option.h"
#include "cli/options.h"
#include "cli/outline.h"
#include "cli/summary.h"
#include "formats/units.h"
#include "runtime/error.h"
#include "sweep/preview.h"

#include <math.h>
#include <unistd.h>

static const struct sl__flag tasks_flag = {"--tasks", .value = "FILE",
                                           .help = "the tasks, in place of the job's"};
static const struct sl__flag samples_flag = {
    "--samples", .value = "FILE", .help = "the samples, in place of the job's; - streams stdin"};
static const struct sl__flag out_flag = {"--out", "-o", "DIR",
                                         "the run's folder (default: runs/NAME)"};
static const struct sl__flag jobs_flag = {"--jobs", "-j", "N",
                                          "attempts at once (default: what suits the provider)"};
static const struct sl__flag limit_flag = {"--limit", .value = "N",
                                           .help = "only the first N tasks"};
static const struct sl__flag shard_flag = {"--shard", .value = "I/N",
                                           .help = "only every Nth task, from task I; I is from 0"};
static const struct sl__flag recheck_flag = {"--recheck-timeouts",
                                             .help = "run starved timeouts again, one to a core"};
static const struct sl__flag fail_under_flag = {
    "--fail-under", .value = "SCORE", .help = "exit with 7 if pass@1 is below this fraction"};
static const struct sl__flag dry_run_flag = {
    "--dry-run", .help = "check the job, and show its first attempt filled in"};

struct request {
    struct sl__cli *cli;
    struct sl__job *job;
    struct sl__run_opts opts;
    double least_score; /* NaN if any will do */
    struct sl__port *input;
};

static sl_status read_shard(struct sl__shard *out, struct sl__cli *cli, sl_error *err)
{
    const char *given = sl__args_value(&cli->args, &shard_flag);
    char *count = sl__arena_string(&cli->arena, given);
    const char *index = strsep(&count, "/");

    if (!given || (count && sl__count_parse(&out->index, index, NULL) == SL_OK &&
                   sl__count_parse(&out->count, count, NULL) == SL_OK && out->index < out->count))
        return SL_OK;
    sl_fail(err, SL_EINVAL, "--shard: \"%.80s\" is not a shard", given);
    sl__error_suggest(err, "Shards count from 0: those of four are 0/4 to 3/4.");
    return SL_EINVAL;
}

static sl_status read_least_score(double *out, const struct sl__args *args, sl_error *err)
{
    const char *given = sl__args_value(args, &fail_under_flag);

    *out = NAN;
    if (!given || (sl__signed_number_parse(out, given, NULL) == SL_OK && *out >= 0 && *out <= 1))
        return SL_OK;
    sl_fail(err, SL_EINVAL, "--fail-under: \"%.80s\" is not a fraction from 0 to 1", given);
    sl__error_suggest(err, "Write 80%% as 0.8.");
    return SL_EINVAL;
}

static sl_status read_flags(struct request *request, sl_error *err)
{
    const struct sl__args *args = &request->cli->args;
    struct sl__run_opts *opts = &request->opts;
    uint64_t jobs = 0;
    sl_status rc = sl__option_amount(&jobs, args, &jobs_flag, sl__count_parse, err);

    opts->jobs = (size_t)jobs;
    opts->folder = sl__args_value(args, &out_flag);
    opts->recheck_timeouts = sl__args_value(args, &recheck_flag) != NULL;
    if (rc == SL_OK)
        rc = sl__option_amount(&opts->selection.limit, args, &limit_flag, sl__count_parse, err);
    if (rc == SL_OK)
        rc = read_shard(&opts->selection.shard, request->cli, err);
    return rc == SL_OK ? read_least_score(&request->least_score, args, err) : rc;
}

static sl_status read_stdin(sl_bytes *out, void *context, sl_error *err)
{
    struct request *request = context;
    sl_status rc =
        request->input ? SL_OK : sl__port_open_reader(&request->input, STDIN_FILENO, err);

    return rc == SL_OK ? sl__explain(err, sl__port_read(out, request->input, SL_FOREVER)) : rc;
}

static sl_status print_line(void *context, sl_bytes line, sl_error *err)
{
    struct sl__console *console = &((struct request *)context)->cli->console;

    return sl__console_stream(console, line, err);
}

static sl_status load_job(struct request *request, sl_error *err)
{
    struct sl__cli *cli = request->cli;
    struct sl__job_source source = {
        .path = cli->args.operands[0],
        .tasks = sl__args_value(&cli->args, &tasks_flag),
        .samples = sl__args_value(&cli->args, &samples_flag),
        .overrides = sl__option_overrides(cli, NULL),
    };
    sl_status rc =
        source.overrides ? sl__job_load(&request->job, &source, err) : sl__no_memory(err);

    if (request->job && request->job->streamed) {
        request->opts.read_samples = read_stdin;
        request->opts.on_line = print_line;
    }
    return rc;
}

static sl_status preview(struct request *request, sl_error *err)
{
    struct sl__console *console = &request->cli->console;
    sl_status rc = sl__preview(&console->text, request->job, &request->opts, err);

    if (rc == SL_OK && !console->json)
        rc = sl__outline(&console->text, err);
    return rc == SL_OK ? sl__console_print(console, err) : rc;
}

static sl_status check_score(const struct sl__score *score, double least, sl_error *err)
{
    /* The mean of many fractions may fall a last bit short of the one that it is. */
    if (isnan(least) || score->pass_at_1 >= least - 1e-12)
        return SL_OK;
    if (isnan(score->pass_at_1))
        sl_fail(err, SL_ESCORE, "no attempt was graded, so pass@1 is not at least %g", least);
    else
        sl_fail(err, SL_ESCORE, "pass@1 is %.6f, which is below %g", score->pass_at_1, least);
    if (score->variant)
        sl__error_wrap(err, "variant %.80s", score->variant);
    return SL_ESCORE;
}

static sl_status judge(const struct sl__summary *summary, double least, sl_error *err)
{
    sl_status rc = sl__run_outcome(summary, err);

    if (rc == SL_OK && summary->variant_count == 0)
        rc = check_score(&summary->overall, least, err);
    for (size_t i = 0; rc == SL_OK && i < summary->variant_count; i++)
        rc = check_score(&summary->variants[i], least, err);
    return rc;
}

/* A stream's stdout has only its result lines. */
static sl_status show_summary(const struct request *request, const struct sl__summary *summary,
                              sl_error *err)
{
    struct sl__console *console = &request->cli->console;

    sl__console_end_progress(console);
    if (console->json)
        sl__summary_json(&console->text, summary);
    else
        sl__summary_text(console, summary);
    if (request->job->streamed)
        sl__console_complain(console);
    return sl__console_print(console, err);
}

static sl_status run_job(struct request *request, sl_error *err)
{
    struct sl__cli *cli = request->cli;
    struct sl__run_opts *opts = &request->opts;
    struct sl__summary summary = {0};
    sl_status rc = sl__option_keep(&opts->keep, &opts->registry, &cli->args, err);

    if (rc == SL_OK)
        rc = sl__cli_open_provider(&opts->provider, cli, sl__job_provider(request->job), err);
    if (rc == SL_OK)
        rc = sl__run(&summary, request->job, opts, err);
    if (rc == SL_OK)
        rc = judge(&summary, request->least_score, err);
    rc = sl__cli_close_provider(cli, opts->provider, rc, err);
    sl_registry_close(opts->registry);

    sl_status shown = summary.name ? show_summary(request, &summary, rc ? NULL : err) : SL_OK;
    sl__summary_free(&summary);
    return rc == SL_OK ? shown : rc;
}

static sl_status run(struct sl__cli *cli, sl_error *err)
{
    struct request request = {cli};
    sl_status rc = read_flags(&request, err);

    request.opts.sink = sl__profile_sink(cli->console.profile);
    request.opts.context = &request;
    if (rc == SL_OK)
        rc = load_job(&request, err);
    if (rc == SL_OK)
        rc = (sl__args_value(&cli->args, &dry_run_flag) ? preview : run_job)(&request, err);
    sl__port_close(request.input);
    sl__job_free(request.job);
    return rc;
}

const struct sl__subcommand sl__run_command = {
    .name = "run",
    .operands = "JOB",
    .summary = "Run and score every attempt of a job file",
    .details = "Failed attempts are results: the exit status is 0 if all could be scored.\n"
               "The same command on the same folder resumes a run that was stopped.\n"
               "docs/jobs.md describes the job file, and docs/runs.md the run's folder.\n"
               "\n"
               "Example:\n"
               "  sandloop run examples/humaneval/job.yaml \\\n"
               "      --tasks HumanEval.jsonl.gz --samples samples.jsonl\n",
    .flags = (const struct sl__flag *const[]){&tasks_flag, &samples_flag, &out_flag, &jobs_flag,
                                              &limit_flag, &shard_flag, &recheck_flag,
                                              &fail_under_flag, &dry_run_flag, &sl__keep_flag,
                                              &sl__set_flag, &sl__provider_flag, &sl__image_flag,
                                              &sl__profile_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
