#include "sweep/report/shards.h"

#include "formats/host_file.h"
#include "runtime/error.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct search {
    const char *path;
    struct sl__arena *arena;
    struct sl__buffer found; /* of strings */
};

static bool holds_run(const char *folder)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" SL_MANIFEST_FILE, folder);
    return access(path, F_OK) == 0;
}

static void add_subfolders(struct search *search)
{
    struct dirent **entries = NULL;
    int count = scandir(search->path, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        const char *path =
            sl__arena_printf(search->arena, "%s/%s", search->path, entries[i]->d_name);

        if (path && entries[i]->d_name[0] != '.' && holds_run(path))
            sl__buffer_append(&search->found, &path, sizeof path);
        free(entries[i]);
    }
    free(entries);
}

/* A path with no run at all is kept, for the reader to say what is wrong with it. */
static sl_status find_runs(void *context, sl_error *err)
{
    struct search *search = context;
    size_t before = search->found.size;

    if (!holds_run(search->path))
        add_subfolders(search);
    if (search->found.size == before)
        sl__buffer_append(&search->found, &search->path, sizeof search->path);
    return search->found.status != SL_OK || search->arena->failed ? sl__no_memory(err) : SL_OK;
}

static sl_status open_found(struct sl__merged *merged, const struct sl__buffer *found,
                            sl_error *err)
{
    const char *const *paths = (const void *)found->data;
    size_t count = found->size / sizeof *paths;
    sl_status rc = SL_OK;

    if (count == 0 || count > SL_MOST_FOLDERS)
        return sl_fail(err, SL_ELIMIT, "a report takes 1 to %d folders", SL_MOST_FOLDERS);
    merged->folders = sl__arena_alloc(&merged->arena, count, sizeof *merged->folders);
    if (!merged->folders)
        return sl__no_memory(err);
    for (size_t i = 0; rc == SL_OK && i < count; i++)
        rc = sl__stored_open(&merged->folders[merged->folder_count++], paths[i], err);
    return rc;
}

/* What differs between two folders, or NULL. The job's digest should vouch for the first two. */
static const char *difference(const struct sl__stored *a, const struct sl__stored *b)
{
    if (a->repeat != b->repeat || a->variant_count != b->variant_count)
        return "the job";
    return sl__manifests_differ(a->manifest, b->manifest);
}

static sl_status check_pair(const struct sl__stored *a, const struct sl__stored *b, sl_error *err)
{
    const char *why = difference(a, b);

    if (why)
        sl_fail(err, SL_ERUN_FOLDER, "%s and %s are not of one run: they differ in %s", a->path,
                b->path, why);
    else if (a->streamed || b->streamed)
        sl_fail(err, SL_ERUN_FOLDER,
                "%s and %s cannot be merged: samples from stdin have no digest", a->path, b->path);
    else if (a->shard.count == 0 || b->shard.count == 0)
        sl_fail(err, SL_ERUN_FOLDER, "%s and %s overlap: %s is a whole run, not a shard", a->path,
                b->path, a->shard.count == 0 ? a->path : b->path);
    else if (a->shard.count != b->shard.count)
        sl_fail(err, SL_ERUN_FOLDER,
                "%s and %s may overlap: they are from splits into %" PRIu64 " and %" PRIu64
                " shards",
                a->path, b->path, a->shard.count, b->shard.count);
    else if (a->shard.index == b->shard.index)
        sl_fail(err, SL_ERUN_FOLDER, "%s and %s overlap: both are shard %" PRIu64 "/%" PRIu64,
                a->path, b->path, a->shard.index, a->shard.count);
    else
        return SL_OK;
    sl__error_suggest(err, "Name each shard of one run once. For two runs, use sandloop compare.");
    return SL_ERUN_FOLDER;
}

static int by_shard(const void *left, const void *right)
{
    const struct sl__stored *a = left;
    const struct sl__stored *b = right;

    if (a->shard.index == b->shard.index)
        return strcmp(a->path, b->path);
    return a->shard.index < b->shard.index ? -1 : 1;
}

sl_status sl__shards_open(struct sl__merged *merged, const char *const *paths, sl_error *err)
{
    struct search search = {.arena = &merged->arena};
    sl_status rc = SL_OK;

    while (rc == SL_OK && (search.path = *paths++))
        rc = sl__offload_step(find_runs, &search, err);
    if (rc == SL_OK)
        rc = open_found(merged, &search.found, err);
    sl__buffer_free(&search.found);
    if (rc == SL_OK)
        qsort(merged->folders, merged->folder_count, sizeof *merged->folders, by_shard);
    for (size_t i = 1; rc == SL_OK && i < merged->folder_count; i++)
        rc = check_pair(&merged->folders[i - 1], &merged->folders[i], err);
    return rc;
}

uint64_t sl__shards_absent(uint64_t *out, size_t most, const struct sl__merged *merged)
{
    uint64_t count = merged->folders[0].shard.count;
    size_t present = 0;
    size_t listed = 0;

    for (uint64_t index = 0; index < count && listed < most; index++) {
        if (present < merged->folder_count && merged->folders[present].shard.index == index)
            present++;
        else
            out[listed++] = index;
    }
    return count > 0 ? count - merged->folder_count : 0;
}
