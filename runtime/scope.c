/* Scopes: no task outlives the one that it was started in. */
#include "runtime/error.h"
#include "runtime/scheduler.h"

#include <stdlib.h>

static sl_status open_scope(sl_scope **out, bool detached, sl_error *err)
{
    sl_task *owner = sl__current_task();

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;
    if (!owner)
        return sl__require_task(err);

    sl_scope *scope = calloc(1, sizeof *scope);
    if (!scope)
        return sl__no_memory(err);
    scope->runtime = owner->runtime;
    scope->home = detached ? &owner->runtime->detached_scopes : &owner->scopes;
    scope->shielded = owner->shields > 0;
    scope->cancelled = !detached && sl_cancelled();
    sl__list_append(scope->home, &scope->link);
    *out = scope;
    return SL_OK;
}

sl_status sl_scope_open(sl_scope **out, sl_error *err)
{
    return open_scope(out, false, err);
}

sl_status sl__scope_open_detached(sl_scope **out, sl_error *err)
{
    return open_scope(out, true, err);
}

sl_status sl_scope_spawn(sl_scope *scope, sl_task_fn fn, void *context, sl_error *err)
{
    if (!scope || !fn)
        return sl__missing(err, scope ? "fn" : "scope");
    return sl__task_create(scope->runtime, scope, fn, context) ? SL_OK : sl__no_memory(err);
}

void sl_scope_cancel(sl_scope *scope)
{
    if (!scope || scope->cancelled)
        return;
    scope->cancelled = true;
    SL_LIST_EACH (link, &scope->tasks)
        sl_task_cancel(SL_CONTAINER(link, sl_task, sibling));
}

void sl__scope_child_returned(sl_scope *scope, const sl_task *child, const sl_error *outcome)
{
    sl_status status = outcome->status;
    bool failed = status != SL_OK && !(status == SL_ECANCELED && child->cancelled);

    if (failed) {
        sl__failure_keep(&scope->failure, outcome);
        sl_scope_cancel(scope);
    }
}

void sl__scope_child_ended(sl_scope *scope)
{
    if (!scope->tasks.first)
        sl__wake_all(&scope->emptied);
}

sl_status sl_scope_wait(sl_scope *scope, sl_deadline deadline)
{
    if (!scope)
        return SL_EINVAL;

    sl_status rc = sl_cancelled() ? SL_ECANCELED : SL_OK;
    while (rc == SL_OK && scope->tasks.first)
        rc = sl__wait(&scope->emptied, deadline);
    return rc;
}

void sl__scope_free(sl_scope *scope)
{
    sl__list_remove(scope->home, &scope->link);
    sl__failure_free(&scope->failure);
    free(scope);
}

sl_status sl_scope_close(sl_scope *scope, sl_error *err)
{
    if (!scope)
        return SL_OK;
    sl_shield_enter();
    sl_status rc = sl_scope_wait(scope, SL_FOREVER);
    sl_shield_leave();
    if (rc != SL_OK)
        return sl__require_task(err);

    rc = sl__failure_tell(err, &scope->failure);
    sl__scope_free(scope);
    return rc;
}
