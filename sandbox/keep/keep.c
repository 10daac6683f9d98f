/* Marking a sandbox's baseline, and keeping it. */
#include "feedback/mask.h"
#include "formats/digest.h"
#include "runtime/error.h"
#include "runtime/file_lock.h"
#include "runtime/pairs.h"
#include "sandbox/keep/kept.h"
#include "sandbox/keep/saved.h"

#include <stdio.h>
#include <time.h>

struct keeping {
    sl_sandbox *box;
    sl_registry *registry;
    sl_keep_opts opts;
    sl_kept_id id;
    bool saves_workdir;
    struct sl__picture *picture; /* NULL if it could not be taken */
    const char *diff_error;
    struct sl__buffer history;
    struct sl__buffer entry;
    int lock;
};

struct suspension {
    const sl_provider *provider;
    char id[128];
    sl_deadline deadline;
};

sl_status sl_sandbox_mark(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    struct sl__picture *picture;
    sl_error failure;

    if (sl__require_box(box, err) != SL_OK)
        return SL_EINVAL;
    if (!box->order.opts.registry)
        return SL_OK;

    sl_status rc = sl__picture_take(&picture, box, box->order.opts.registry, deadline, &failure);
    struct sl__picture *earlier = box->baseline;
    box->baseline = picture;
    box->baseline_error = NULL;
    sl__picture_free(earlier);
    if (rc == SL_OK)
        return SL_OK;
    box->baseline_error = sl__arena_printf(&box->arena, "no baseline: %s", failure.message);
    return sl__error_copy(err, &failure);
}

static void append_setting(struct sl__buffer *out, const struct sl__setting *setting)
{
    struct sl__sha256 digest;

    sl__buffer_printf(out, "%s%s=", out->size ? " " : "", setting->key);
    if (!setting->secret)
        sl__buffer_puts(out, setting->value);
    else if (sl__sha256_of(&digest, sl__text(setting->value), NULL) == SL_OK)
        sl__buffer_printf(out, "sha256:%.8s", digest.text);
    else
        out->status = SL_ENOMEM;
}

const char *sl__provider_place(const sl_provider *provider, struct sl__arena *arena)
{
    struct sl__buffer text = {0};

    for (const char *const *key = provider->driver->place; key && *key; key++) {
        for (size_t i = 0; i < provider->settings.count; i++) {
            const struct sl__setting *setting = &provider->settings.items[i];

            if (sl__same(setting->key, *key) && setting->value)
                append_setting(&text, setting);
        }
    }
    arena->failed |= text.status != SL_OK;

    const char *place = sl__arena_bytes(arena, sl__buffer_bytes(&text));
    sl__buffer_free(&text);
    return arena->failed ? NULL : place;
}

static sl_status suspend_once(void *context, sl_error *err)
{
    const struct suspension *work = context;

    return work->provider->driver->suspend(work->provider->state, work->id, work->deadline, err);
}

sl_status sl__put_to_sleep(sl_sandbox *box, sl_error *err)
{
    struct suspension work = {box->provider, .deadline = sl_after_ms(box->order.opts.cleanup_ms)};

    snprintf(work.id, sizeof work.id, "%s", box->box->id);
    sl__lease_end(box);
    sl_shield_enter();
    box->provider->driver->let_go(box->box);
    box->box = NULL;

    sl_status rc = sl__retry_patiently(box->provider, suspend_once, &work, work.deadline, err);
    sl_shield_leave();
    sl__vacate(box);
    if (rc != SL_OK)
        sl__error_wrap(err, "suspend sandbox %s", work.id);
    return rc;
}

/* ---- The entry ---- */

static const char *masked(const struct keeping *work, const char *text)
{
    sl_capture capture = {text, text ? strlen(text) : 0};

    work->box->arena.failed |= !sl__mask_capture(&capture, &work->box->arena, work->opts.secrets);
    return capture.data;
}

static const char *const *without_secrets(const struct keeping *work, const char *const *pairs)
{
    const char **kept =
        sl__arena_alloc(&work->box->arena, sl__strings_count(pairs) + 1, sizeof *kept);

    for (size_t count = 0; kept && pairs && *pairs; pairs++) {
        if (sl__same(masked(work, *pairs), *pairs))
            kept[count++] = *pairs;
    }
    return kept;
}

static sl_status compose_entry(struct keeping *work, sl_error *err)
{
    sl_sandbox *box = work->box;
    struct sl__kept_entry entry = {
        .info =
            {
                .provider = box->provider->info.name,
                .attempt = masked(work, box->order.opts.attempt),
                .origin = masked(work, work->opts.origin),
                .reason = masked(work, work->opts.reason),
                .workdir = box->box->workdir,
                .env = without_secrets(work, work->opts.env),
                .kept_at = time(NULL),
            },
        .token = box->order.token,
        .diff_error = masked(work, work->diff_error),
        .owned_paths = work->opts.owned_paths,
        .opts = box->order.opts,
    };

    entry.opts.rootfs = sl__absolute_path(&box->arena, entry.opts.rootfs);
    entry.opts.dockerfile = sl__absolute_path(&box->arena, entry.opts.dockerfile);
    if (box->provider->driver->suspend) {
        entry.info.sandbox_id = box->box->id;
        entry.place = sl__provider_place(box->provider, &box->arena);
        entry.opts.user = box->box->user;
        entry.opts.workdir = box->box->workdir;
    }
    if (box->arena.failed)
        return sl__no_memory(err);
    sl__entry_write(&work->entry, &entry);
    return sl__explain(err, work->entry.status);
}

static sl_status write_buffer(void *buffer, int file, sl_error *err)
{
    return sl__registry_put(file, sl__buffer_bytes(buffer), err);
}

static sl_status write_changes(void *context, int file, sl_error *err)
{
    const struct keeping *work = context;
    struct sl__picture *baseline = work->box->baseline;
    sl_status rc = baseline ? sl__picture_develop(baseline, err) : SL_OK;

    return rc == SL_OK ? sl__changes_write(file, baseline, work->picture, work->opts.secrets, err)
                       : rc;
}

static sl_status fill_entry(void *context, const char *entry, sl_error *err)
{
    struct keeping *work = context;
    const sl_registry *registry = work->registry;
    sl_status rc = work->picture ? sl__picture_develop(work->picture, err) : SL_OK;

    if (rc == SL_OK)
        rc = sl__registry_write(registry, entry, SL__KEPT_ENTRY, write_buffer, &work->entry, err);
    if (rc == SL_OK)
        rc = sl__registry_write(registry, entry, SL__KEPT_HISTORY, write_buffer, &work->history,
                                err);
    if (rc == SL_OK && !work->diff_error)
        rc = sl__registry_write(registry, entry, SL__KEPT_CHANGES, write_changes, work, err);
    if (rc != SL_OK || !work->saves_workdir)
        return rc;
    sl__picture_blot(work->picture, work->opts.secrets);
    return sl__registry_write(registry, entry, SL__KEPT_WORKSPACE, sl__picture_save, work->picture,
                              err);
}

static sl_status add_entry(void *context, sl_error *err)
{
    struct keeping *work = context;

    return sl__registry_add(&work->lock, work->registry, work->id.text, fill_entry, work, err);
}

/* ---- Keeping ---- */

static sl_status read_options(struct keeping *work, const sl_keep_opts *opts, sl_error *err)
{
    sl_status rc = sl__opts_read(&work->opts, sizeof work->opts, opts, err);

    if (rc != SL_OK)
        return rc;
    if (!work->registry)
        return sl_fail(err, SL_EINVAL, "it was opened without a registry");
    if (sl__pairs_malformed(work->opts.secrets) || sl__pairs_malformed(work->opts.env))
        return sl_fail(err, SL_EINVAL, "each item of secrets and env must be KEY=VALUE");
    for (const char *const *path = work->opts.owned_paths; path && *path; path++) {
        if (**path != '/' || sl__path_within(work->registry->folder, *path))
            return sl_fail(err, SL_EINVAL, "an owned path must be absolute, and hold no registry");
    }
    return SL_OK;
}

/* A sandbox that its provider will hold is worth keeping even with no diff. */
static sl_status look_at_workdir(struct keeping *work, sl_deadline deadline, sl_error *err)
{
    sl_sandbox *box = work->box;
    sl_error failure;
    bool suspends = box->provider->driver->suspend != NULL;
    sl_status rc = suspends
                       ? sl__picture_take(&work->picture, box, work->registry, deadline, &failure)
                       : sl__workdir_take(&work->picture, box, work->registry, deadline, &failure);

    work->saves_workdir = !suspends && !sl__workdir_is_mounted(box);
    work->diff_error = box->baseline_error;
    if (rc != SL_OK && (work->saves_workdir || sl_cancelled()))
        return sl__error_copy(err, &failure);
    if (rc != SL_OK)
        work->diff_error = sl__arena_string(&box->arena, failure.message);
    return SL_OK;
}

static sl_status record(struct keeping *work, sl_deadline deadline, sl_error *err)
{
    /* First, so that it has no command of ours. */
    sl_status rc = sl__history_write(&work->history, &work->box->history, work->opts.secrets, err);

    if (rc == SL_OK)
        rc = look_at_workdir(work, deadline, err);
    if (rc == SL_OK)
        rc = compose_entry(work, err);
    if (rc == SL_OK)
        rc = sl__offload_status(add_entry, work, err);
    if (rc == SL_OK && work->saves_workdir)
        sl__warn_of_unsaved(work->box, work->picture);
    if (rc != SL_OK)
        sl__mask_error(err, work->opts.secrets);
    return rc;
}

/* It is kept whatever comes of this: one that has lost its owner suspends itself in the end. */
static void put_away(sl_sandbox *box)
{
    struct sl__origin origin = {box->order.origin.sink, box->order.origin.attempt};
    struct sl__limiter *limiter = &box->provider->limiter;
    sl_error failure;

    sl__limiter_begin_destroy(limiter, sl_after_ms(box->order.opts.cleanup_ms));

    sl_status rc = box->provider->driver->suspend ? sl__put_to_sleep(box, &failure)
                                                  : sl__dispose(box, &failure);
    sl__limiter_end_destroy(limiter);
    if (rc != SL_OK)
        sl__warn(&origin, "keep.suspend", "%s", failure.message);
    sl__sandbox_free(box);
}

sl_status sl_sandbox_keep(sl_kept_id *out, sl_sandbox *box, const sl_keep_opts *opts,
                          sl_deadline deadline, sl_error *err)
{
    if (out)
        *out = (sl_kept_id){0};
    if (sl__require_closable(box, err) != SL_OK)
        return SL_EINVAL;

    struct keeping work = {box, box->order.opts.registry, .id = sl__kept_id_of(box->order.token),
                           .lock = -1};
    sl_status rc = read_options(&work, opts, err);

    if (rc == SL_OK)
        rc = record(&work, deadline, err);
    sl__picture_free(work.picture);
    sl__buffer_free(&work.history);
    sl__buffer_free(&work.entry);
    if (rc == SL_OK) {
        put_away(box);
    } else {
        sl__error_wrap(err, "keep the sandbox");
        sl_sandbox_close(box, NULL); /* if that fails the provider tries again, and reports it */
    }
    sl__unlock_and_close(work.lock);
    if (out && rc == SL_OK)
        *out = work.id;
    return rc;
}
