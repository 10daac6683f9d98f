/* Creating and destroying, so that an attempt never has two sandboxes and none is left. */
#include "runtime/error.h"
#include "sandbox/handles.h"

#include <stdio.h>

enum {
    TRIES = 4,
    /* A create whose reply was lost is given this many retry delays to land, before the last
     * look for it. */
    DELAYS_TO_LAND = 2,
};

struct provisioning {
    sl_sandbox *box;
    sl_provider *provider;
    sl_deadline deadline;
    unsigned tries;
    unsigned times_queued;
    bool in_doubt; /* an earlier try may have made a sandbox that we have no handle for */
};

static bool can_reconcile(const sl_provider *provider)
{
    return provider->info.capabilities & SL_CAN_RECONCILE;
}

static void look_again_at_close(sl_provider *provider, uint64_t after_ms)
{
    sl_deadline when = sl_after_ms(after_ms);

    provider->doubt_until = SL_MAX(provider->doubt_until, when);
}

sl_status sl__dispose(sl_sandbox *box, sl_error *err)
{
    sl_provider *provider = box->provider;
    sl_deadline deadline = sl_after_ms(box->order.opts.cleanup_ms);
    sl_error failure;
    char id[128];

    snprintf(id, sizeof id, "%s", box->box->id);
    sl_shield_enter();
    sl_status rc = provider->driver->destroy(box->box, deadline, &failure);
    box->box = NULL;
    if (rc != SL_OK && can_reconcile(provider)) {
        if (sl__reconcile(provider, box->order.token, deadline, NULL) == SL_OK)
            rc = SL_OK;
        else
            look_again_at_close(provider, 0);
    }
    sl_shield_leave();
    if (rc == SL_OK)
        return SL_OK;
    sl__error_wrap(&failure, "destroy sandbox %s", id);
    return sl__error_copy(err, &failure);
}

static sl_status settle_doubt(struct provisioning *work)
{
    sl_status rc = SL_OK;

    if (work->in_doubt && can_reconcile(work->provider)) {
        sl_shield_enter();
        rc = sl__reconcile(work->provider, work->box->order.token,
                           sl_after_ms(work->box->order.opts.cleanup_ms), NULL);
        sl_shield_leave();
    }
    work->in_doubt = false;
    return rc;
}

/* Wait without holding a slot that another attempt could use. */
static sl_status stand_aside(const struct provisioning *work, struct sl__waiters *waiters,
                             sl_deadline until)
{
    sl_semaphore *slot = work->box->order.opts.slot;

    if (until >= work->deadline)
        return SL_ETIMEDOUT;
    if (slot)
        sl_semaphore_release(slot);

    sl_status rc = waiters ? sl__wait(waiters, until) : sl_sleep_until(until);
    if (rc == SL_ETIMEDOUT)
        rc = SL_OK;
    if (slot && rc == SL_OK)
        rc = sl_semaphore_acquire(slot, work->deadline);
    if (slot && rc != SL_OK)
        sl__semaphore_overdraw(slot);
    return rc;
}

/* Attempts resume at scattered times, or the end of a pause would be a burst. */
static sl_status sit_out_pause(const struct provisioning *work, sl_error *err)
{
    const sl_provider *provider = work->provider;
    sl_status rc = SL_OK;

    while (rc == SL_OK && provider->paused_until > sl_now()) {
        double scatter = (double)provider->retry_delay_ms * sl__random_fraction();

        rc = stand_aside(work, NULL, provider->paused_until + (uint64_t)scatter);
    }
    if (rc == SL_ETIMEDOUT)
        return sl_fail(err, SL_ERATE_LIMIT, "the provider asked for a pause beyond the deadline");
    return sl__explain(err, rc);
}

static sl_status try_once(struct provisioning *work, sl_error *err)
{
    sl_sandbox *box = work->box;
    sl_provider *provider = work->provider;
    const struct sl__driver *driver = provider->driver;
    sl_status rc = sit_out_pause(work, err);

    if (rc == SL_OK && driver->prepare)
        rc = driver->prepare(provider->state, &box->order, work->deadline, err);
    if (rc == SL_OK && sl_cancelled())
        rc = sl__explain(err, SL_ECANCELED);
    if (rc != SL_OK)
        return rc;

    sl_deadline patience = sl_after_ms(provider->create_timeout_ms);
    rc = driver->create(&box->box, provider->state, &box->order, SL_MIN(work->deadline, patience),
                        err);
    if (rc == SL_OK)
        return SL_OK;
    if (box->box) {
        work->in_doubt = sl__dispose(box, NULL) != SL_OK;
    } else if (err->fault == SL_FAULT_AMBIGUOUS || rc == SL_ECANCELED) {
        work->in_doubt = true;
        if (can_reconcile(provider))
            look_again_at_close(provider, DELAYS_TO_LAND * provider->retry_delay_ms);
    }
    return rc;
}

static void announce_retry(const struct sl__origin *origin, const char *plan,
                           const sl_error *failure)
{
    char message[sizeof failure->message + 64];

    snprintf(message, sizeof message, "%s: %s", plan, failure->message);
    sl__emit(origin, (sl_event){.kind = SL_EVENT_DIAGNOSTIC,
                                .key = sl_status_describe(failure->status)->code,
                                .message = message,
                                .error = failure});
}

/* Returns SL_OK when it is time for another try. */
static sl_status back_off(struct provisioning *work, const sl_error *failure)
{
    sl_provider *provider = work->provider;
    const struct sl__origin *origin = &work->box->order.origin;
    bool limited = failure->fault == SL_FAULT_RATE_LIMIT;
    bool queueing = limited && failure->status == SL_EQUOTA;
    unsigned count = queueing ? ++work->times_queued : ++work->tries;
    sl_deadline until = sl_after_ms(sl__backoff_ms(provider, count, failure));

    if (limited && (failure->retry_after_ms || !queueing)) {
        sl_deadline pause = sl_after_ms(SL_MAX(failure->retry_after_ms, provider->retry_delay_ms));

        provider->paused_until = SL_MAX(provider->paused_until, pause);
    }
    if (failure->fault == SL_FAULT_PERMANENT || sl_cancelled() || work->tries == TRIES ||
        (work->in_doubt && !can_reconcile(provider)))
        return failure->status;

    announce_retry(origin, queueing ? "waiting for room" : "trying the create again", failure);
    return stand_aside(work, queueing ? &provider->room : NULL, until);
}

sl_status sl__provision(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    struct provisioning work = {.box = box, .provider = box->provider, .deadline = deadline};
    sl_error first = {0};
    sl_error latest;

    while (try_once(&work, &latest) != SL_OK) {
        if (first.status == SL_OK)
            first = latest;

        bool again = back_off(&work, &latest) == SL_OK;
        if (settle_doubt(&work) != SL_OK)
            latest = first;
        else if (again)
            continue;

        if (sl_cancelled())
            return sl__explain(err, SL_ECANCELED);
        sl__error_wrap(&latest, "create a sandbox");
        return sl__error_copy(err, &latest);
    }
    return SL_OK;
}
