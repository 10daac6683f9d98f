#include "runtime/buffer.h"
#include "runtime/error.h"
#include "sandbox/checkpoint_format.h"
#include "sandbox/tar_tree.h"
#include "sandbox/transfer.h"

#include <sandloop/checkpoint.h>

#include <archive.h>
#include <stdio.h>
#include <stdlib.h>

struct reading {
    sl_deadline deadline;
    struct sl__tree_event event; /* the next to be dealt with */
    struct sl__buffer note;
    struct sl__buffer tree;
    struct sl__buffer folders; /* their closing frames, each followed by its size */
    char frame[SL__TREE_ENTRY_FRAME];
    struct sl__tar_reader tar;
};

static sl_status damaged(sl_error *err)
{
    sl_fail(err, SL_EDATA, "it is not a checkpoint, or is damaged or cut short");
    sl__error_suggest(err, "Give the bytes that sl_checkpoint_create() made, uncompressed.");
    return SL_EDATA;
}

static sl_status check_buffer(const struct sl__buffer *buffer, sl_error *err)
{
    return buffer->status == SL_ELIMIT ? damaged(err) : sl__explain(err, buffer->status);
}

static sl_status advance(struct reading *reading, sl_error *err)
{
    sl_status rc = sl__explain(err, sl__checkpoint(reading->deadline));

    if (rc == SL_OK && sl__tar_next(&reading->event, &reading->tar, err) != SL_OK)
        return damaged(err);
    return rc;
}

static bool is_at(const struct reading *reading, const char *name)
{
    return reading->event.type == SL__TREE_ENTRY && sl__same(reading->event.entry.path, name);
}

static sl_status read_note(struct reading *reading, const char *name, sl_error *err)
{
    sl_status rc = is_at(reading, name) ? advance(reading, err) : damaged(err);

    sl__buffer_truncate(&reading->note, 0);
    while (rc == SL_OK && reading->event.type == SL__TREE_DATA) {
        sl__buffer_append(&reading->note, reading->event.data.data, reading->event.data.size);
        rc = check_buffer(&reading->note, err);
        if (rc == SL_OK)
            rc = advance(reading, err);
    }
    return rc;
}

static sl_status read_version(struct reading *reading, sl_error *err)
{
    sl_status rc = read_note(reading, "version", err);
    const char *text = sl__buffer_bytes(&reading->note).data;

    if (rc != SL_OK || sl__same(text, SL__CHECKPOINT_KIND SL__CHECKPOINT_VERSION))
        return rc;
    if (strncmp(text, SL__CHECKPOINT_KIND, strlen(SL__CHECKPOINT_KIND)) != 0)
        return damaged(err);
    sl_fail(err, SL_EDATA, "it was made by a later version of sandloop");
    sl__error_suggest(err, "Upgrade sandloop.");
    return SL_EDATA;
}

/* What `path` is under the folder `root`, or NULL. */
static const char *inside(const char *root, const char *path)
{
    size_t length = strlen(root);

    if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static void add_frame(struct sl__buffer *tree, enum sl__tree_frame type, sl_bytes payload)
{
    char header[SL__FRAME_HEADER];

    sl__frame_header(header, (uint8_t)type, 0, payload.size);
    sl__buffer_append(tree, header, sizeof header);
    sl__buffer_append(tree, payload.data, payload.size);
}

static sl_status add_entry(struct reading *reading, const char *root, sl_error *err)
{
    struct sl__tree_entry entry = reading->event.entry;

    entry.path = inside(root, entry.path);
    if (entry.kind == SL__TREE_HARD_LINK)
        entry.link = inside(root, entry.link);
    if (!entry.link)
        return damaged(err);
    sl__buffer_append(&reading->tree, reading->frame, sl__tree_encode(reading->frame, &entry));
    if (entry.kind != SL__TREE_FOLDER)
        return SL_OK;

    entry.kind = SL__TREE_FOLDER_DONE;
    size_t size = sl__tree_encode(reading->frame, &entry);
    sl__buffer_append(&reading->folders, reading->frame, size);
    return sl__explain(err, sl__buffer_append(&reading->folders, &size, sizeof size));
}

/* The last first, since a folder's mode may shut the way to those inside it. */
static void close_folders(struct reading *reading)
{
    struct sl__buffer *folders = &reading->folders;

    while (folders->size > 0) {
        size_t size;

        memcpy(&size, folders->data + folders->size - sizeof size, sizeof size);
        size_t start = folders->size - sizeof size - size;
        sl__buffer_append(&reading->tree, folders->data + start, size);
        sl__buffer_truncate(folders, start);
    }
}

static sl_status read_tree(struct reading *reading, const char *root, sl_error *err)
{
    const struct sl__tree_event *event = &reading->event;
    sl_status rc = is_at(reading, root) ? SL_OK : damaged(err);

    sl__buffer_truncate(&reading->tree, 0);
    while (rc == SL_OK) {
        if (event->type == SL__TREE_DATA)
            add_frame(&reading->tree, SL__TREE_DATA, event->data);
        else if (event->type == SL__TREE_ENTRY && inside(root, event->entry.path))
            rc = add_entry(reading, root, err);
        else
            break;
        if (rc == SL_OK)
            rc = check_buffer(&reading->tree, err);
        if (rc == SL_OK)
            rc = advance(reading, err);
    }
    if (rc != SL_OK)
        return rc;
    close_folders(reading);
    add_frame(&reading->tree, SL__TREE_END, sl__text(""));
    return check_buffer(&reading->tree, err);
}

static sl_status read_part(struct reading *reading, size_t index, sl_error *err)
{
    char name[32];

    snprintf(name, sizeof name, "%zu.path", index);

    sl_status rc = read_note(reading, name, err);
    if (rc == SL_OK && (reading->note.size == 0 || strlen(reading->note.data) < reading->note.size))
        return damaged(err);
    snprintf(name, sizeof name, "%zu", index);
    return rc == SL_OK ? read_tree(reading, name, err) : rc;
}

static sl_status open_tar(struct reading *reading, sl_bytes checkpoint, sl_error *err)
{
    struct archive *archive = reading->tar.archive = archive_read_new();

    if (!archive || archive_read_support_format_tar(archive) != ARCHIVE_OK)
        return sl__no_memory(err);
    if (checkpoint.size == 0 ||
        archive_read_open_memory(archive, checkpoint.data, checkpoint.size) != ARCHIVE_OK)
        return damaged(err);
    return advance(reading, err);
}

sl_status sl__read_checkpoint(sl_bytes checkpoint, sl__checkpoint_part_fn on_part, void *context,
                              sl_deadline deadline, sl_error *err)
{
    struct reading *reading = calloc(1, sizeof *reading);

    if (!reading)
        return sl__no_memory(err);
    reading->deadline = deadline;
    reading->note.limit = SL__TREE_PATH - 1;
    reading->tree.limit = 2 * checkpoint.size; /* only a sparse file could come to more */

    sl_status rc = open_tar(reading, checkpoint, err);
    if (rc == SL_OK)
        rc = read_version(reading, err);
    for (size_t index = 0; rc == SL_OK && !is_at(reading, "end"); index++) {
        rc = read_part(reading, index, err);
        if (rc == SL_OK && on_part)
            rc = on_part(context, reading->note.data, sl__buffer_bytes(&reading->tree), err);
    }
    archive_read_free(reading->tar.archive);
    sl__buffer_free(&reading->note);
    sl__buffer_free(&reading->tree);
    sl__buffer_free(&reading->folders);
    free(reading);
    return rc;
}

struct restoring {
    sl_sandbox *box;
    const sl_file_opts *opts;
    sl_deadline deadline;
    sl_bytes tree;
    sl_bytes unsent;
};

static void rewind_tree(void *context, const sl_file_opts *opts SL_UNUSED)
{
    struct restoring *restoring = context;

    restoring->unsent = restoring->tree;
}

static sl_status produce_tree(sl_bytes *out, void *context, sl_error *err SL_UNUSED)
{
    struct restoring *restoring = context;

    *out = (sl_bytes){restoring->unsent.data, SL_MIN(restoring->unsent.size, SL_MIB)};
    restoring->unsent = sl__bytes_after(restoring->unsent, out->size);
    return SL_OK;
}

static sl_status restore_part(void *context, const char *path, sl_bytes tree, sl_error *err)
{
    struct restoring *restoring = context;
    struct sl__transfer transfer = {
        restoring->box,        "write",
        restoring->deadline,   {.path = path, .produce = produce_tree, .context = restoring},
        .rewind = rewind_tree,
    };

    restoring->tree = tree;
    return sl__transfer_run(&transfer, restoring->opts, err);
}

sl_status sl_checkpoint_restore(sl_sandbox *box, sl_bytes checkpoint, const sl_file_opts *opts,
                                sl_deadline deadline, sl_error *err)
{
    struct restoring restoring = {box, opts, deadline};
    sl_status rc = sl__require_box(box, err);

    if (rc == SL_OK)
        rc = sl__require_bytes(checkpoint, "checkpoint", err);
    if (rc == SL_OK)
        rc = sl__read_checkpoint(checkpoint, NULL, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl__read_checkpoint(checkpoint, restore_part, &restoring, deadline, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "restore a checkpoint");
    return rc;
}
