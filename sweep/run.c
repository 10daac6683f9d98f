#include "sweep/run.h"

#include "feedback/mask.h"
#include "feedback/sink.h"
#include "formats/host_file.h"
#include "runtime/error.h"
#include "sandbox/inventory.h"
#include "sweep/attempt.h"
#include "sweep/check.h"
#include "sweep/journal.h"
#include "sweep/manifest.h"
#include "sweep/score.h"

#include <stdlib.h>

/* An attempt that waits to try its create again lends out its slot. This bounds how many do. */
enum {
    LIVE_ATTEMPTS_A_SLOT = 4
};

struct run {
    struct sl__stage stage;
    struct sl__data data;
    struct sl__sha256 copies;
    struct sl__folder folder;
    struct sl__journal journal;
    struct sl__summary *summary;
    sl_semaphore *live;
    sl_scope *scope; /* of the dispatcher, the attempts and the journal: one's failure ends all */
};

/* An attempt that has been let in, with a permit of each kind. */
struct ticket {
    struct run *run;
    struct sl__sample *sample;
    uint64_t repeat;
};

static sl_status run_attempt(void *context, sl_error *err)
{
    struct ticket *ticket = context;
    struct run *run = ticket->run;
    struct sl__result result;
    sl_status rc = sl__attempt(&result, &run->stage, ticket->sample, ticket->repeat, err);

    sl__sample_release(ticket->sample);
    free(ticket);
    if (rc == SL_OK)
        rc = sl__journal_add(&run->journal, &result, err);
    sl__result_free(&result);
    sl_semaphore_release(run->stage.slots);
    sl_semaphore_release(run->live);
    return rc;
}

/* A failure ends the run, so its permits need not go back. */
static sl_status admit(struct ticket wanted, sl_error *err)
{
    sl_status rc = sl_semaphore_acquire(wanted.run->live, SL_FOREVER);

    if (rc == SL_OK)
        rc = sl_semaphore_acquire(wanted.run->stage.slots, SL_FOREVER);
    if (rc != SL_OK || sl__checkpoint(SL_FOREVER) != SL_OK)
        return sl__explain(err, SL_ECANCELED);

    struct ticket *ticket = malloc(sizeof *ticket);
    if (!ticket)
        return sl__no_memory(err);
    *ticket = wanted;
    rc = sl_scope_spawn(wanted.run->scope, run_attempt, ticket, err);
    if (rc == SL_OK)
        wanted.sample->holders++;
    else
        free(ticket);
    return rc;
}

static size_t most_live(const struct run *run)
{
    return LIVE_ATTEMPTS_A_SLOT * run->summary->jobs;
}

static sl_status dispatch(void *context, sl_error *err)
{
    struct run *run = context;
    sl_status rc = SL_OK;

    for (bool more = true; rc == SL_OK && more;) {
        struct sl__sample *sample;

        rc = sl__data_next(&sample, &run->data, err);
        more = sample != NULL;
        for (uint64_t i = 0; rc == SL_OK && more && i < run->stage.job->repeat; i++)
            rc = admit((struct ticket){run, sample, i}, err);
        sl__sample_release(sample);
    }

    /* Whoever holds every permit knows that the last attempt has ended. */
    for (size_t i = 0; rc == SL_OK && i < most_live(run); i++)
        rc = sl__explain(err, sl_semaphore_acquire(run->live, SL_FOREVER));
    sl__journal_end(&run->journal);
    return rc;
}

static sl_status run_attempts(struct run *run, sl_error *err)
{
    sl_status rc = sl_semaphore_open(&run->stage.slots, run->summary->jobs, err);

    if (rc == SL_OK)
        rc = sl_semaphore_open(&run->live, most_live(run), err);
    if (rc == SL_OK)
        rc = sl_scope_open(&run->scope, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(run->scope, sl__journal_serve, &run->journal, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(run->scope, dispatch, run, err);
    if (rc != SL_OK)
        sl__journal_end(&run->journal);

    sl_status ended = sl_scope_close(run->scope, rc == SL_OK ? err : NULL);
    sl_semaphore_close(run->live);
    sl_semaphore_close(run->stage.slots);
    return rc == SL_OK ? ended : rc;
}

static sl_status begin_folder(void *context, sl_error *err)
{
    struct run *run = context;
    struct sl__buffer text = {0};
    sl_status rc = sl__manifest_json(&text, &run->data, &run->copies,
                                     sl_provider_describe(run->stage.provider), err);

    if (rc == SL_OK)
        rc = sl__folder_open(&run->folder, run->folder.path, err);
    if (rc == SL_OK)
        rc = sl__folder_publish(&run->folder, "run.json", sl__buffer_bytes(&text), err);
    if (rc != SL_OK)
        sl__folder_close(&run->folder);
    sl__buffer_free(&text);
    return rc;
}

static sl_status end_folder(void *context, sl_error *err)
{
    struct run *run = context;
    struct sl__buffer text = {0};

    sl__score_finish(run->summary, &run->data);

    sl_status rc = sl__explain(err, sl__summary_json(&text, run->summary));
    if (rc == SL_OK)
        rc = sl__folder_publish(&run->folder, "summary.json", sl__buffer_bytes(&text), err);
    sl__folder_close(&run->folder);
    sl__buffer_free(&text);
    return rc;
}

/* However the attempts end, what they finished is stored and summed up. */
static sl_status sweep(struct run *run, size_t jobs, sl_error *err)
{
    const struct sl__job *job = run->stage.job;
    const struct sl__origin origin = {run->stage.sink};
    struct sl__summary *summary = run->summary;
    uint64_t start_us = sl__now_us();

    summary->name = job->name;
    summary->folder = run->folder.path;
    summary->planned = run->data.sample_count * job->repeat;
    summary->jobs = (size_t)SL_MAX(SL_MIN(jobs, summary->planned), 1);
    if (job->warning)
        sl__warn(&origin, "job", "%s", job->warning);
    sl__emit(
        &origin,
        (sl_event){.kind = SL_EVENT_RUN_STARTED, .message = job->name, .total = summary->planned});

    sl_status rc = run_attempts(run, err);
    sl_status flushed = sl__journal_flush(&run->journal, rc == SL_OK ? err : NULL);
    rc = rc == SL_OK ? flushed : rc;
    summary->wall_us = sl__now_us() - start_us;
    if (sl__provider_settle(run->stage.provider, &summary->cleanup_error) != SL_OK)
        sl__warn(&origin, "cleanup", "%s", summary->cleanup_error.message);

    sl_status ended = sl__offload_status(end_folder, run, rc == SL_OK ? err : NULL);
    rc = rc == SL_OK ? ended : rc;
    sl__emit(&origin, (sl_event){.kind = SL_EVENT_RUN_ENDED,
                                 .done = summary->attempts,
                                 .total = summary->planned});
    if (rc == SL_OK && summary->attempts < summary->planned)
        rc = sl__explain(err, SL_ECANCELED);
    return rc;
}

sl_status sl__run(struct sl__summary *out, const struct sl__job *job,
                  const struct sl__run_opts *opts, sl_error *err)
{
    size_t jobs = opts->jobs ? opts->jobs : sl_provider_describe(opts->provider)->default_jobs;
    struct run run = {
        .stage = {job, opts->provider, opts->sink},
        .folder = {opts->folder ? opts->folder : job->run_folder, -1, -1},
        .journal = {&run.folder, out, opts->sink},
        .summary = out,
    };

    *out = (struct sl__summary){0};

    sl_status rc = sl__data_load(&run.data, job, err);
    if (rc == SL_OK)
        rc = sl__check_plans(&run.copies, &run.data, opts->provider, err);
    if (rc == SL_OK)
        rc = sl__offload_step(begin_folder, &run, err);
    if (rc == SL_OK)
        rc = sweep(&run, jobs, err);
    if (rc != SL_OK)
        sl__mask_error(err, job->plan.secrets);
    sl__data_free(&run.data);
    return rc;
}
