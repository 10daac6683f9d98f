#include "sweep/schedule.h"

#include "runtime/error.h"
#include "sweep/attempt.h"
#include "sweep/prepare.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* An attempt that waits to try its create again lends out its slot. This bounds how many do. */
    LIVE_ATTEMPTS_A_SLOT = 4,

    /* A run stops after this many errors in a row, if they span this many tasks. */
    HOPELESS_ERRORS = 20,
    HOPELESS_TASKS = 5,
};

struct streak {
    uint64_t errors;
    size_t tasks[HOPELESS_TASKS];
    size_t task_count;
};

struct sl__schedule {
    struct sl__sweep *sweep;
    sl__source_fn source;
    size_t jobs;
    sl_semaphore *slots;
    sl_semaphore *live;
    sl_scope *scope; /* of the source, the attempts and the journal: one's failure ends all */
    struct streak streak;
};

/* An attempt that has been let in, with a permit of each kind. */
struct ticket {
    struct sl__schedule *schedule;
    struct sl__sample *sample;
    struct sl__identity who;
    struct sl__result result;
};

static void extend(struct streak *streak, size_t task)
{
    size_t at = 0;

    while (at < streak->task_count && streak->tasks[at] != task)
        at++;
    if (at == streak->task_count && at < HOPELESS_TASKS)
        streak->tasks[streak->task_count++] = task;
    streak->errors++;
}

/* An attempt that had a line already does not count, so a resumed run gets past what stopped it. */
static sl_status watch_errors(struct sl__schedule *schedule, const struct sl__result *result,
                              bool is_first, sl_error *err)
{
    struct streak *streak = &schedule->streak;
    const struct sl__ledger *ledger = result->who.ledger;

    if (result->mark.verdict != SL_VERDICT_ERROR)
        *streak = (struct streak){0};
    else if (is_first && !schedule->sweep->job->streamed)
        extend(streak, result->who.key.task);
    /* Errors come sooner than verdicts, so a whole round of them may be only bad luck. */
    if (streak->errors < SL_MAX(HOPELESS_ERRORS, 2 * schedule->jobs) ||
        streak->task_count < SL_MIN(HOPELESS_TASKS, ledger->task_count))
        return SL_OK;
    sl__error_copy(err, &result->error);
    sl__error_wrap(err, "stopped after %" PRIu64 " errors in a row; the last", streak->errors);
    return err->status;
}

static sl_status run_attempt(void *context, sl_error *err)
{
    struct ticket *ticket = context;
    struct sl__schedule *schedule = ticket->schedule;
    struct sl__identity *who = &ticket->who;
    bool is_first = !sl__ledger_mark(who->ledger, who->key).verdict;

    sl__claim_assign(who->claim, sl__current_task());
    sl_status rc = sl__attempt(&ticket->result, &schedule->sweep->stages[who->variant],
                               schedule->slots, ticket->sample, *who, err);
    sl__claim_assign(who->claim, NULL);

    if (rc == SL_OK)
        rc = sl__journal_add(&schedule->sweep->journal, &ticket->result, err);
    if (rc == SL_OK)
        rc = watch_errors(schedule, &ticket->result, is_first, err);
    sl__result_free(&ticket->result);
    sl__sample_release(ticket->sample);
    sl__claim_release(who->claim);
    free(ticket);
    sl_semaphore_release(schedule->slots);
    sl_semaphore_release(schedule->live);
    return rc;
}

/* A failure ends the pass, so its permits need not go back. */
sl_status sl__schedule_admit(struct sl__schedule *schedule, struct sl__sample *sample,
                             struct sl__identity who, sl_error *err)
{
    sl_status rc = sl__prepare(&schedule->sweep->stages[who.variant], err);

    if (rc != SL_OK)
        return rc;
    if (sl_semaphore_acquire(schedule->live, SL_FOREVER) != SL_OK ||
        sl_semaphore_acquire(schedule->slots, SL_FOREVER) != SL_OK ||
        sl__checkpoint(SL_FOREVER) != SL_OK)
        return sl__explain(err, SL_ECANCELED);

    struct ticket *ticket = malloc(sizeof *ticket);
    if (!ticket)
        return sl__no_memory(err);
    *ticket = (struct ticket){schedule, sample, who};
    rc = sl_scope_spawn(schedule->scope, run_attempt, ticket, err);
    if (rc != SL_OK) {
        free(ticket);
        return rc;
    }
    sample->holders++;
    sl__claim_hold(who.claim);
    return SL_OK;
}

static sl_status dispatch(void *context, sl_error *err)
{
    struct sl__schedule *schedule = context;
    sl_status rc = schedule->source(schedule, schedule->sweep, err);

    /* Whoever holds every permit knows that the last attempt has ended. */
    for (size_t i = 0; rc == SL_OK && i < LIVE_ATTEMPTS_A_SLOT * schedule->jobs; i++)
        rc = sl__explain(err, sl_semaphore_acquire(schedule->live, SL_FOREVER));
    sl__journal_end(&schedule->sweep->journal);
    return rc;
}

sl_status sl__schedule_run(struct sl__sweep *sweep, sl__source_fn source, size_t jobs,
                           sl_error *err)
{
    struct sl__schedule schedule = {sweep, source, jobs};
    sl_status rc = sl_semaphore_open(&schedule.slots, jobs, err);

    if (rc == SL_OK)
        rc = sl_semaphore_open(&schedule.live, LIVE_ATTEMPTS_A_SLOT * jobs, err);
    if (rc == SL_OK)
        rc = sl_scope_open(&schedule.scope, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(schedule.scope, sl__journal_serve, &sweep->journal, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(schedule.scope, dispatch, &schedule, err);
    if (rc != SL_OK)
        sl__journal_end(&sweep->journal);

    sl_status ended = sl_scope_close(schedule.scope, rc == SL_OK ? err : NULL);
    rc = rc == SL_OK ? ended : rc;
    sl_semaphore_close(schedule.live);
    sl_semaphore_close(schedule.slots);

    sl_status stored = sl__journal_settle(&sweep->journal, rc == SL_OK ? err : NULL);
    rc = rc == SL_OK ? stored : rc;
    return rc == SL_OK && sl_cancelled() ? sl__explain(err, SL_ECANCELED) : rc;
}
