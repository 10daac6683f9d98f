#include "providers/local/rootfs.h"

#include "guest/remove.h"
#include "guest/unpack.h"
#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/task.h"
#include "sandbox/tar_tree.h"

#include <archive.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    EVENTS_PER_BATCH = 256
};

struct known {
    struct sl__link link;
    const char *given;
    char
        *scratch; /* private to the user, and the parent of `folder`; NULL if nothing is unpacked */
    const char *folder;
};

struct unpacking {
    const char *given;
    char real_path[PATH_MAX];
    bool is_folder;
    const struct known *known;
    struct sl__tar_reader reader;
    struct sl__unpacker unpacker;
};

const char *sl__rootfs_folder(const struct sl__rootfs_cache *cache, const char *rootfs)
{
    SL_LIST_EACH (link, &cache->known) {
        const struct known *known = SL_CONTAINER(link, struct known, link);

        if (sl__same(known->given, rootfs))
            return known->folder;
    }
    return NULL;
}

static sl_status look(void *context, sl_error *err)
{
    struct unpacking *work = context;
    struct stat status;

    if (!realpath(work->given, work->real_path) || stat(work->real_path, &status) != 0)
        return sl__fail_errno(err, SL_EIMAGE_NOT_FOUND, errno, "find it");
    work->is_folder = S_ISDIR(status.st_mode);
    return SL_OK;
}

static sl_status take(struct unpacking *work, const struct sl__tree_event *event, sl_error *err)
{
    int failure = sl__unpacker_take(&work->unpacker, event);

    if (failure == EXDEV)
        return sl_fail(err, SL_EFILE_UNSAFE, "\"%s\" leads out of it or through a link",
                       work->unpacker.path);
    if (failure)
        return sl__fail_errno(err, sl__file_status(failure), failure, "unpack \"%s\" into %s",
                              work->unpacker.path, work->known->scratch);
    return SL_OK;
}

static sl_status begin(void *context, sl_error *err)
{
    struct unpacking *work = context;
    struct archive *archive = work->reader.archive;
    struct sl__tree_event root = {SL__TREE_ENTRY, {SL__TREE_FOLDER, 0755, .path = ""}};

    archive_read_support_filter_all(archive);
    archive_read_support_format_tar(archive);
    if (archive_read_open_filename(archive, work->real_path, SL__FRAME_PAYLOAD) != ARCHIVE_OK)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "it is neither a folder nor a tar: %s",
                       archive_error_string(archive));
    if (mkdir(work->known->scratch, 0700) != 0)
        return sl__fail_errno(err, SL_ESYSTEM, errno, "make %s", work->known->scratch);
    return take(work, &root, err);
}

static sl_status unpack_batch(void *context, sl_error *err)
{
    struct unpacking *work = context;
    sl_status rc = SL_OK;

    for (int i = 0; i < EVENTS_PER_BATCH && rc == SL_OK && !work->unpacker.ended; i++) {
        struct sl__tree_event event;

        rc = sl__tar_next(&event, &work->reader, err);
        if (rc == SL_OK && (event.type != SL__TREE_ENTRY || *event.entry.path))
            rc = take(work, &event, err);
    }
    return rc;
}

static void remove_scratch(void *scratch)
{
    sl__remove_tree(scratch);
}

static sl_status unpack(struct unpacking *work, sl_deadline deadline, sl_error *err)
{
    work->reader.archive = archive_read_new();
    if (!work->reader.archive)
        return sl__no_memory(err);
    sl__unpacker_init(&work->unpacker, work->known->folder, SL__LINKS_INERT);

    sl_status rc = sl__offload_status(begin, work, err);
    while (rc == SL_OK && !work->unpacker.ended) {
        rc = sl__explain(err, sl__checkpoint(deadline));
        if (rc == SL_OK)
            rc = sl__offload_status(unpack_batch, work, err);
    }
    sl__unpacker_close(&work->unpacker);
    archive_read_free(work->reader.archive);
    if (rc != SL_OK)
        sl__offload(remove_scratch, work->known->scratch);
    return rc;
}

static sl_status learn(struct sl__rootfs_cache *cache, struct unpacking *work,
                       const struct sl__origin *origin, sl_deadline deadline, sl_error *err)
{
    struct sl__arena *arena = &cache->arena;
    struct sl__token name;
    sl_status rc = sl__offload_status(look, work, err);

    if (rc == SL_OK)
        rc = sl__token_make(&name, err);
    if (rc != SL_OK)
        return rc;

    arena->failed = false;
    struct known *known = sl__arena_alloc(arena, 1, sizeof *known);
    if (!known)
        return sl__no_memory(err);
    known->given = sl__arena_string(arena, work->given);
    if (work->is_folder) {
        known->folder = sl__arena_string(arena, work->real_path);
    } else {
        known->scratch = sl__arena_printf(arena, "%s/sandloop-%s", cache->temporary, name.text);
        known->folder = sl__arena_printf(arena, "%s/sandloop-%s/root", cache->temporary, name.text);
    }
    if (arena->failed)
        return sl__no_memory(err);

    if (known->scratch) {
        work->known = known;
        sl__emit(origin, (sl_event){.kind = SL_EVENT_PROGRESS,
                                    .key = "rootfs",
                                    .message = "unpacking the rootfs"});
        rc = sl__launcher_adopt(cache->launcher, known->scratch, deadline, err);
        rc = rc == SL_OK ? unpack(work, deadline, err) : rc;
    }
    if (rc == SL_OK)
        sl__list_append(&cache->known, &known->link);
    return rc;
}

sl_status sl__rootfs_prepare(struct sl__rootfs_cache *cache, const char *rootfs,
                             const struct sl__origin *origin, sl_deadline deadline, sl_error *err)
{
    if (sl__rootfs_folder(cache, rootfs))
        return SL_OK;

    sl_status rc = sl__explain(err, sl_semaphore_acquire(cache->turn, deadline));
    if (rc != SL_OK)
        return rc;
    if (!sl__rootfs_folder(cache, rootfs)) {
        struct unpacking *work = calloc(1, sizeof *work);

        if (work)
            work->given = rootfs;
        rc = work ? learn(cache, work, origin, deadline, err) : sl__no_memory(err);
        free(work);
    }
    sl_semaphore_release(cache->turn);
    if (rc != SL_OK)
        sl__error_wrap(err, "rootfs %s", rootfs);
    return rc;
}

void sl__rootfs_cache_free(struct sl__rootfs_cache *cache)
{
    SL_LIST_EACH (link, &cache->known) {
        const struct known *known = SL_CONTAINER(link, struct known, link);

        if (known->scratch)
            sl__offload(remove_scratch, known->scratch);
    }
    sl_semaphore_close(cache->turn);
    sl__arena_free(&cache->arena);
}
