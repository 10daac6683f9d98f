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
    struct sl__turn turn;
    unsigned tries;
    bool queueing;         /* the latest try was throttled, which is the limiter's to deal with */
    bool in_doubt;         /* it may have made a sandbox that we have no handle for */
    sl_deadline landed_by; /* if so: when that can no longer appear */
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

sl_status sl__occupy(sl_sandbox *box, const struct sl__turn *turn, sl_error *err)
{
    sl__limiter_succeed(&box->provider->limiter, turn);
    box->has_place = true;
    return sl__lease_begin(box, err);
}

void sl__vacate(sl_sandbox *box)
{
    sl__lease_end(box);
    if (box->has_place)
        sl__limiter_leave(&box->provider->limiter);
    box->has_place = false;
}

sl_status sl__dispose(sl_sandbox *box, sl_error *err)
{
    sl_provider *provider = box->provider;
    sl_deadline deadline = sl_after_ms(box->order.opts.cleanup_ms);
    sl_error failure;
    char id[128];

    snprintf(id, sizeof id, "%s", box->box->id);
    sl__lease_end(box);
    sl_shield_enter();
    sl_status rc = provider->driver->destroy(box->box, deadline, &failure);
    box->box = NULL;
    if (rc != SL_OK && can_reconcile(provider)) {
        if (sl__reconcile(NULL, provider, box->order.token, deadline, NULL) == SL_OK)
            rc = SL_OK;
        else
            look_again_at_close(provider, 0);
    }
    sl_shield_leave();
    sl__vacate(box);
    if (rc == SL_OK)
        return SL_OK;
    sl__error_wrap(&failure, "destroy sandbox %s", id);
    return sl__error_copy(err, &failure);
}

static sl_status settle_doubt(struct provisioning *work)
{
    sl_sandbox *box = work->box;
    bool in_doubt = work->in_doubt;
    bool may_land = sl_now() < work->landed_by;
    size_t found;

    work->in_doubt = false;
    if (!in_doubt || !can_reconcile(work->provider))
        return SL_OK;
    sl_shield_enter();
    sl_status rc = sl__reconcile(&found, work->provider, box->order.token,
                                 sl_after_ms(box->order.opts.cleanup_ms), NULL);
    sl_shield_leave();
    if (found > 0 || !may_land)
        return rc;

    /* The next try's sandbox must not be taken for the stray. */
    sl__strays_watch(work->provider, &box->token, work->landed_by);
    return rc == SL_OK ? sl__token_make(&box->token, NULL) : rc;
}

/* Wait without holding a slot that another attempt could use. */
static sl_status stand_aside(const struct provisioning *work, sl_deadline until)
{
    sl_semaphore *slot = work->box->order.opts.slot;

    if (until >= work->deadline)
        return SL_ETIMEDOUT;
    if (slot)
        sl_semaphore_release(slot);

    sl_status rc = sl_sleep_until(until);
    if (slot && rc == SL_OK)
        rc = sl_semaphore_acquire(slot, work->deadline);
    if (slot && rc != SL_OK)
        sl__semaphore_overdraw(slot);
    return rc;
}

static void clear_up(struct provisioning *work, const sl_error *failure, sl_deadline sent)
{
    sl_provider *provider = work->provider;

    work->landed_by = 0;
    if (work->box->box) {
        work->in_doubt = sl__dispose(work->box, NULL) != SL_OK;
    } else if (failure->fault == SL_FAULT_AMBIGUOUS || failure->status == SL_ECANCELED) {
        work->in_doubt = true;
        work->landed_by = sent + provider->terms.landing_ms;
        if (can_reconcile(provider))
            look_again_at_close(provider, DELAYS_TO_LAND * provider->retry_delay_ms);
    } else {
        /* Memory may have run out while a reply that said yes was being read. */
        work->in_doubt = failure->status == SL_ENOMEM;
    }
}

static sl_status create(struct provisioning *work, sl_error *err)
{
    sl_sandbox *box = work->box;
    sl_provider *provider = work->provider;
    sl_deadline sent = sl_now();
    sl_status rc =
        provider->driver->create(&box->box, provider->state, &box->order,
                                 SL_MIN(work->deadline, sent + provider->create_timeout_ms), err);

    if (rc == SL_OK) {
        rc = sl__occupy(box, &work->turn, err);
        if (rc != SL_OK)
            clear_up(work, err, sent);
        return rc;
    }
    clear_up(work, err, sent);
    sl__limiter_fail(&provider->limiter, &work->turn, err);
    work->queueing =
        err->fault == SL_FAULT_RATE_LIMIT && !sl__limiter_is_hopeless(&provider->limiter);
    return rc;
}

static sl_status try_once(struct provisioning *work, sl_error *err)
{
    sl_provider *provider = work->provider;
    sl_status rc = SL_OK;

    work->queueing = false;
    if (provider->driver->prepare)
        rc = provider->driver->prepare(provider->state, &work->box->order, work->deadline, err);
    if (rc == SL_OK)
        rc = sl__limiter_enter(&provider->limiter, &work->turn, work->deadline, err);
    return rc == SL_OK ? create(work, err) : rc;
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

/* Returns SL_OK when it is time for another try. One that queues keeps its slot, since whoever
 * took that would only queue behind it. */
static sl_status back_off(struct provisioning *work, const sl_error *failure)
{
    const struct sl__origin *origin = &work->box->order.origin;

    if (failure->fault == SL_FAULT_PERMANENT || sl_cancelled() ||
        (work->in_doubt && !can_reconcile(work->provider)))
        return failure->status;
    if (work->queueing) {
        announce_retry(origin, failure->status == SL_EQUOTA ? "waiting for room" : "slowing down",
                       failure);
        return SL_OK;
    }
    if (++work->tries == TRIES)
        return failure->status;

    sl_deadline until = sl_after_ms(sl__backoff_ms(work->provider, work->tries, failure));
    announce_retry(origin, "trying the create again", failure);
    return stand_aside(work, until);
}

sl_status sl__provision(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    struct provisioning work = {.box = box, .provider = box->provider, .deadline = deadline};
    sl_error first = {0};
    sl_error latest;

    while (try_once(&work, &latest) != SL_OK) {
        if (first.status == SL_OK && !work.queueing)
            first = latest;

        bool again = back_off(&work, &latest) == SL_OK;
        if (settle_doubt(&work) != SL_OK)
            latest = first.status == SL_OK ? latest : first;
        else if (again)
            continue;

        if (sl_cancelled())
            return sl__explain(err, SL_ECANCELED);
        sl__error_wrap(&latest, "create a sandbox");
        return sl__error_copy(err, &latest);
    }
    return SL_OK;
}
