#include "runtime/buffer.h"
#include "runtime/error.h"
#include "sandbox/handles.h"

#include <sandloop/hooks.h>

#include <stdio.h>
#include <stdlib.h>

struct hook {
    const char *name;
    sl_hook_fn set_up;
    sl_hook_fn tear_down;
    void *context;
};

struct sl_hooks {
    struct sl__buffer list; /* of struct hook */
    struct sl__arena names;
};

struct call {
    sl_hook_fn fn;
    void *context;
    sl_sandbox *box;
};

sl_status sl_hooks_open(sl_hooks **out, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = calloc(1, sizeof **out);
    return *out ? SL_OK : sl__no_memory(err);
}

void sl_hooks_close(sl_hooks *hooks)
{
    if (!hooks)
        return;
    sl__buffer_free(&hooks->list);
    sl__arena_free(&hooks->names);
    free(hooks);
}

sl_status sl_hooks_add(sl_hooks *hooks, const char *name, sl_hook_fn set_up, sl_hook_fn tear_down,
                       void *context, sl_error *err)
{
    if (!hooks)
        return sl__missing(err, "hooks");
    if (!name || !*name)
        return sl_fail(err, SL_EINVAL, "a hook needs a name");

    struct hook hook = {sl__arena_string(&hooks->names, name), set_up, tear_down, context};
    if (hook.name && sl__buffer_append(&hooks->list, &hook, sizeof hook) == SL_OK)
        return SL_OK;
    sl__buffer_truncate(&hooks->list, hooks->list.size); /* so that a later call may succeed */
    return sl__no_memory(err);
}

/* By value, since the list moves if it grows while a hook waits. */
static struct hook hook_at(const sl_hooks *hooks, size_t index)
{
    return ((const struct hook *)hooks->list.data)[index];
}

static sl_status make_call(void *context, sl_error *err)
{
    const struct call *call = context;

    *err = (sl_error){0};
    return sl__error_adopt(err, call->fn ? call->fn(call->context, call->box, err) : SL_OK, err);
}

static sl_status call_in_time(struct call *call, sl_error *err)
{
    sl_scope *scope = NULL;

    /* With no memory for a task, a teardown that has no deadline is better than none. */
    if (sl_scope_open(&scope, err) != SL_OK ||
        sl_scope_spawn(scope, make_call, call, err) != SL_OK) {
        sl_scope_close(scope, NULL);
        return make_call(call, err);
    }
    sl_status waited = sl_scope_wait(scope, sl_after_ms(call->box->order.opts.cleanup_ms));
    sl_scope_cancel(scope);

    sl_status rc = sl_scope_close(scope, err);
    return waited == SL_OK ? rc : sl__explain(err, waited);
}

static void tear_down(struct hook hook, sl_sandbox *box)
{
    struct sl__origin origin = {box->order.origin.sink, box->order.origin.attempt};
    char key[128];
    sl_error failure;

    if (!hook.tear_down ||
        call_in_time(&(struct call){hook.tear_down, hook.context, box}, &failure) == SL_OK)
        return;
    snprintf(key, sizeof key, "hook.%s", hook.name);
    sl__warn(&origin, key, "tear down %s: %s", hook.name, failure.message);
}

sl_status sl_hooks_run(const sl_hooks *hooks, sl_sandbox *box, sl_hook_fn work, void *context,
                       sl_error *err)
{
    if (!hooks)
        return sl__missing(err, "hooks");

    size_t count = hooks->list.size / sizeof(struct hook);
    size_t reached = 0;
    sl_error failure;
    sl_status rc = sl__require_box(box, err);

    if (rc != SL_OK)
        return rc;
    while (rc == SL_OK && reached < count && !sl_cancelled()) {
        struct hook hook = hook_at(hooks, reached++);

        rc = make_call(&(struct call){hook.set_up, hook.context, box}, &failure);
        if (rc != SL_OK)
            sl__error_wrap(&failure, "set up %s", hook.name);
    }
    if (rc == SL_OK)
        rc = sl_cancelled() ? sl__explain(&failure, SL_ECANCELED)
                            : make_call(&(struct call){work, context, box}, &failure);

    sl_shield_enter();
    while (reached > 0)
        tear_down(hook_at(hooks, --reached), box);
    sl_shield_leave();
    return rc == SL_OK ? SL_OK : sl__error_copy(err, &failure);
}
