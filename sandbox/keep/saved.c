#include "sandbox/keep/saved.h"

#include "runtime/error.h"
#include "sandbox/keep/registry.h"
#include "sandbox/tar_tree.h"
#include "sandbox/transfer.h"
#include "sandbox/tree_tar.h"

#include <archive.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCH_SIZE (256 * SL_KIB)

enum {
    SHORTEST_BLOTTED = 8 /* a shorter value would be found by chance, and files spoiled */
};

struct restoring {
    const char *path;
    struct sl__buffer batch;
    struct sl__buffer folders; /* frames that set their modes and times, once all is in them */
    bool ended;
    struct sl__tar_reader tar;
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
        sl_bytes piece = {left.data, SL_MIN(left.size, BATCH_SIZE)};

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

static void put_entry(struct sl__buffer *out, const struct sl__tree_entry *entry)
{
    char *frame = sl__buffer_reserve(out, SL__TREE_ENTRY_FRAME);

    if (frame)
        sl__buffer_commit(out, sl__tree_encode(frame, entry));
}

static void put_event(struct restoring *work, struct sl__tree_event event)
{
    char header[SL__FRAME_HEADER];

    if (event.type == SL__TREE_ENTRY) {
        put_entry(&work->batch, &event.entry);
        if (event.entry.kind == SL__TREE_FOLDER) {
            event.entry.kind = SL__TREE_FOLDER_DONE;
            put_entry(&work->folders, &event.entry);
        }
        return;
    }
    work->ended = event.type == SL__TREE_END;
    if (work->ended)
        sl__buffer_append(&work->batch, sl__buffer_bytes(&work->folders).data, work->folders.size);
    sl__frame_header(header, (uint8_t)event.type, 0, event.data.size);
    sl__buffer_append(&work->batch, header, sizeof header);
    if (!work->ended)
        sl__buffer_append(&work->batch, event.data.data, event.data.size);
}

static sl_status open_tar(struct restoring *work, sl_error *err)
{
    struct archive *archive = work->tar.archive = archive_read_new();

    if (!archive || archive_read_support_format_tar(archive) != ARCHIVE_OK)
        return sl__no_memory(err);
    if (archive_read_open_filename(archive, work->path, SL__FRAME_PAYLOAD) != ARCHIVE_OK)
        return sl_fail(err, SL_EKEPT, "%s is missing or damaged", work->path);
    put_entry(&work->batch, &(struct sl__tree_entry){SL__TREE_FOLDER, 0755, .path = ""});
    return SL_OK;
}

static sl_status read_batch(void *context, sl_error *err)
{
    struct restoring *work = context;
    sl_status rc = work->tar.archive ? SL_OK : open_tar(work, err);

    while (rc == SL_OK && !work->ended && work->batch.size < BATCH_SIZE) {
        struct sl__tree_event event;

        rc = sl__tar_next(&event, &work->tar, err);
        if (rc == SL_OK)
            put_event(work, event);
        if (work->batch.status != SL_OK || work->folders.status != SL_OK)
            rc = sl__no_memory(err);
    }
    return rc;
}

static sl_status produce(sl_bytes *out, void *context, sl_error *err)
{
    struct restoring *work = context;

    sl__buffer_truncate(&work->batch, 0);

    sl_status rc = work->ended ? SL_OK : sl__offload_status(read_batch, work, err);
    *out = sl__buffer_bytes(&work->batch);
    return rc;
}

static void rewind_restoring(void *context, const sl_file_opts *opts SL_UNUSED)
{
    struct restoring *work = context;

    archive_read_free(work->tar.archive);
    sl__buffer_free(&work->batch);
    sl__buffer_free(&work->folders);
    work->tar.archive = NULL;
    work->tar.in_file = work->ended = false;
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
    struct restoring *work = calloc(1, sizeof *work);
    struct sl__transfer transfer = {
        box,
        "restore",
        deadline,
        {.path = box->box->workdir, .produce = produce, .context = work},
        .rewind = rewind_restoring,
    };

    if (!work)
        return sl__no_memory(err);
    work->path = path;

    sl_status rc = clear_workdir(box, deadline, err);
    if (rc == SL_OK)
        rc = sl__transfer_run(&transfer, NULL, err);
    rewind_restoring(work, NULL);
    free(work);
    return rc;
}
