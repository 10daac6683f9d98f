#include "sweep/claim.h"

#include <stdlib.h>

struct sl__claim *sl__claim_make(void)
{
    return sl__claim_hold(calloc(1, sizeof(struct sl__claim)));
}

struct sl__claim *sl__claim_hold(struct sl__claim *claim)
{
    if (claim)
        claim->holders++;
    return claim;
}

void sl__claim_release(struct sl__claim *claim)
{
    if (!claim)
        return;
    sl__wake_one(&claim->changed);
    if (--claim->holders > 0)
        return;
    sl__buffer_free(&claim->line);
    free(claim);
}

void sl__claim_assign(struct sl__claim *claim, sl_task *attempt)
{
    if (!claim)
        return;
    claim->attempt = attempt;
    if (attempt && claim->withdrawn)
        sl_task_cancel(attempt);
    sl__wake_one(&claim->changed);
}

sl_status sl__claim_await(struct sl__claim *claim, sl_deadline deadline)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && claim->holders > 1)
        rc = sl__wait(&claim->changed, deadline);
    if (rc == SL_OK)
        return rc;
    claim->withdrawn = true;
    sl__claim_assign(claim, claim->attempt);
    sl_shield_enter();
    while (claim->attempt)
        sl__wait(&claim->changed, SL_FOREVER);
    sl_shield_leave();
    return rc;
}
