/* It lists one folder at a time, so that an ignored one never crosses the network. */
#include "runtime/buffer.h"
#include "runtime/error.h"
#include "sandbox/transfer.h"

#include <sandloop/sources.h>

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#define DEFAULT_MAX_BYTES (128 * SL_MIB)

static const char *const usually_ignored[] = {
    ".git", ".next", ".venv", "__pycache__", "build", "coverage", "dist", "node_modules", NULL,
};

struct sl_sources {
    struct sl__buffer files; /* of sl_source */
    struct sl__arena paths;
};

struct walk {
    sl_sandbox *box;
    sl_sources_opts opts;
    sl_deadline deadline;
    sl_sources *sources;
    size_t root_length;        /* of the start that all paths share, with its slash */
    struct sl__buffer pending; /* the paths of folders that have yet to be listed */
    uint64_t room;
};

static bool has_extension(const char *name, const char *const *extensions)
{
    size_t length = strlen(name);

    for (size_t i = 0; extensions && extensions[i]; i++) {
        const char *wanted = extensions[i] + (extensions[i][0] == '.');
        size_t tail = strlen(wanted);

        if (length > tail && name[length - tail - 1] == '.' &&
            strcasecmp(name + length - tail, wanted) == 0)
            return true;
    }
    return !extensions;
}

static bool is_ignored(const char *path, const char *name, const char *const *patterns)
{
    for (; patterns && *patterns; patterns++) {
        if (fnmatch(*patterns, strchr(*patterns, '/') ? path : name, FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

static bool is_wanted(const struct walk *walk, const char *path, const sl_file_info *info)
{
    const sl_sources_opts *opts = &walk->opts;

    if (info->kind == SL_FILE_FOLDER)
        return !is_ignored(path, info->name, opts->ignore_folders);
    return info->kind == SL_FILE_REGULAR && has_extension(info->name, opts->extensions) &&
           !is_ignored(path, info->name, opts->ignore_files);
}

static sl_status take_room(struct walk *walk, uint64_t size, sl_error *err)
{
    if (size > walk->room)
        return sl__too_large(err, walk->opts.max_bytes);
    walk->room -= size;
    return SL_OK;
}

/* A command may be changing the files meanwhile. */
static sl_status skip_unreadable(sl_status rc)
{
    return rc == SL_EFILE_DENIED || rc == SL_EFILE_NOT_FOUND ? SL_OK : rc;
}

static sl_status read_file(struct walk *walk, const char *path, sl_error *err)
{
    sl_file_opts opts = {sizeof opts, walk->opts.user, .max_bytes = SL_MAX(walk->room, 1)};
    sl_source source = {path + walk->root_length};
    sl_status rc = sl_file_read(&source.contents, walk->box, path, &opts, walk->deadline, err);

    if (rc == SL_EFILE_TOO_LARGE)
        return sl__too_large(err, walk->opts.max_bytes);
    if (rc != SL_OK)
        return skip_unreadable(rc);
    rc = take_room(walk, source.contents.size, err);
    if (rc == SL_OK)
        rc = sl__explain(err, sl__buffer_append(&walk->sources->files, &source, sizeof source));
    if (rc != SL_OK)
        sl_file_free(source.contents);
    return rc;
}

static sl_status visit(struct walk *walk, const char *folder, const sl_file_info *info,
                       sl_error *err)
{
    const char *path = sl__arena_printf(&walk->sources->paths, "%s/%s", folder, info->name);
    sl_status rc = path ? take_room(walk, strlen(path), err) : sl__no_memory(err);

    if (rc != SL_OK || !path || !is_wanted(walk, path + walk->root_length, info))
        return rc;
    if (info->kind == SL_FILE_FOLDER)
        return sl__explain(err, sl__buffer_append(&walk->pending, &path, sizeof path));
    return read_file(walk, path, err);
}

static sl_status read_folder(struct walk *walk, const char *folder, sl_error *err)
{
    sl_file_opts opts = {sizeof opts, walk->opts.user};
    const sl_file_info *info;
    sl_listing *listing;
    sl_status rc = sl_file_list(&listing, walk->box, folder, &opts, walk->deadline, err);

    for (size_t i = 0; rc == SL_OK && (info = sl_listing_at(listing, i)); i++)
        rc = visit(walk, folder, info, err);
    sl_listing_free(listing);
    return rc;
}

static sl_status read_all(struct walk *walk, sl_error *err)
{
    const char *folder = walk->opts.folder ? walk->opts.folder : ".";

    if (!walk->opts.ignore_folders)
        walk->opts.ignore_folders = usually_ignored;
    if (walk->opts.max_bytes == 0)
        walk->opts.max_bytes = DEFAULT_MAX_BYTES;
    walk->room = walk->opts.max_bytes;
    walk->root_length = strlen(folder) + 1;

    sl_status rc = read_folder(walk, folder, err);
    while (rc == SL_OK && walk->pending.size > 0) {
        size_t last = walk->pending.size - sizeof folder;

        memcpy(&folder, walk->pending.data + last, sizeof folder);
        sl__buffer_truncate(&walk->pending, last);
        rc = skip_unreadable(read_folder(walk, folder, err));
    }
    return rc;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const sl_source *)a)->path, ((const sl_source *)b)->path);
}

sl_status sl_sources_read(sl_sources **out, sl_sandbox *box, const sl_sources_opts *opts,
                          sl_deadline deadline, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_sources *sources = calloc(1, sizeof *sources);
    struct walk walk = {.box = box, .deadline = deadline, .sources = sources};
    sl_error failure; /* the caller's must not show one that was skipped */

    if (!sources)
        return sl__no_memory(err);

    sl_status rc = sl__opts_read(&walk.opts, sizeof walk.opts, opts, &failure);
    if (rc == SL_OK)
        rc = read_all(&walk, &failure);
    sl__buffer_free(&walk.pending);
    if (rc != SL_OK) {
        sl_sources_free(sources);
        sl__error_wrap(&failure, "read the source files");
        return sl__error_copy(err, &failure);
    }
    if (sources->files.data)
        qsort(sources->files.data, sl_sources_count(sources), sizeof(sl_source), by_path);
    *out = sources;
    return SL_OK;
}

size_t sl_sources_count(const sl_sources *sources)
{
    return sources ? sources->files.size / sizeof(sl_source) : 0;
}

const sl_source *sl_sources_at(const sl_sources *sources, size_t index)
{
    return index < sl_sources_count(sources) ? (const sl_source *)sources->files.data + index
                                             : NULL;
}

const sl_source *sl_sources_find(const sl_sources *sources, const char *path)
{
    if (sl_sources_count(sources) == 0 || !path)
        return NULL;
    return bsearch(&(sl_source){path}, sources->files.data, sl_sources_count(sources),
                   sizeof(sl_source), by_path);
}

void sl_sources_free(sl_sources *sources)
{
    const sl_source *source;

    if (!sources)
        return;
    for (size_t i = 0; (source = sl_sources_at(sources, i)); i++)
        sl_file_free(source->contents);
    sl__buffer_free(&sources->files);
    sl__arena_free(&sources->paths);
    free(sources);
}
