/* Keeping short-lived sandboxes alive for as long as their owner is.
 *
 * All leases are equally long, so the list is in the order that they fall due. A few tasks serve
 * it, however many sandboxes there are, and one that ends within a third of a lease costs no call.
 */
#include "sandbox/handles.h"

#include <stdio.h>

enum {
    RENEWALS_A_LEASE = 3,
    MOST_RENEWERS = 32,
};

/* It has its own copy of the id, since the sandbox may be closed during the call. */
struct renewal {
    const sl_provider *provider;
    char id[128];
    sl_deadline deadline;
};

static uint64_t period_ms(const sl_provider *provider)
{
    return provider->terms.lease_ms / RENEWALS_A_LEASE;
}

static sl_status renew_once(void *context, sl_error *err)
{
    const struct renewal *renewal = context;
    const sl_provider *provider = renewal->provider;

    return provider->driver->renew(provider->state, renewal->id, renewal->deadline, err);
}

static void append(sl_sandbox *box)
{
    box->renew_at = sl_after_ms(period_ms(box->provider));
    sl__list_append(&box->provider->leases.boxes, &box->lease);
}

static void renew(sl_sandbox *box, sl_error *err)
{
    sl_provider *provider = box->provider;
    struct renewal renewal = {provider, .deadline = sl_after_ms(period_ms(provider))};

    snprintf(renewal.id, sizeof renewal.id, "%s", box->box->id);
    sl__list_remove(&provider->leases.boxes, &box->lease);
    append(box);

    /* The sandbox dies if three in a row fail, so each goes on until the next is due. */
    sl_status rc;
    do {
        rc = sl__retry_patiently(provider, renew_once, &renewal, renewal.deadline, err);
    } while (rc != SL_OK && err->fault != SL_FAULT_PERMANENT &&
             sl_after_ms(provider->retry_delay_ms) < renewal.deadline &&
             sl_sleep_until(sl_after_ms(provider->retry_delay_ms)) == SL_OK);
    if (rc != SL_OK && err->status != SL_ESANDBOX_NOT_FOUND && !sl_cancelled())
        sl__warn(&(struct sl__origin){provider->sink}, sl_status_describe(err->status)->code,
                 "renew sandbox %s: %s", renewal.id, err->message);
}

static sl_status serve_leases(void *context, sl_error *err)
{
    struct sl__leases *leases = &((sl_provider *)context)->leases;

    while (leases->boxes.first && !sl_cancelled()) {
        sl_sandbox *box = SL_CONTAINER(leases->boxes.first, sl_sandbox, lease);

        if (sl_now() >= box->renew_at)
            renew(box, err);
        else
            sl_sleep_until(box->renew_at);
    }
    leases->renewers--;
    return SL_OK;
}

sl_status sl__lease_begin(sl_sandbox *box, sl_error *err)
{
    sl_provider *provider = box->provider;
    struct sl__leases *leases = &provider->leases;

    if (!provider->terms.lease_ms || box->order.opts.ttl_ms)
        return SL_OK;

    sl_status rc = leases->scope ? SL_OK : sl__scope_open_detached(&leases->scope, err);
    if (rc == SL_OK && leases->renewers < MOST_RENEWERS) {
        rc = sl_scope_spawn(leases->scope, serve_leases, provider, err);
        leases->renewers += rc == SL_OK;
    }
    if (rc == SL_OK)
        append(box);
    return rc;
}

void sl__lease_end(sl_sandbox *box)
{
    if (box->renew_at)
        sl__list_remove(&box->provider->leases.boxes, &box->lease);
    box->renew_at = 0;
}

void sl__leases_close(struct sl__leases *leases)
{
    if (leases->scope)
        sl_scope_cancel(leases->scope);
    sl_scope_close(leases->scope, NULL);
}
