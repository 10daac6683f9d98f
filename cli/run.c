/* sandloop run */
#include "sweep/run.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "feedback/colour.h"
#include "feedback/escape.h"
#include "formats/units.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>

static const struct sl__flag tasks_flag = {"--tasks", .value = "FILE",
                                           .help = "the tasks, in place of the job's"};
static const struct sl__flag samples_flag = {"--samples", .value = "FILE",
                                             .help = "the samples, in place of the job's"};
static const struct sl__flag out_flag = {"--out", "-o", "DIR",
                                         "the run's folder (default: runs/NAME)"};
static const struct sl__flag jobs_flag = {"--jobs", "-j", "N",
                                          "attempts at once (default: what suits the provider)"};

static void put_count(struct sl__console *console, enum sl__colour colour, const char *label,
                      uint64_t count)
{
    char text[48];

    snprintf(text, sizeof text, "%" PRIu64 " %s", count, label);
    sl__buffer_puts(&console->text, "  ");
    sl__paint(&console->text, console->colour, count ? colour : SL_DIM, text);
}

static void put_scores(struct sl__console *console, const struct sl__summary *summary)
{
    for (size_t i = 0; i < summary->k_count; i++) {
        const struct sl__pass_at_k *score = &summary->pass_at_k[i];
        char value[32];

        sl__buffer_printf(&console->text, "  pass@%-4" PRIu64 " ", score->k);
        if (*score->left_out) {
            sl__buffer_puts(&console->text, "not available: ");
            sl__escape(&console->text, score->left_out);
        } else {
            snprintf(value, sizeof value, "%.6f", score->value);
            sl__paint(&console->text, console->colour, SL_BOLD, value);
        }
        sl__buffer_puts(&console->text, "\n");
    }
}

static void put_summary_for_people(struct sl__console *console, const struct sl__summary *summary)
{
    struct sl__buffer *out = &console->text;

    sl__escape(out, summary->name);
    sl__buffer_printf(out, ": %" PRIu64, summary->attempts);
    if (summary->attempts < summary->planned)
        sl__buffer_printf(out, " of %" PRIu64, summary->planned);
    sl__buffer_printf(out, " attempt%s on %" PRIu64 " task%s in %s\n",
                      summary->planned == 1 ? "" : "s", summary->tasks,
                      summary->tasks == 1 ? "" : "s",
                      sl__duration_text(summary->wall_us / 1000).text);
    put_count(console, SL_GREEN, "passed", summary->passed);
    put_count(console, SL_RED, "failed", summary->failed);
    put_count(console, SL_YELLOW, "timed out", summary->timeout);
    put_count(console, SL_MAGENTA, summary->error == 1 ? "error" : "errors", summary->error);
    sl__buffer_puts(out, "\n");
    put_scores(console, summary);
    if (summary->missing)
        sl__buffer_printf(out, "  missing   %" PRIu64 " of the tasks: not graded, so not scored\n",
                          summary->missing);
    sl__buffer_puts(out, "  results   ");
    sl__escape(out, summary->folder);
}

static void put_summary_line(struct sl__buffer *out, const struct sl__summary *summary)
{
    sl__buffer_puts(out, "sandloop summary");
    sl__escape_field(out, "name", summary->name);
    sl__buffer_printf(out,
                      " planned=%" PRIu64 " attempts=%" PRIu64 " passed=%" PRIu64 " failed=%" PRIu64
                      " timeout=%" PRIu64 " error=%" PRIu64 " tasks=%" PRIu64 " missing=%" PRIu64,
                      summary->planned, summary->attempts, summary->passed, summary->failed,
                      summary->timeout, summary->error, summary->tasks, summary->missing);
    for (size_t i = 0; i < summary->k_count; i++) {
        const struct sl__pass_at_k *score = &summary->pass_at_k[i];

        if (!*score->left_out)
            sl__buffer_printf(out, " pass@%" PRIu64 "=%.6f", score->k, score->value);
    }
    sl__escape_field(out, "out", summary->folder);
}

static sl_status print_summary(struct sl__console *console, const struct sl__summary *summary,
                               sl_error *err)
{
    sl__console_end_progress(console);
    if (console->json)
        sl__summary_json(&console->text, summary);
    else if (console->kind == SL_PROFILE_HUMAN)
        put_summary_for_people(console, summary);
    else
        put_summary_line(&console->text, summary);
    return sl__console_print(console, err);
}

static sl_status load_job(struct sl__job **out, struct sl__cli *cli, sl_error *err)
{
    struct sl__job_source source = {
        .path = cli->args.operands[0],
        .tasks = sl__args_value(&cli->args, &tasks_flag),
        .samples = sl__args_value(&cli->args, &samples_flag),
        .overrides = sl__option_overrides(cli, NULL),
    };

    return source.overrides ? sl__job_load(out, &source, err) : sl__no_memory(err);
}

/* The score leaves out attempts that ended in `error`, so the run must not look like a success. */
static sl_status fail_for_errors(const struct sl__summary *summary, sl_error *err)
{
    if (summary->error == 0)
        return SL_OK;
    if (sl__error_copy(err, &summary->first_error) == SL_OK)
        sl__explain(err, SL_EGENERAL);
    sl__error_wrap(err, "%" PRIu64 " of %" PRIu64 " attempts could not be scored; the first",
                   summary->error, summary->attempts);
    return err->status;
}

static sl_status run(struct sl__cli *cli, sl_error *err)
{
    struct sl__summary *summary = sl__arena_alloc(&cli->arena, 1, sizeof *summary);
    struct sl__job *job = NULL;
    sl_provider *provider = NULL;
    uint64_t jobs = 0;

    if (!summary)
        return sl__no_memory(err);
    sl_status rc = sl__option_amount(&jobs, &cli->args, &jobs_flag, sl__count_parse, err);
    if (rc == SL_OK)
        rc = load_job(&job, cli, err);
    if (rc == SL_OK)
        rc = sl__cli_open_provider(&provider, cli, sl__job_provider(job), err);
    if (rc == SL_OK) {
        struct sl__run_opts opts = {
            .provider = provider,
            .sink = sl__profile_sink(cli->console.profile),
            .folder = sl__args_value(&cli->args, &out_flag),
            .jobs = (size_t)jobs,
        };

        rc = sl__run(summary, job, &opts, err);
    }
    if (rc == SL_OK)
        rc = fail_for_errors(summary, err);
    if (rc == SL_OK)
        rc = sl__error_copy(err, &summary->cleanup_error);
    rc = sl__cli_close_provider(cli, provider, rc, err);

    if (summary->folder) {
        sl_status printed = print_summary(&cli->console, summary, rc == SL_OK ? err : NULL);

        rc = rc == SL_OK ? printed : rc;
    }
    sl__job_free(job);
    return rc;
}

const struct sl__subcommand sl__run_command = {
    .name = "run",
    .operands = "JOB",
    .summary = "Run and score every attempt of a job file",
    .details = "Failed attempts are results: the exit status is 0 if all could be scored.\n"
               "docs/jobs.md describes the job file, and docs/runs.md the run's folder.\n"
               "\n"
               "Example:\n"
               "  sandloop run examples/humaneval/job.yaml \\\n"
               "      --tasks HumanEval.jsonl.gz --samples samples.jsonl\n",
    .flags = (const struct sl__flag *const[]){&tasks_flag, &samples_flag, &out_flag, &jobs_flag,
                                              &sl__set_flag, &sl__provider_flag, &sl__image_flag,
                                              &sl__profile_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
