/* The handle of a sandbox. */
#include "runtime/error.h"
#include "sandbox/handles.h"
#include "sandbox/keep/picture.h"
#include "sandbox/keep/registry.h"

#include <stdlib.h>

static sl_status read_options(sl_sandbox_opts *out, const sl_provider *provider,
                              const sl_sandbox_opts *opts, sl_error *err)
{
    sl_status rc = sl__opts_read(out, sizeof *out, opts, err);

    if (out->cleanup_ms == 0)
        out->cleanup_ms = provider->call_timeout_ms;
    if (out->ttl_ms == SL_UNLIMITED)
        out->ttl_ms = 0;
    return rc == SL_OK ? sl__options_check(provider, out, err) : rc;
}

sl_status sl_sandbox_check(const sl_provider *provider, const sl_sandbox_opts *opts, sl_error *err)
{
    sl_sandbox_opts known;

    return provider ? read_options(&known, provider, opts, err) : sl__missing(err, "provider");
}

static sl_status write_order(sl_sandbox *box, const sl_sandbox_opts *opts, sl_error *err)
{
    struct sl__order *order = &box->order;
    sl_status rc = read_options(&order->opts, box->provider, opts, err);

    if (rc != SL_OK)
        return rc;
    sl__options_copy(&order->opts, &box->arena);
    order->token = box->token.text;
    order->owner = box->provider->owner_label.text;
    order->batch = box->provider->batch.text;
    order->origin = (struct sl__origin){box->provider->sink, order->opts.attempt, "create"};
    if (order->opts.registry && box->provider->driver->suspend)
        order->registry = order->opts.registry->folder;
    return box->arena.failed ? sl__no_memory(err) : sl__token_make(&box->token, err);
}

void sl__sandbox_free(sl_sandbox *box)
{
    if (!box)
        return;
    box->provider->sandbox_count--;
    sl__history_free(&box->history);
    sl__picture_free(box->baseline);
    sl__arena_free(&box->arena);
    free(box);
}

sl_status sl__sandbox_new(sl_sandbox **out, sl_provider *provider, const sl_sandbox_opts *opts,
                          sl_error *err)
{
    sl_sandbox *box = calloc(1, sizeof *box);

    *out = NULL;
    if (!box)
        return sl__no_memory(err);
    box->provider = provider;
    provider->sandbox_count++;

    sl_status rc = write_order(box, opts, err);
    if (rc == SL_OK)
        *out = box;
    else
        sl__sandbox_free(box);
    return rc;
}

sl_status sl_sandbox_open(sl_sandbox **out, sl_provider *provider, const sl_sandbox_opts *opts,
                          sl_deadline deadline, sl_error *err)
{
    sl_sandbox *box = NULL;

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_status rc = sl__require_provider(provider, err);
    if (rc == SL_OK)
        rc = sl__sandbox_new(&box, provider, opts, err);
    if (rc == SL_OK)
        rc = sl__provision(box, deadline, err);
    if (rc == SL_OK)
        *out = box;
    else
        sl__sandbox_free(box);
    return rc;
}

sl_status sl_sandbox_close(sl_sandbox *box, sl_error *err)
{
    if (!box)
        return SL_OK;
    if (sl__require_closable(box, err) != SL_OK)
        return SL_EINVAL;

    struct sl__limiter *limiter = &box->provider->limiter;
    sl__limiter_begin_destroy(limiter, sl_after_ms(box->order.opts.cleanup_ms));
    sl_status rc = sl__dispose(box, err);
    sl__limiter_end_destroy(limiter);
    sl__sandbox_free(box);
    return rc;
}

const char *sl_sandbox_id(const sl_sandbox *box)
{
    return box ? box->box->id : NULL;
}

const char *sl_sandbox_workdir(const sl_sandbox *box)
{
    return box ? box->box->workdir : NULL;
}

uint64_t sl_sandbox_capabilities(const sl_sandbox *box)
{
    return box ? box->provider->info.capabilities & ~box->box->ruled_out : 0;
}
