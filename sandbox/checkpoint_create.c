#include "runtime/buffer.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/checkpoint_format.h"
#include "sandbox/transfer.h"
#include "sandbox/tree_tar.h"

#include <sandloop/checkpoint.h>

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_MAX_BYTES (128 * SL_MIB)

struct saving {
    sl_file_opts opts;
    sl_deadline deadline;
    struct sl__tar_writer *writer;
    struct sl__buffer tar;
    char name[32]; /* the writer's prefix, which changes from one part to the next */
    size_t parts;
    /* A transfer may start over and a tar cannot, so each tree is fetched whole first. */
    struct sl__buffer tree;
    struct sl__frame_parser parser;
};

static sl_status append_to(void *context, sl_bytes bytes, sl_error *err)
{
    struct sl__buffer *buffer = context;
    sl_status rc = sl__buffer_append(buffer, bytes.data, bytes.size);

    return rc == SL_ELIMIT ? sl__too_large(err, buffer->limit) : sl__explain(err, rc);
}

static void empty(void *buffer, const sl_file_opts *opts SL_UNUSED)
{
    sl__buffer_truncate(buffer, 0);
}

static sl_status write_note(struct saving *saving, const char *name, sl_bytes text, sl_error *err)
{
    const struct sl__tree_event entry = {SL__TREE_ENTRY,
                                         {SL__TREE_FILE, 0644, text.size, .path = ""}};
    const struct sl__tree_event data = {SL__TREE_DATA, .data = text};

    snprintf(saving->name, sizeof saving->name, "%s", name);

    sl_status rc = sl__tar_write(saving->writer, &entry, err);
    return rc == SL_OK ? sl__tar_write(saving->writer, &data, err) : rc;
}

static sl_status write_tree(struct saving *saving, sl_error *err)
{
    sl_bytes rest = sl__buffer_bytes(&saving->tree);
    struct sl__tree_event event;
    sl_status rc = SL_OK;

    saving->parser.held = 0;
    for (bool first = true; rc == SL_OK; first = false) {
        if (sl__tree_parse(&event, &saving->parser, &rest) != SL__PARSED_ONE ||
            (first && (event.type != SL__TREE_ENTRY || *event.entry.path)))
            return sl__bad_tree(err);
        if (event.type == SL__TREE_END)
            break;
        rc = sl__explain(err, sl__checkpoint(saving->deadline));
        if (rc == SL_OK)
            rc = sl__tar_write(saving->writer, &event, err);
    }
    return rc;
}

static sl_status save_path(struct saving *saving, sl_sandbox *box, const char *path, sl_error *err)
{
    struct sl__transfer transfer = {
        box,
        "save",
        saving->deadline,
        {.path = path, .depth = SL__DEPTH_ALL, .consume = append_to, .context = &saving->tree},
        .rewind = empty,
    };
    char note[sizeof saving->name];
    bool exists;
    /* "Not found" from the transfer itself could mean one entry that went while it was read. */
    sl_status rc = sl_file_exists(&exists, box, path, &saving->opts, saving->deadline, err);

    if (rc != SL_OK || !exists)
        return rc;
    snprintf(note, sizeof note, "%zu.path", saving->parts);
    rc = sl__transfer_run(&transfer, &saving->opts, err);
    if (rc == SL_OK)
        rc = write_note(saving, note, sl__text(path), err);
    snprintf(saving->name, sizeof saving->name, "%zu", saving->parts++);
    return rc == SL_OK ? write_tree(saving, err) : rc;
}

static sl_status save(struct saving *saving, sl_sandbox *box, const char *const *paths,
                      sl_error *err)
{
    struct sl__tar_opts opts = {
        .prefix = saving->name, .write = append_to, .context = &saving->tar};
    uint64_t limit = saving->opts.max_bytes ? saving->opts.max_bytes : DEFAULT_MAX_BYTES;
    sl_status rc = sl__tar_writer_open(&saving->writer, &opts, err);

    saving->tar.limit = saving->tree.limit = (size_t)SL_MIN(limit, SIZE_MAX / 2);
    if (rc == SL_OK)
        rc = write_note(saving, "version", sl__text(SL__CHECKPOINT_KIND SL__CHECKPOINT_VERSION),
                        err);
    for (; rc == SL_OK && *paths; paths++)
        rc = save_path(saving, box, *paths, err);
    if (rc == SL_OK)
        rc = write_note(saving, "end", sl__text(""), err);
    if (rc == SL_OK)
        rc = sl__tar_write(saving->writer, &(struct sl__tree_event){SL__TREE_END}, err);
    return rc;
}

sl_status sl_checkpoint_create(sl_bytes *out, sl_sandbox *box, const char *const *paths,
                               const sl_file_opts *opts, sl_deadline deadline, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = (sl_bytes){0};
    if (sl__require_box(box, err) != SL_OK)
        return SL_EINVAL;
    if (sl__strings_count(paths) == 0)
        return sl_fail(err, SL_EINVAL, "a checkpoint needs at least one path");

    struct saving *saving = calloc(1, sizeof *saving);
    if (!saving)
        return sl__no_memory(err);
    saving->deadline = deadline;

    sl_status rc = sl__opts_read(&saving->opts, sizeof saving->opts, opts, err);
    if (rc == SL_OK)
        rc = save(saving, box, paths, err);
    sl__tar_writer_close(saving->writer);
    if (rc == SL_OK)
        *out = sl__buffer_bytes(&saving->tar);
    else
        sl__buffer_free(&saving->tar);
    sl__buffer_free(&saving->tree);
    free(saving);
    return rc;
}
