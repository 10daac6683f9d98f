/* Trying again what is safe to repeat. */
#include "runtime/backoff.h"
#include "runtime/error.h"
#include "sandbox/handles.h"

enum {
    TRIES = 3,
    LONGEST_THROTTLING_MS = 10 * 60 * 1000,
};

uint64_t sl__backoff_ms(const sl_provider *provider, unsigned tries, const sl_error *failure)
{
    uint64_t usual = sl__next_wait_ms(provider->retry_delay_ms, tries - 1);

    return SL_MAX(usual, failure->retry_after_ms);
}

static sl_status retry(const sl_provider *provider, sl_task_fn fn, void *context, bool patient,
                       sl_deadline deadline, sl_error *err)
{
    sl_deadline hopeless = sl_after_ms(LONGEST_THROTTLING_MS);
    unsigned excused = 0;
    sl_error failure;

    for (unsigned tries = 1;; tries++) {
        if (fn(context, &failure) == SL_OK)
            return SL_OK;
        excused += patient && failure.fault == SL_FAULT_RATE_LIMIT && sl_now() < hopeless;
        if (failure.fault == SL_FAULT_PERMANENT || tries - excused == TRIES)
            break;

        sl_deadline resume = sl_after_ms(sl__backoff_ms(provider, tries, &failure));
        if (resume >= deadline)
            break;
        if (sl_sleep_until(resume) != SL_OK)
            return sl__explain(err, SL_ECANCELED);
    }
    return sl__error_copy(err, &failure);
}

sl_status sl__retry(const sl_provider *provider, sl_task_fn fn, void *context, sl_deadline deadline,
                    sl_error *err)
{
    return retry(provider, fn, context, false, deadline, err);
}

sl_status sl__retry_in(sl_sandbox *box, sl_task_fn fn, void *context, sl_deadline deadline,
                       sl_error *err)
{
    box->uses++;

    sl_status rc = retry(box->provider, fn, context, false, deadline, err);
    box->uses--;
    return rc;
}

sl_status sl__retry_patiently(const sl_provider *provider, sl_task_fn fn, void *context,
                              sl_deadline deadline, sl_error *err)
{
    return retry(provider, fn, context, true, deadline, err);
}
