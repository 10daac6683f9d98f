/* sandloop/job.h, over job.h and run.h. */
#include "runtime/error.h"
#include "sweep/run.h"

#include <sandloop/job.h>

#include <stdlib.h>

struct submission {
    struct sl__buffer row;
    struct sl__claim *claim;
};

struct sl_job {
    sl_job_opts opts;
    struct sl__job *job;
    struct sl__run_opts run;
    struct sl__summary summary;

    /* Of an open job. A submission waits in one buffer while the run reads the other. */
    sl_scope *scope;
    struct submission submitted, taken;
    sl_semaphore *room; /* in `submitted`; once the job has ended, each passes it on to the next */
    struct sl__waiters arrival, changed;
    bool ready;
    bool closing;
    bool ended;
    sl_error outcome;
};

static sl_status pass_line_on(void *context, sl_bytes line, sl_error *err)
{
    const sl_job *job = context;
    sl_error failure = {0}; /* `err` is NULL once the job has failed, and a listener's never is */

    return sl__error_adopt(err, job->opts.on_result(job->opts.context, line, &failure), &failure);
}

static void drop(struct submission *submission)
{
    sl__buffer_free(&submission->row);
    sl__claim_release(submission->claim);
    submission->claim = NULL;
}

static sl_status read_submitted(sl_bytes *out, void *context, sl_error *err)
{
    sl_job *job = context;
    sl_status rc = SL_OK;

    job->ready = true;
    sl__wake_all(&job->changed);
    drop(&job->taken);
    while (rc == SL_OK && job->submitted.row.size == 0 && !job->closing)
        rc = sl__wait(&job->arrival, SL_FOREVER);
    job->taken = job->submitted;
    job->submitted = (struct submission){0};
    sl_semaphore_release(job->room);
    *out = sl__buffer_bytes(&job->taken.row);
    return sl__explain(err, rc);
}

static sl_status begin(sl_job *job, const char *path, const sl_job_opts *given, bool is_open,
                       sl_error *err)
{
    const sl_job_opts *opts = &job->opts;
    sl_status rc = sl__require_task(err);

    if (rc == SL_OK)
        rc = sl__opts_read(&job->opts, sizeof job->opts, given, err);
    if (rc != SL_OK)
        return rc;
    if (!path)
        return sl__missing(err, "path");
    if (is_open && opts->samples)
        return sl_fail(err, SL_EINVAL, "an open job takes submissions, and no file of samples");
    if (opts->keep != SL_KEEP_NONE && !opts->registry)
        return sl_fail(err, SL_EINVAL, "a job that keeps sandboxes needs a registry");

    struct sl__job_source source = {path, opts->tasks, is_open ? "-" : opts->samples,
                                    opts->overrides};
    rc = sl__job_load(&job->job, &source, err);
    if (!job->job)
        return rc;
    if (job->job->streamed && !is_open)
        return sl_fail(err, SL_EINVAL, "a job whose samples are streamed needs sl_job_open()");

    job->run = (struct sl__run_opts){
        .sink = opts->sink,
        .folder = sl__arena_string(&job->job->arena, opts->out),
        .jobs = opts->jobs,
        .selection = {opts->limit, {opts->shard_index, opts->shard_count}},
        .recheck_timeouts = opts->recheck_timeouts,
        .keep = opts->keep,
        .registry = opts->keep != SL_KEEP_NONE ? opts->registry : NULL,
        .read_samples = read_submitted,
        .claim = &job->taken.claim,
        .on_line = opts->on_result ? pass_line_on : NULL,
        .context = job,
    };
    if (job->job->arena.failed)
        return sl__no_memory(err);
    return sl_provider_open(
        &job->run.provider, sl__job_provider(job->job),
        &(sl_provider_opts){sizeof(sl_provider_opts), opts->sink, opts->settings},
        sl_after_ms(SL_OPEN_PROVIDER_MS), err);
}

static sl_summary *publish(const struct sl__summary *summary)
{
    const struct sl__counts *counts = &summary->overall.counts;
    struct sl__buffer text = {0};
    sl_summary *made =
        sl__summary_json(&text, summary) == SL_OK ? malloc(sizeof *made + text.size + 1) : NULL;

    if (made)
        *made = (sl_summary){counts->attempts,
                             counts->passed,
                             counts->failed,
                             counts->timeout,
                             counts->error,
                             summary->overall.pass_at_1,
                             memcpy(made + 1, text.data, text.size + 1)};
    sl__buffer_free(&text);
    return made;
}

/* Free the job, and return `rc` or else the first failure of that. */
static sl_status end(sl_summary **out, sl_job *job, sl_status rc, sl_error *err)
{
    if (rc == SL_OK)
        rc = sl__error_copy(err, &job->summary.cleanup_error);

    sl_status closed = sl_provider_close(job->run.provider, rc == SL_OK ? err : NULL);
    rc = rc == SL_OK ? closed : rc;
    if (out)
        *out = job->summary.name ? publish(&job->summary) : NULL;
    if (rc == SL_OK && out && !*out)
        rc = sl__no_memory(err);
    sl__summary_free(&job->summary);
    sl__job_free(job->job);
    sl_semaphore_close(job->room);
    free(job);
    return rc;
}

void sl_summary_free(sl_summary *summary)
{
    free(summary);
}

sl_status sl_job_run(sl_summary **out, const char *path, const sl_job_opts *opts, sl_error *err)
{
    sl_job *job = calloc(1, sizeof *job);

    if (out)
        *out = NULL;
    if (!job)
        return sl__no_memory(err);

    sl_status rc = begin(job, path, opts, false, err);
    if (rc == SL_OK && sl__run(&job->summary, job->job, &job->run, &job->outcome) != SL_OK)
        rc = sl__error_copy(err, &job->outcome);
    return end(out, job, rc, err);
}

static sl_status serve(void *context, sl_error *err)
{
    sl_job *job = context;

    if (sl__run(&job->summary, job->job, &job->run, err) != SL_OK)
        job->outcome = *err;
    job->ended = true;
    drop(&job->submitted);
    drop(&job->taken);
    sl_semaphore_release(job->room);
    sl__wake_all(&job->changed);
    return SL_OK;
}

sl_status sl_job_open(sl_job **out, const char *path, const sl_job_opts *opts, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");

    sl_job *job = calloc(1, sizeof *job);
    *out = NULL;
    if (!job)
        return sl__no_memory(err);

    sl_status rc = begin(job, path, opts, true, err);
    if (rc == SL_OK)
        rc = sl_semaphore_open(&job->room, 1, err);
    if (rc == SL_OK)
        rc = sl__scope_open_detached(&job->scope, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(job->scope, serve, job, err);
    while (rc == SL_OK && !job->ready && !job->ended)
        rc = sl__explain(err, sl__wait(&job->changed, SL_FOREVER));
    if (rc == SL_OK && job->ended)
        rc = sl__error_copy(err, &job->outcome);
    if (rc == SL_OK) {
        *out = job;
        return SL_OK;
    }
    if (job->scope)
        sl_scope_cancel(job->scope);
    sl_scope_close(job->scope, NULL);
    return end(NULL, job, rc, err);
}

static sl_status submit(sl_job *job, sl_bytes sample, struct sl__claim *claim, sl_deadline deadline,
                        sl_error *err)
{
    sl_status rc = sl__require_task(err);

    if (rc == SL_OK && (!job || !sample.data || !memchr(sample.data, '{', sample.size)))
        return sl_fail(err, SL_EINVAL, "a submission needs a job, and a JSON object as its sample");
    if (rc == SL_OK)
        rc = sl__explain(err, sl_semaphore_acquire(job->room, deadline));
    if (rc != SL_OK)
        return rc;

    char *line = job->ended ? NULL : sl__buffer_reserve(&job->submitted.row, sample.size + 1);
    if (!line) {
        drop(&job->submitted);
        sl_semaphore_release(job->room);
        return job->ended ? sl__error_copy(err, &job->outcome) : sl__no_memory(err);
    }
    /* In JSON, a newline is only ever white space, as a carriage return is. */
    for (size_t i = 0; i < sample.size; i++)
        line[i] = (char)(sample.data[i] == '\n' ? '\r' : sample.data[i]);
    line[sample.size] = '\n';
    sl__buffer_commit(&job->submitted.row, sample.size + 1);
    job->submitted.claim = sl__claim_hold(claim);
    sl__wake_one(&job->arrival);
    return SL_OK;
}

sl_status sl_job_submit(sl_job *job, sl_bytes sample, sl_deadline deadline, sl_error *err)
{
    return submit(job, sample, NULL, deadline, err);
}

/* A row gets no result only if the job stops. */
static sl_status await_outcome(sl_job *job, sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && !job->ended)
        rc = sl__wait(&job->changed, deadline);
    return rc == SL_OK ? sl__error_copy(err, &job->outcome) : sl__explain(err, rc);
}

sl_status sl_job_grade(sl_bytes *out, sl_job *job, sl_bytes sample, sl_deadline deadline,
                       sl_error *err)
{
    if (out)
        *out = (sl_bytes){0};
    if (!out || !job)
        return sl__missing(err, out ? "job" : "out");
    if (job->job->repeat > 1)
        return sl_fail(err, SL_EINVAL, "the job has `repeat`, so a sample has no single result");

    struct sl__claim *claim = sl__claim_make();
    if (!claim)
        return sl__no_memory(err);

    sl_status rc = submit(job, sample, claim, deadline, err);
    if (rc == SL_OK)
        rc = sl__explain(err, sl__claim_await(claim, deadline));
    if (rc == SL_OK)
        rc = sl__explain(err, claim->line.status);
    if (rc == SL_OK && claim->line.size == 0)
        rc = await_outcome(job, deadline, err);
    if (rc == SL_OK) {
        *out = sl__buffer_bytes(&claim->line);
        claim->line = (struct sl__buffer){0};
    }
    sl__claim_release(claim);
    return rc;
}

sl_status sl_job_close(sl_summary **out, sl_job *job, sl_error *err)
{
    if (out)
        *out = NULL;
    if (!job)
        return SL_OK;
    if (sl__require_task(err) != SL_OK)
        return SL_EINVAL;
    job->closing = true;
    sl__wake_one(&job->arrival);
    if (sl_scope_wait(job->scope, SL_FOREVER) != SL_OK)
        sl_scope_cancel(job->scope);
    sl_scope_close(job->scope, NULL);
    return end(out, job, sl__error_copy(err, &job->outcome), err);
}
