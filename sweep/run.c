#include "sweep/run.h"
#include "sweep/warm_keys.h"

#include "feedback/mask.h"
#include "providers/launcher.h"
#include "runtime/error.h"
#include "sandbox/inventory.h"
#include "sweep/sources.h"

#include <inttypes.h>
#include <stdio.h>

static size_t suitable_jobs(const struct sl__sweep *sweep)
{
    size_t jobs = SIZE_MAX;

    for (size_t i = 0; i < sweep->job->variant_count; i++)
        jobs = SL_MIN(jobs, sl_provider_describe(sweep->stages[i].provider)->default_jobs);
    return SL_MAX(sweep->opts->jobs ? sweep->opts->jobs : jobs, 1);
}

/* `start.total` is 0 if it is not known. */
static sl_status run_pass(struct sl__sweep *sweep, sl__source_fn source, size_t jobs,
                          sl_event start, sl_error *err)
{
    const struct sl__origin origin = {sweep->opts->sink};
    uint64_t stored = sweep->journal.published;

    jobs = (size_t)SL_MIN(jobs, start.total ? start.total : SL_MOST_ATTEMPTS);
    sweep->summary->jobs = SL_MAX(sweep->summary->jobs, jobs);
    start.kind = SL_EVENT_RUN_STARTED;
    sl__emit(&origin, start);

    sl_status rc = sl__schedule_run(sweep, source, jobs, err);
    sl__emit(&origin, (sl_event){.kind = SL_EVENT_RUN_ENDED,
                                 .done = sweep->journal.published - stored,
                                 .total = start.total});
    return rc;
}

static sl_status run_any(struct sl__sweep *sweep, const struct sl__source *source, size_t jobs,
                         sl_event start, sl_error *err)
{
    for (size_t i = 0; i < sweep->job->variant_count; i++)
        start.total += source->count(&sweep->ledgers[i].counts);
    return start.total > 0 ? run_pass(sweep, source->admit, jobs, start, err) : SL_OK;
}

static sl_status run_attempts(struct sl__sweep *sweep, sl_error *err)
{
    const struct sl__job *job = sweep->job;
    sl_event start = {.message = job->name, .done = sweep->summary->resumed};
    size_t jobs = suitable_jobs(sweep);
    char recheck[256];

    if (job->streamed)
        return run_pass(sweep, sl__admit_streamed, jobs, start, err);

    sl_status rc = run_any(sweep, &sl__ungraded_attempts, jobs, start, err);
    if (rc != SL_OK || !sweep->opts->recheck_timeouts)
        return rc;
    snprintf(recheck, sizeof recheck, "%s, starved timeouts", job->name);
    return run_any(sweep, &sl__starved_attempts, SL_MIN(jobs, sl__core_count()),
                   (sl_event){.message = recheck}, err);
}

static void settle_providers(struct sl__sweep *sweep)
{
    sl_error *failure = &sweep->summary->cleanup_error;

    for (size_t i = 0; i < sweep->job->variant_count && failure->status == SL_OK; i++) {
        if (sl__provider_settle(sweep->stages[i].provider, failure) != SL_OK)
            sl__warn(&(struct sl__origin){sweep->opts->sink}, "cleanup", "%s", failure->message);
    }
}

static sl_status sum_up(void *context, sl_error *err)
{
    struct sl__sweep *sweep = context;
    const struct sl__job *job = sweep->job;
    struct sl__buffer text = {0};
    sl_status rc =
        sl__summary_score(sweep->summary, sweep->ledgers, job->variant_count, &job->ks, err);

    if (rc == SL_OK && sweep->folder.path)
        rc = sl__explain(err, sl__summary_json(&text, sweep->summary));
    if (rc == SL_OK && sweep->folder.path)
        rc = sl__folder_publish(&sweep->folder, SL_SUMMARY_FILE, sl__buffer_bytes(&text), err);
    sl__buffer_free(&text);
    return rc;
}

static void suggest_resume(sl_error *err)
{
    char remedy[sizeof err->suggestion] = "";

    if (!err)
        return;
    if (err->status != SL_ECANCELED)
        snprintf(remedy, sizeof remedy, "%s", err->suggestion);
    sl__error_suggest(err, "%s%sRun the same command again to resume.", remedy,
                      *remedy ? " " : "What had finished is saved. ");
}

/* However the attempts end, what they finished is stored and summed up. */
static sl_status run_and_sum_up(struct sl__sweep *sweep, sl_error *err)
{
    const struct sl__run_opts *opts = sweep->opts;
    struct sl__summary *summary = sweep->summary;
    uint64_t start_us = sl__now_us();

    summary->name = sweep->job->name;
    summary->folder = sweep->folder.path;
    sweep->journal = (struct sl__journal){sweep->folder.path ? &sweep->folder : NULL, summary,
                                          opts->sink, opts->on_line, opts->context};
    if (sweep->job->warning)
        sl__warn(&(struct sl__origin){opts->sink}, "job", "%s", sweep->job->warning);
    for (size_t i = 0; i < sweep->job->variant_count; i++) {
        const struct sl__plan *plan = &sweep->job->variants[i].plan;

        sl__warm_announce(&(struct sl__origin){opts->sink}, sweep->stages[i].provider,
                          &plan->sandbox.opts, plan->why_cold);
    }

    sl_status rc = run_attempts(sweep, err);
    summary->wall_us = sl__now_us() - start_us;
    settle_providers(sweep);

    sl_status ended = sl__offload_status(sum_up, sweep, rc == SL_OK ? err : NULL);
    rc = rc == SL_OK ? ended : rc;
    if (rc != SL_OK && !sweep->job->streamed)
        suggest_resume(err);
    return rc;
}

static void close_folder(void *context)
{
    sl__folder_close(context);
}

sl_status sl__run(struct sl__summary *out, const struct sl__job *job,
                  const struct sl__run_opts *opts, sl_error *err)
{
    struct sl__sweep sweep = {job, opts, out};

    *out = (struct sl__summary){0};

    sl_status rc = sl__sweep_load(&sweep, err);
    if (rc == SL_OK && sweep.folder.path)
        rc = sl__sweep_take_folder(&sweep, err);
    if (rc == SL_OK)
        rc = run_and_sum_up(&sweep, err);
    if (rc != SL_OK)
        sl__mask_error(err, job->secrets);
    sl__offload(close_folder, &sweep.folder);
    sl__sweep_free(&sweep);
    return rc;
}

sl_status sl__run_outcome(const struct sl__summary *summary, sl_error *err)
{
    const struct sl__counts *counts = &summary->overall.counts;

    if (counts->error == 0)
        return sl__error_copy(err, &summary->cleanup_error);

    sl_status rc = sl__error_copy(err, &summary->first_error);
    if (rc == SL_OK)
        rc = sl__explain(err, SL_EGENERAL);
    sl__error_wrap(err, "%" PRIu64 " of %" PRIu64 " attempts could not be scored; the first",
                   counts->error, counts->attempts);
    return rc;
}
