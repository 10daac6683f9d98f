#include "sandbox/keep/picture.h"

#include "runtime/error.h"
#include "sandbox/keep/registry.h"
#include "sandbox/transfer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_IN_MEMORY (256 * SL_KIB)
#define MOST_CONTENTS (4 * SL_GIB)  /* unless the sandbox's disk is larger */
#define MOST_LISTING (128 * SL_MIB) /* of the items and their names */

struct taking {
    struct sl__picture *picture;
    sl_sandbox *box;
    sl_registry *registry;
    uint64_t listed;
    enum {
        NO_DATA,
        WANTED,
        UNWANTED
    } data;
    bool ended;
    struct sl__frame_parser parser;
};

static const char *skip_separators(const char *path)
{
    while (*path == '/' || (*path == '.' && (path[1] == '/' || !path[1])))
        path++;
    return path;
}

bool sl__path_within(const char *path, const char *folder)
{
    while (*(folder = skip_separators(folder))) {
        size_t length = strcspn(folder, "/");

        path = skip_separators(path);
        if (strcspn(path, "/") != length || memcmp(path, folder, length) != 0)
            return false;
        path += length;
        folder += length;
    }
    return true;
}

static bool is_mounted(const sl_sandbox *box, const char *path)
{
    const sl_sandbox_opts *opts = &box->order.opts;
    const char *workdir = box->box->workdir;
    char whole[2 * SL__TREE_PATH];

    for (size_t i = 0; i < opts->mount_count; i++) {
        const char *target = opts->mounts[i].target;

        if (sl__path_within(workdir, target))
            continue;
        snprintf(whole, sizeof whole, "%s/%s", workdir, path);
        if (sl__path_within(whole, target))
            return true;
    }
    return false;
}

static void empty(void *context)
{
    struct sl__picture *picture = context;

    if (picture->file >= 0 && picture->contents)
        munmap(picture->contents, picture->size);
    if (picture->file >= 0)
        close(picture->file);
    sl__buffer_free(&picture->storage);
    sl__buffer_free(&picture->pending);
    sl__arena_free(&picture->names);
    *picture = (struct sl__picture){.file = -1, .most_contents = picture->most_contents};
}

/* To close a large file is to delete it, which takes time. */
static void clear(struct sl__picture *picture)
{
    if (picture->file >= 0)
        sl__offload(empty, picture);
    else
        empty(picture);
}

void sl__picture_free(struct sl__picture *picture)
{
    if (picture)
        clear(picture);
    free(picture);
}

static void rewind_taking(void *context, const sl_file_opts *opts SL_UNUSED)
{
    struct taking *taking = context;

    clear(taking->picture);
    taking->listed = taking->parser.held = 0;
    taking->data = NO_DATA;
    taking->ended = false;
}

static sl_status flush(struct sl__picture *picture, sl_error *err)
{
    sl_status rc = sl__registry_put(picture->file, sl__buffer_bytes(&picture->pending), err);

    sl__buffer_truncate(&picture->pending, 0);
    return rc;
}

static sl_status spill(void *context, sl_error *err)
{
    const struct taking *taking = context;
    struct sl__picture *picture = taking->picture;
    sl_status rc =
        picture->file < 0 ? sl__registry_scratch(&picture->file, taking->registry, err) : SL_OK;

    return rc == SL_OK ? flush(picture, err) : rc;
}

static sl_status take_entry(struct taking *taking, const struct sl__tree_entry *entry,
                            sl_error *err)
{
    struct sl__picture *picture = taking->picture;
    struct sl__pictured item = {*entry, picture->size};

    taking->data = NO_DATA;
    if (!*entry->path)
        return entry->kind == SL__TREE_FILE ? sl__explain(err, SL_EFILE_NOT_FOLDER) : SL_OK;
    taking->listed += sizeof item + strlen(entry->path) + strlen(entry->link);
    if (taking->listed > MOST_LISTING)
        return sl_fail(err, SL_EFILE_TOO_LARGE, "it has too many files");
    if (entry->kind == SL__TREE_FOLDER_DONE || is_mounted(taking->box, entry->path)) {
        taking->data = UNWANTED;
        return SL_OK;
    }
    if (entry->kind == SL__TREE_FILE && entry->size > picture->most_contents - picture->size)
        return sl__too_large(err, picture->most_contents);

    item.entry.size = 0;
    item.entry.path = sl__arena_string(&picture->names, entry->path);
    item.entry.link = *entry->link ? sl__arena_string(&picture->names, entry->link) : "";
    if (picture->names.failed || sl__buffer_append(&picture->storage, &item, sizeof item) != SL_OK)
        return sl__no_memory(err);
    picture->items = (struct sl__pictured *)picture->storage.data;
    picture->count++;
    taking->data = entry->kind == SL__TREE_FILE ? WANTED : NO_DATA;
    return SL_OK;
}

static sl_status take_data(struct taking *taking, sl_bytes data, sl_error *err)
{
    struct sl__picture *picture = taking->picture;

    if (taking->data != WANTED)
        return taking->data == UNWANTED ? SL_OK : sl__bad_tree(err);
    if (data.size > picture->most_contents - picture->size)
        return sl__too_large(err, picture->most_contents);
    if (sl__buffer_append(&picture->pending, data.data, data.size) != SL_OK)
        return sl__no_memory(err);
    picture->items[picture->count - 1].entry.size += data.size;
    picture->size += data.size;
    return picture->pending.size < MOST_IN_MEMORY ? SL_OK : sl__offload_status(spill, taking, err);
}

static sl_status consume(void *context, sl_bytes bytes, sl_error *err)
{
    struct taking *taking = context;
    struct sl__tree_event event;
    sl_status rc = SL_OK;

    for (enum sl__parsed parsed;
         rc == SL_OK && (parsed = sl__tree_parse(&event, &taking->parser, &bytes));) {
        if (parsed == SL__PARSED_BAD || taking->ended)
            return sl__bad_tree(err);
        taking->ended = event.type == SL__TREE_END;
        if (event.type == SL__TREE_ENTRY)
            rc = take_entry(taking, &event.entry, err);
        else if (event.type == SL__TREE_DATA)
            rc = take_data(taking, event.data, err);
    }
    return rc;
}

static sl_status finish(void *context, sl_error *err)
{
    return ((const struct taking *)context)->ended ? SL_OK : sl__bad_tree(err);
}

static uint64_t most_contents(const sl_sandbox_opts *opts)
{
    return opts->disk_bytes < SL__NO_REAL_LIMIT ? SL_MAX(opts->disk_bytes, MOST_CONTENTS)
                                                : MOST_CONTENTS;
}

sl_status sl__picture_take(struct sl__picture **out, sl_sandbox *box, sl_registry *registry,
                           sl_deadline deadline, sl_error *err)
{
    struct sl__picture *picture = malloc(sizeof *picture);
    struct taking *taking = malloc(sizeof *taking);
    struct sl__transfer transfer = {
        box,
        "save",
        deadline,
        {.path = box->box->workdir, .depth = SL__DEPTH_OWN, .consume = consume, .context = taking},
        .rewind = rewind_taking,
        .finish = finish,
    };

    *out = NULL;
    if (!picture || !taking) {
        free(picture);
        free(taking);
        return sl__no_memory(err);
    }
    *picture = (struct sl__picture){.file = -1, .most_contents = most_contents(&box->order.opts)};
    taking->picture = picture;
    taking->box = box;
    taking->registry = registry;

    sl_status rc = sl__transfer_run(&transfer, NULL, err);
    free(taking);
    if (rc == SL_OK)
        *out = picture;
    else
        sl__picture_free(picture);
    return rc;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct sl__pictured *)a)->entry.path,
                  ((const struct sl__pictured *)b)->entry.path);
}

static void resolve_hard_link(struct sl__pictured *item, const struct sl__picture *picture)
{
    struct sl__pictured wanted = {.entry.path = item->entry.link};
    const struct sl__pictured *found =
        bsearch(&wanted, picture->items, picture->count, sizeof wanted, by_path);
    const char *path = item->entry.path;

    if (found && found->entry.kind != SL__TREE_HARD_LINK)
        *item = *found;
    else
        item->entry.kind = SL__TREE_OTHER;
    item->entry.path = path;
}

sl_status sl__picture_develop(struct sl__picture *picture, sl_error *err)
{
    if (picture->items)
        qsort(picture->items, picture->count, sizeof *picture->items, by_path);
    for (size_t i = 0; picture->items && i < picture->count; i++) {
        if (picture->items[i].entry.kind == SL__TREE_HARD_LINK)
            resolve_hard_link(&picture->items[i], picture);
    }
    if (picture->file < 0) {
        picture->contents = picture->pending.data;
        return SL_OK;
    }

    sl_status rc = flush(picture, err);
    if (rc != SL_OK)
        return rc;
    void *map = mmap(NULL, picture->size, PROT_READ | PROT_WRITE, MAP_SHARED, picture->file, 0);
    if (map == MAP_FAILED)
        return sl__fail_errno(err, SL_ESYSTEM, errno, "map the copy of the workdir");
    picture->contents = map;
    return SL_OK;
}

sl_bytes sl__picture_data(const struct sl__picture *picture, const struct sl__pictured *item)
{
    if (item->entry.kind == SL__TREE_LINK)
        return sl__text(item->entry.link);
    return item->entry.size ? (sl_bytes){picture->contents + item->offset, item->entry.size}
                            : sl__text("");
}
