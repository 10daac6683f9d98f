/* A tree, as the tar of PUT /containers/ID/archive. */
#include "net/url.h"
#include "providers/docker/engine_mode.h"
#include "runtime/error.h"
#include "sandbox/tree_tar.h"

#include <stdio.h>
#include <stdlib.h>

struct sl__upload {
    const struct sl__engine *engine;
    struct sl__http_stream *stream;
    struct sl__tar_writer *tar;
    sl_deadline deadline;
    const char *name;
    char path[SL__TREE_PATH];
};

static sl_status send_piece(void *context, sl_bytes piece, sl_error *err)
{
    const struct sl__upload *upload = context;

    return sl__http_write(upload->stream, piece, upload->deadline, err);
}

/* The engine would make them itself, but as root's. The empty first one is the archive's root. */
static sl_status add_parents(struct sl__upload *upload, sl_error *err)
{
    struct sl__tree_event folder = {SL__TREE_ENTRY, {SL__TREE_FOLDER, 0755, .path = upload->path}};
    sl_status rc = SL_OK;

    for (const char *end = upload->name; end && rc == SL_OK;
         end = *end ? strchr(end + 1, '/') : NULL) {
        snprintf(upload->path, sizeof upload->path, "%.*s", (int)(end - upload->name),
                 upload->name);
        rc = sl__tar_write(upload->tar, &folder, err);
    }
    return rc;
}

sl_status sl__upload_open(struct sl__upload **out, const struct sl__container *container,
                          const char *folder, const char *name, const struct sl__account *owner,
                          sl_deadline deadline, sl_error *err)
{
    struct sl__upload *upload = calloc(1, sizeof *upload);

    *out = upload;
    if (!upload)
        return sl__no_memory(err);
    upload->engine = &container->docker->engine;
    upload->deadline = deadline;
    upload->name = name;

    struct sl__tar_opts tar = {owner->uid, owner->gid, .write = send_piece, .context = upload};
    struct sl__engine_request request = {
        .method = "PUT",
        .target = sl__engine_path("/containers/%s/archive?noOverwriteDirNonDir=1", container->id),
        .type = "application/x-tar",
        .upload = SL_UPLOAD_CHUNKED,
    };
    sl__url_add_query(&request.target.text, "path", folder);

    sl_status rc = sl__engine_start(&upload->stream, upload->engine, request, deadline, err);
    if (rc == SL_OK)
        rc = sl__tar_writer_open(&upload->tar, &tar, err);
    return rc == SL_OK ? add_parents(upload, err) : rc;
}

sl_status sl__upload_take(struct sl__upload *upload, const struct sl__tree_event *event,
                          sl_error *err)
{
    struct sl__tree_event moved = *event;

    if (event->type == SL__TREE_ENTRY) {
        const char *slash = *upload->name && *event->entry.path ? "/" : "";
        size_t length = (size_t)snprintf(upload->path, sizeof upload->path, "%s%s%s", upload->name,
                                         slash, event->entry.path);

        if (length >= sizeof upload->path)
            return sl_fail(err, SL_EFILE, "a path is too long");
        if (length == 0) /* the folder that is there already */
            return SL_OK;
        moved.entry.path = upload->path;
    }

    sl_status rc = sl__tar_write(upload->tar, &moved, err);
    if (rc != SL_OK || event->type != SL__TREE_END)
        return rc;
    rc = sl__http_finish(upload->stream, upload->deadline, err);
    if (rc == SL_OK)
        rc = sl__api_await(&upload->engine->api, upload->stream, upload->deadline, err);
    return rc == SL_OK ? sl__http_read_all(upload->stream, upload->deadline, err) : rc;
}

void sl__upload_close(struct sl__upload *upload)
{
    if (!upload)
        return;
    sl__tar_writer_close(upload->tar);
    sl__http_stream_close(upload->stream);
    free(upload);
}
