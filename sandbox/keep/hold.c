/* What needs an entry to itself: entering its sandbox, leaving it and stopping it. */
#include "guest/remove.h"
#include "runtime/error.h"
#include "runtime/file_lock.h"
#include "sandbox/inventory.h"
#include "sandbox/keep/kept.h"
#include "sandbox/keep/saved.h"

/* A call about the entry's sandbox. */
struct errand {
    sl_kept *kept;
    sl_provider *provider;
    sl_deadline deadline;
};

struct saving {
    const sl_kept *kept;
    struct sl__picture *picture;
};

static sl_status take_lock(void *context, sl_error *err)
{
    sl_kept *kept = context;

    return sl__registry_hold(&kept->lock, kept->registry, kept->id.text, err);
}

static sl_status hold(sl_kept *kept, sl_error *err)
{
    if (!kept)
        return sl__missing(err, "kept");

    sl_status rc = sl__require_task(err);
    if (rc == SL_OK && kept->lock >= 0)
        rc = sl_fail(err, SL_EKEPT, "kept sandbox %s is in use", kept->id.text);
    return rc == SL_OK ? sl__offload_status(take_lock, kept, err) : rc;
}

static void release(sl_kept *kept)
{
    sl__unlock_and_close(kept->lock);
    kept->lock = -1;
}

static sl_status check_provider(const sl_kept *kept, const sl_provider *provider, sl_error *err)
{
    const sl_kept_info *info = &kept->entry.info;

    if (!provider || !sl__same(provider->info.name, info->provider) ||
        (info->sandbox_id && !provider->driver->revive))
        return sl_fail(err, SL_EPROVIDER_MISMATCH, "kept sandbox %s needs the %s provider",
                       kept->id.text, info->provider);
    return sl__require_provider(provider, err);
}

/* That another engine or account does not have the sandbox proves nothing. */
static sl_status require_same_place(sl_kept *kept, const sl_provider *provider, sl_error *err)
{
    const char *place = sl__provider_place(provider, &kept->arena);

    if (!place)
        return sl__no_memory(err);
    if (!kept->entry.place || sl__same(place, kept->entry.place))
        return SL_OK;
    sl_fail(err, SL_EPROVIDER_MISMATCH, "sandbox %s was kept at %s, and is not at %s",
            kept->id.text, kept->entry.place, place);
    sl__error_suggest(err,
                      "Use the settings that it was kept with or, if it is gone for good, "
                      "`sandloop kept stop --forget %s`.",
                      kept->id.text);
    return SL_EPROVIDER_MISMATCH;
}

/* ---- Entering ---- */

/* It needs room as a create does. Each try starts a guest of its own, which the token names. */
static sl_status revive_once(void *context, sl_error *err)
{
    const struct errand *errand = context;
    sl_provider *provider = errand->provider;
    sl_sandbox *box = errand->kept->box;
    sl_deadline patience = sl_after_ms(provider->create_timeout_ms);
    struct sl__turn turn = {0};
    sl_status rc = sl__token_make(&box->token, err);

    if (rc == SL_OK)
        rc = sl__limiter_enter(&provider->limiter, &turn, errand->deadline, err);
    if (rc != SL_OK)
        return rc;
    rc = provider->driver->revive(&box->box, provider->state, &box->order,
                                  errand->kept->entry.info.sandbox_id,
                                  SL_MIN(errand->deadline, patience), err);
    if (rc == SL_OK)
        rc = sl__occupy(box, &turn, err);
    else
        sl__limiter_fail(&provider->limiter, &turn, err);
    if (rc != SL_OK && box->box)
        sl__put_to_sleep(box, NULL);
    return rc;
}

static sl_status revive(struct errand *errand, sl_error *err)
{
    sl_kept *kept = errand->kept;
    sl_status rc = sl__sandbox_new(&kept->box, errand->provider, &kept->entry.opts, err);

    if (rc == SL_OK)
        rc = sl__retry(errand->provider, revive_once, errand, errand->deadline, err);
    if (rc == SL_OK)
        return SL_OK;
    sl__sandbox_free(kept->box);
    if (rc != SL_ESANDBOX_NOT_FOUND)
        return rc;

    sl_status placed = require_same_place(kept, errand->provider, err);
    if (placed != SL_OK)
        return placed;
    sl__error_suggest(err, "It is gone: `sandloop kept stop %s` drops its entry.", kept->id.text);
    return rc;
}

static sl_status remake(const struct errand *errand, sl_error *err)
{
    sl_kept *kept = errand->kept;
    struct sl__kept_path tar = sl__kept_path(kept->registry, kept->id.text, SL__KEPT_WORKSPACE);
    sl_status rc =
        sl_sandbox_open(&kept->box, errand->provider, &kept->entry.opts, errand->deadline, err);

    if (rc != SL_OK || sl__workdir_is_mounted(kept->box))
        return rc;
    rc = sl__workdir_restore(kept->box, tar.text, errand->deadline, err);
    if (rc != SL_OK)
        sl_sandbox_close(kept->box, NULL);
    return rc;
}

sl_status sl_kept_enter(sl_sandbox **out, sl_kept *kept, sl_provider *provider,
                        sl_deadline deadline, sl_error *err)
{
    struct errand errand = {kept, provider, deadline};

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_status rc = sl__kept_require_readable(kept, err);
    if (rc == SL_OK)
        rc = check_provider(kept, provider, err);
    if (rc == SL_OK)
        rc = hold(kept, err);
    if (rc != SL_OK)
        return rc;
    rc = kept->entry.info.sandbox_id ? revive(&errand, err) : remake(&errand, err);
    if (rc != SL_OK) {
        kept->box = NULL;
        release(kept);
        sl__error_wrap(err, "enter %s", kept->id.text);
        return rc;
    }
    kept->box->is_lent = true;
    *out = kept->box;
    return SL_OK;
}

/* ---- Leaving ---- */

static sl_status replace_tar(void *context, sl_error *err)
{
    const struct saving *saving = context;
    sl_status rc = sl__picture_develop(saving->picture, err);

    if (rc != SL_OK)
        return rc;
    return sl__registry_write(saving->kept->registry, saving->kept->id.text, SL__KEPT_WORKSPACE,
                              sl__picture_save, saving->picture, err);
}

static sl_status save_workdir(const sl_kept *kept, sl_error *err)
{
    struct saving saving = {kept};

    sl_shield_enter();
    sl_status rc = sl__workdir_take(&saving.picture, kept->box, kept->registry,
                                    sl_after_ms(kept->box->provider->file_timeout_ms), err);
    sl_shield_leave();
    if (rc == SL_OK)
        rc = sl__offload_status(replace_tar, &saving, err);
    if (rc == SL_OK)
        sl__warn_of_unsaved(kept->box, saving.picture);
    else
        sl__error_wrap(err, "the changes since %s was entered are lost", kept->id.text);
    sl__picture_free(saving.picture);
    return rc;
}

sl_status sl_kept_leave(sl_kept *kept, sl_error *err)
{
    if (!kept)
        return sl__missing(err, "kept");

    sl_sandbox *box = kept->box;
    sl_status rc = box ? sl__require_idle(box, err) : SL_OK;
    if (rc != SL_OK || !box)
        return rc;
    if (kept->entry.info.sandbox_id) {
        rc = sl__put_to_sleep(box, err);
    } else {
        rc = sl__workdir_is_mounted(box) ? SL_OK : save_workdir(kept, err);
        sl__dispose(box, NULL); /* if that fails the provider tries again, and reports it */
    }
    sl__sandbox_free(box);
    kept->box = NULL;
    release(kept);
    return rc;
}

/* ---- Stopping ---- */

/* The same engine may have a new address, and the same account a new key. */
static sl_status require_in_reach(const struct errand *errand, sl_error *err)
{
    struct sl__inventory inventory;
    sl_error elsewhere;
    bool found = false;

    if (require_same_place(errand->kept, errand->provider, &elsewhere) == SL_OK)
        return SL_OK;

    sl_status rc = sl__inventory_take(&inventory, errand->provider, errand->deadline, err);
    for (size_t i = 0; i < inventory.count; i++)
        found |= sl__same(inventory.items[i].record.id, errand->kept->entry.info.sandbox_id);
    sl__inventory_free(&inventory);
    return rc != SL_OK || found ? rc : sl__error_copy(err, &elsewhere);
}

static sl_status remove_once(void *context, sl_error *err)
{
    const struct errand *errand = context;

    return errand->provider->driver->remove(
        errand->provider->state, errand->kept->entry.info.sandbox_id, errand->deadline, err);
}

static sl_status remove_sandbox(struct errand *errand, sl_error *err)
{
    sl_status rc = check_provider(errand->kept, errand->provider, err);

    if (rc == SL_OK)
        rc = require_in_reach(errand, err);
    if (rc == SL_OK)
        rc = sl__retry_patiently(errand->provider, remove_once, errand, errand->deadline, err);
    return rc;
}

static sl_status drop_entry(void *context, sl_error *err)
{
    const sl_kept *kept = context;

    return sl__registry_drop(kept->registry, kept->id.text, err);
}

static sl_status remove_owned_paths(void *context, sl_error *err)
{
    const sl_kept *kept = context;

    for (const char *const *path = kept->entry.owned_paths; path && *path; path++) {
        int errnum = sl__remove_tree(*path);

        if (errnum)
            return sl__fail_errno(err, SL_EKEPT, errnum, "remove %s", *path);
    }
    return SL_OK;
}

sl_status sl_kept_stop(sl_kept *kept, sl_provider *provider, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__kept_require_readable(kept, err);

    if (rc == SL_OK)
        rc = hold(kept, err);
    if (rc != SL_OK)
        return rc;
    if (kept->entry.info.sandbox_id)
        rc = remove_sandbox(&(struct errand){kept, provider, deadline}, err);
    if (rc == SL_OK)
        rc = sl__offload_status(remove_owned_paths, kept, err);
    if (rc == SL_OK)
        rc = sl__offload_status(drop_entry, kept, err);
    release(kept);
    if (rc != SL_OK)
        sl__error_wrap(err, "stop %s", kept->id.text);
    return rc;
}

sl_status sl_kept_forget(sl_kept *kept, sl_error *err)
{
    sl_status rc = hold(kept, err);

    if (rc != SL_OK)
        return rc;
    rc = sl__offload_status(drop_entry, kept, err);
    release(kept);
    return rc;
}
