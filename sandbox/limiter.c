#include "sandbox/limiter.h"

#include "runtime/backoff.h"
#include "runtime/error.h"
#include "runtime/random.h"

enum {
    /* An unknown quota is found with few refusals, since only successes widen the window. */
    FIRST_WINDOW = 4,
    WIDEST_SPACING_MS = 1000,
    HOPELESS_MS = 60 * 60 * 1000,
};

#define SPACING_KEPT 0.875
#define JITTER 0.25

void sl__limiter_init(struct sl__limiter *limiter, uint64_t delay_ms, size_t most_live,
                      size_t most_creating)
{
    *limiter = (struct sl__limiter){
        .delay_ms = delay_ms,
        .most_live = most_live ? most_live : SIZE_MAX,
        .most_creating = most_creating ? most_creating : SIZE_MAX,
        .window = most_creating ? SL_MIN(most_creating, (size_t)FIRST_WINDOW) : SIZE_MAX,
        .quota = SIZE_MAX,
        .usual_quota = SIZE_MAX,
    };
}

static void put_off_probing(struct sl__limiter *limiter)
{
    double wait_ms = (double)sl__doubled_ms(limiter->delay_ms, limiter->misses);

    limiter->probe_at = sl_after_ms(sl__jittered_ms(wait_ms, JITTER));
}

/* ---- The queue ---- */

static struct sl__turn *turn_of(struct sl__link *link)
{
    return SL_CONTAINER(link, struct sl__turn, link);
}

/* Only the first in the queue watches the clock, so each change costs one wake-up. */
static void call_first(const struct sl__limiter *limiter)
{
    if (limiter->queue.first)
        sl__wake_one(&turn_of(limiter->queue.first)->called);
}

static void join(struct sl__limiter *limiter, struct sl__turn *turn)
{
    struct sl__link *later = turn->ticket ? limiter->queue.first : NULL;

    if (!turn->ticket)
        turn->ticket = ++limiter->tickets;
    while (later && turn_of(later)->ticket < turn->ticket)
        later = later->next;
    sl__list_insert(&limiter->queue, &turn->link, later);
}

static sl_deadline opens_at(const struct sl__limiter *limiter)
{
    if (limiter->creating >= limiter->window || limiter->live >= limiter->most_live)
        return SL_FOREVER;
    return SL_MAX(limiter->next_at, limiter->live >= limiter->quota ? limiter->probe_at : 0);
}

static void admit(struct sl__limiter *limiter, struct sl__turn *turn)
{
    turn->is_probe = limiter->live >= limiter->quota;
    if (turn->is_probe)
        put_off_probing(limiter);
    if (limiter->spacing_ms >= 1)
        limiter->next_at = sl_after_ms(sl__jittered_ms(limiter->spacing_ms, JITTER));
    limiter->live++;
    limiter->creating++;
}

static sl_status explain_wait(const struct sl__limiter *limiter, sl_status rc, sl_error *err)
{
    if (rc != SL_ETIMEDOUT)
        return sl__explain(err, rc);
    if (limiter->live >= SL_MIN(limiter->quota, limiter->most_live))
        return sl_fail(err, SL_EQUOTA, "there was no room for another sandbox by the deadline");
    if (limiter->next_at > sl_now())
        return sl_fail(err, SL_ERATE_LIMIT, "the provider asked for a pause beyond the deadline");
    return sl_fail(err, rc, "the deadline passed while earlier sandboxes were being created");
}

sl_status sl__limiter_enter(struct sl__limiter *limiter, struct sl__turn *turn,
                            sl_deadline deadline, sl_error *err)
{
    sl_status rc = SL_OK;

    join(limiter, turn);
    while (rc == SL_OK) {
        sl_deadline opening = limiter->queue.first == &turn->link ? opens_at(limiter) : SL_FOREVER;
        sl_deadline now = sl_now();

        if (sl_cancelled())
            rc = SL_ECANCELED;
        else if (opening <= now)
            break;
        else if (deadline <= SL_MAX(now, limiter->paused_until))
            rc = SL_ETIMEDOUT;
        else
            sl__wait(&turn->called, SL_MIN(opening, deadline));
    }
    sl__list_remove(&limiter->queue, &turn->link);
    if (rc == SL_OK)
        admit(limiter, turn);
    call_first(limiter);
    return explain_wait(limiter, rc, err);
}

void sl__limiter_leave(struct sl__limiter *limiter)
{
    limiter->live--;
    call_first(limiter);
}

void sl__limiter_begin_destroy(struct sl__limiter *limiter, sl_deadline deadline)
{
    sl_status rc = SL_OK;

    sl_shield_enter();
    while (rc == SL_OK && limiter->destroying >= limiter->most_creating) {
        sl__trim_stack();
        rc = sl__wait(&limiter->destroyers, deadline);
    }
    sl_shield_leave();
    limiter->destroying++;
}

void sl__limiter_end_destroy(struct sl__limiter *limiter)
{
    if (--limiter->destroying < limiter->most_creating)
        sl__wake_one(&limiter->destroyers);
}

/* ---- Learning ---- */

void sl__limiter_succeed(struct sl__limiter *limiter, const struct sl__turn *turn)
{
    limiter->creating--;
    limiter->refused_since = 0;
    limiter->successes++;
    limiter->pauses = 0;
    limiter->spacing_ms *= SPACING_KEPT;
    if (limiter->window < limiter->most_creating)
        limiter->window++;
    if (turn->is_probe) {
        limiter->quota = SIZE_MAX;
        limiter->window = SL_MIN(limiter->window, (size_t)FIRST_WINDOW);
    }
    call_first(limiter);
}

/* Creates that are still under way count as alive, and lower the quota as they too are refused.
 * Probes grow rarer while they keep finding about the same. */
static void learn_quota(struct sl__limiter *limiter, const struct sl__turn *turn)
{
    size_t usual = limiter->usual_quota;
    size_t gap = SL_MAX(limiter->live, usual) - SL_MIN(limiter->live, usual);

    if (gap > limiter->live / 4) {
        limiter->usual_quota = limiter->live;
        limiter->misses = 0;
        put_off_probing(limiter);
    } else if (turn->is_probe || limiter->quota == SIZE_MAX) {
        limiter->misses++;
        put_off_probing(limiter);
    }
    limiter->quota = limiter->live;
}

/* The refusals of one burst make one pause. The spacing after it is what the provider let through,
 * on average, since the last. */
static void learn_rate(struct sl__limiter *limiter, uint64_t asked_ms)
{
    sl_deadline now = sl_now();
    uint64_t pause = asked_ms;

    if (now >= limiter->paused_until) {
        uint64_t open_ms = limiter->paused_until ? now - limiter->paused_until : 0;

        pause = asked_ms ? asked_ms : sl__doubled_ms(limiter->delay_ms, limiter->pauses++);
        limiter->spacing_ms = SL_MIN((double)(open_ms + pause) / (double)(limiter->successes + 1),
                                     (double)SL_MIN(pause, (uint64_t)WIDEST_SPACING_MS));
        limiter->successes = 0;
    }
    /* The extra millisecond makes up for the clock's rounding. */
    limiter->paused_until = SL_MAX(limiter->paused_until, now + pause + 1);
    limiter->next_at =
        limiter->paused_until + (uint64_t)(limiter->spacing_ms * sl__random_fraction());
}

void sl__limiter_fail(struct sl__limiter *limiter, const struct sl__turn *turn,
                      const sl_error *failure)
{
    bool throttled = failure->fault == SL_FAULT_RATE_LIMIT;
    bool full = throttled && failure->status == SL_EQUOTA;

    limiter->creating--;
    sl__limiter_leave(limiter);
    if (!throttled || limiter->live > limiter->creating)
        limiter->refused_since = 0;
    else if (!limiter->refused_since)
        limiter->refused_since = sl_now();
    if (full)
        learn_quota(limiter, turn);
    if (throttled && (!full || failure->retry_after_ms))
        learn_rate(limiter, failure->retry_after_ms);
}

bool sl__limiter_is_hopeless(const struct sl__limiter *limiter)
{
    return limiter->refused_since && sl_now() - limiter->refused_since > HOPELESS_MS;
}
