#include "sandbox/keep/saved.h"

#include "runtime/error.h"
#include "sandbox/archive.h"
#include "sandbox/keep/registry.h"
#include "sandbox/transfer.h"
#include "sandbox/tree_tar.h"

#include <stdio.h>

#define PIECE_SIZE (256 * SL_KIB)

enum {
    SHORTEST_BLOTTED = 8 /* a shorter value would be found by chance, and files spoiled */
};

bool sl__workdir_is_mounted(const sl_sandbox *box)
{
    const sl_sandbox_opts *opts = &box->order.opts;

    for (size_t i = 0; i < opts->mount_count; i++) {
        if (sl__path_within(box->box->workdir, opts->mounts[i].target))
            return true;
    }
    return false;
}

/* ---- Saving ---- */

sl_status sl__workdir_take(struct sl__picture **out, sl_sandbox *box, sl_registry *registry,
                           sl_deadline deadline, sl_error *err)
{
    sl_sandbox_kill_all(box, deadline, NULL); /* if that fails, a blurred picture beats none */
    return sl__picture_take(out, box, registry, deadline, err);
}

static void blot(sl_bytes own, sl_bytes secret)
{
    for (char *found; (found = memmem(own.data, own.size, secret.data, secret.size));) {
        memset(found, '*', secret.size);
        own = sl__bytes_after(own, (size_t)(found - own.data) + secret.size);
    }
}

void sl__picture_blot(struct sl__picture *picture, const char *const *secrets)
{
    for (; secrets && *secrets; secrets++) {
        sl_bytes secret = sl__text(strchr(*secrets, '=') + 1);

        for (size_t i = 0; secret.size >= SHORTEST_BLOTTED && i < picture->count; i++) {
            blot(sl__picture_data(picture, &picture->items[i]), secret);
            blot(sl__text(picture->items[i].entry.path), secret);
        }
    }
}

static sl_status write_piece(void *file, sl_bytes piece, sl_error *err)
{
    return sl__registry_put(*(const int *)file, piece, err);
}

static sl_status save_item(struct sl__tar_writer *tar, const struct sl__picture *picture,
                           const struct sl__pictured *item, sl_error *err)
{
    sl_status rc = sl__tar_write(tar, &(struct sl__tree_event){SL__TREE_ENTRY, item->entry}, err);
    sl_bytes left =
        item->entry.kind == SL__TREE_FILE ? sl__picture_data(picture, item) : (sl_bytes){0};

    while (rc == SL_OK && left.size > 0) {
        sl_bytes piece = {left.data, SL_MIN(left.size, PIECE_SIZE)};

        rc = sl__tar_write(tar, &(struct sl__tree_event){SL__TREE_DATA, .data = piece}, err);
        left = sl__bytes_after(left, piece.size);
    }
    return rc;
}

sl_status sl__picture_save(void *picture, int file, sl_error *err)
{
    const struct sl__picture *whole = picture;
    struct sl__tar_opts opts = {.write = write_piece, .context = &file};
    struct sl__tar_writer *tar;
    uint64_t total = 0;

    for (size_t i = 0; i < whole->count; i++) /* each hard link becomes a copy */
        total += whole->items[i].entry.size;
    if (total > whole->most_contents)
        return sl__too_large(err, whole->most_contents);

    sl_status rc = sl__tar_writer_open(&tar, &opts, err);

    for (size_t i = 0; rc == SL_OK && i < whole->count; i++)
        rc = save_item(tar, whole, &whole->items[i], err);
    if (rc == SL_OK)
        rc = sl__tar_write(tar, &(struct sl__tree_event){SL__TREE_END}, err);
    sl__tar_writer_close(tar);
    return rc;
}

void sl__warn_of_unsaved(const sl_sandbox *box, const struct sl__picture *picture)
{
    struct sl__origin origin = {box->order.origin.sink, box->order.origin.attempt};

    for (size_t i = 0; i < picture->count; i++) {
        if (picture->items[i].entry.kind == SL__TREE_OTHER) {
            sl__warn(&origin, "keep.unsaved", "special or unreadable files are not saved: %.200s",
                     picture->items[i].entry.path);
            return;
        }
    }
}

/* ---- Restoring ---- */

/* SL_EKEPT unless the first `length` bytes of `path` end with a name that is no link. */
static sl_status require_no_link(sl_sandbox *box, const char *path, size_t length,
                                 sl_deadline deadline, sl_error *err)
{
    size_t parent_length = (size_t)((const char *)memrchr(path, '/', length) - path) + 1;
    sl_bytes name = {path + parent_length, length - parent_length};
    bool leads_elsewhere = sl__bytes_equal(name, sl__text(".."));
    char parent[PATH_MAX];
    const sl_file_info *info;
    sl_listing *listing;

    snprintf(parent, sizeof parent, "%.*s", (int)parent_length, path);

    sl_status rc = sl_file_list(&listing, box, parent, NULL, deadline, err);
    for (size_t i = 0; rc == SL_OK && (info = sl_listing_at(listing, i)); i++)
        leads_elsewhere |=
            info->kind == SL_FILE_LINK && sl__bytes_equal(name, sl__text(info->name));
    sl_listing_free(listing);
    if (rc == SL_OK && leads_elsewhere)
        return sl_fail(err, SL_EKEPT,
                       "%s is not a real path, so restoring the workdir could write over a mount",
                       path);
    return rc;
}

static sl_status require_real(sl_sandbox *box, const char *path, sl_deadline deadline,
                              sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t length = 0; rc == SL_OK && path[length];) {
        length += 1 + strcspn(path + length + 1, "/");
        rc = require_no_link(box, path, length, deadline, err);
    }
    return rc;
}

/* The host's files are told from the sandbox's by their paths, which a link would belie. */
static sl_status check_mounts(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    const sl_sandbox_opts *opts = &box->order.opts;
    bool any_writable = false;
    sl_status rc = SL_OK;

    for (size_t i = 0; rc == SL_OK && i < opts->mount_count; i++) {
        if (opts->mounts[i].flags & SL_MOUNT_WRITABLE) {
            any_writable = true;
            rc = require_real(box, opts->mounts[i].target, deadline, err);
        }
    }
    return rc == SL_OK && any_writable ? require_real(box, box->box->workdir, deadline, err) : rc;
}

static bool holds_a_mount(const sl_sandbox *box, const char *name)
{
    const sl_sandbox_opts *opts = &box->order.opts;
    char path[2 * SL__TREE_PATH];

    snprintf(path, sizeof path, "%s/%s", box->box->workdir, name);
    for (size_t i = 0; i < opts->mount_count; i++) {
        if (sl__path_within(opts->mounts[i].target, path))
            return true;
    }
    return false;
}

/* Or what the attempt deleted of its image's files would be back. One that cannot be removed now
 * could not be then. */
static sl_status clear_workdir(sl_sandbox *box, sl_deadline deadline, sl_error *err)
{
    sl_listing *listing;
    sl_status rc = sl_file_list(&listing, box, ".", NULL, deadline, err);

    for (size_t i = 0; rc == SL_OK && i < sl_listing_count(listing); i++) {
        const char *name = sl_listing_at(listing, i)->name;

        if (!holds_a_mount(box, name))
            rc = sl_file_remove(box, name, NULL, deadline, err);
        rc = rc == SL_EFILE_DENIED ? SL_OK : rc;
    }
    sl_listing_free(listing);
    return rc;
}

sl_status sl__workdir_restore(sl_sandbox *box, const char *path, sl_deadline deadline,
                              sl_error *err)
{
    sl_status rc = check_mounts(box, deadline, err);

    if (rc == SL_OK)
        rc = clear_workdir(box, deadline, err);
    if (rc == SL_OK)
        rc = sl__archive_unpack(box, path, box->box->workdir, deadline, err);
    if (rc == SL_EKEPT || rc == SL_EFILE_NO_SPACE)
        sl__error_suggest(err, "Its files are in %s.", path);
    return rc;
}
