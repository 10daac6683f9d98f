/* Files through the engine's archive calls. Those act as root, so a script first looks at the path
 * as the user would. */
#include "net/fault.h"
#include "net/url.h"
#include "providers/docker/engine_mode.h"
#include "sandbox/tar_tree.h"

#include <archive.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

/* One operation. It is too large for a coroutine's stack. */
struct file_work {
    struct sl__container *container;
    const struct sl__file_request *request;
    sl_deadline deadline;
    const struct sl__account *account;
    struct sl__buffer path; /* absolute */

    /* What sl__script_resolve found; these point into `script`. */
    const char *kind, *rights, *missing, *found;
    uint32_t mode;
    struct sl__script_result script;

    struct sl__frame_parser parser;
    struct sl__http_stream *download;
    sl_error download_failure;
    struct sl__tar_reader tar;
    char frame[SL__TREE_ENTRY_FRAME];
};

static sl_status refuse(sl_error *err, int errnum)
{
    char text[128];

    return sl_fail(err, sl__file_status(errnum), "%s", strerror_r(errnum, text, sizeof text));
}

static sl_status run_as_user(struct file_work *work, const char *script, sl_error *err)
{
    struct sl__exec_spec spec = {script, (const char *[]){work->path.data, NULL},
                                 .user = work->account->run_as};

    return sl__run_script(&work->script, work->container, &spec, work->deadline, err);
}

static sl_status resolve(struct file_work *work, sl_error *err)
{
    const char **fields[] = {&work->kind, &work->rights, &work->missing};
    sl_status rc = run_as_user(work, sl__script_resolve, err);

    if (rc != SL_OK)
        return rc;
    char *at = work->script.output;
    char *end = at + work->script.size;
    for (size_t i = 0; i < SL_COUNT(fields) && at < end; i++, at += strlen(at) + 1)
        *fields[i] = at;
    if (at < end)
        work->mode = (uint32_t)strtoul(at, &at, 8) & 0777;
    if (work->script.exit_code != 0 || end - at < 3 || strncmp(at, "\n/", 2) != 0 ||
        end[-1] != '\n')
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                              sl_fail(err, SL_EFILE, "the container could not look at the path: %s",
                                      at < end ? at : work->script.output));
    end[-1] = '\0';
    work->found = at + 1;

    if (*work->missing && !sl__same(work->kind, "folder"))
        return refuse(err, sl__same(work->kind, "locked") ? EACCES : ENOTDIR);
    return SL_OK;
}

static bool found_folder(const struct file_work *work)
{
    return sl__same(work->kind, "folder") || sl__same(work->kind, "locked");
}

/* The engine would answer 500, as if the fault were its own. */
static bool has_overlong_name(const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        if ((length = strcspn(path, "/")) > NAME_MAX)
            return true;
    }
    return false;
}

static sl_status open_upload(struct sl__upload **out, struct file_work *work,
                             struct sl__tree_entry *root, sl_error *err)
{
    const char *folder = work->found;
    const char *name = work->missing;
    bool is_file = root->kind == SL__TREE_FILE;

    if (!*name && is_file == found_folder(work))
        return refuse(err, is_file ? EISDIR : ENOTDIR);
    if (has_overlong_name(name))
        return refuse(err, ENAMETOOLONG);
    if (!strchr(work->rights, 'w') || sl__same(work->kind, "other"))
        return refuse(err, EACCES);
    if (root->mode & SL__TREE_USUAL_MODE)
        root->mode = *name ? 0644 : work->mode;
    if (!*name && is_file) {
        char *slash = strrchr(work->found, '/');

        *slash = '\0';
        folder = *folder ? folder : "/";
        name = slash + 1;
    }
    return sl__upload_open(out, work->container, folder, name, work->account, work->deadline, err);
}

static sl_status put(struct file_work *work, sl_error *err)
{
    struct sl__upload *upload = NULL;
    struct sl__tree_event event = {0};
    sl_bytes piece = {0};
    sl_status rc = resolve(work, err);

    while (rc == SL_OK && event.type != SL__TREE_END) {
        if (sl__tree_parse(&event, &work->parser, &piece) != SL__PARSED_ONE) {
            rc = work->request->produce(&piece, work->request->context, err);
            if (rc == SL_OK && piece.size == 0)
                rc = sl_fail(err, SL_EINVAL, "the tree has no end");
            continue;
        }
        if (!upload)
            rc = open_upload(&upload, work, &event.entry, err);
        if (rc == SL_OK)
            rc = sl__upload_take(upload, &event, err);
    }
    sl__upload_close(upload);
    return rc;
}

/* libarchive pulls its input, and may wait here because the stack is a coroutine's. */
static la_ssize_t read_download(struct archive *archive SL_UNUSED, void *context, const void **out)
{
    struct file_work *work = context;
    sl_bytes piece;

    if (sl__http_read(&piece, work->download, work->deadline, &work->download_failure) != SL_OK)
        return -1;
    *out = piece.data;
    return (la_ssize_t)piece.size;
}

/* The archive's names start with the base name of what was asked for, and a tree's do not. */
static bool strip_root(const char **path, const struct file_work *work)
{
    const char *root = strrchr(work->found, '/') + 1;
    size_t length = strlen(root);
    const char *rest = *path + length;

    if (length > 0 && (strncmp(*path, root, length) != 0 || (*rest && *rest != '/')))
        return false;
    *path = rest + (*rest == '/');
    return true;
}

static sl_status pass_frame(struct file_work *work, enum sl__tree_frame type, sl_bytes payload,
                            sl_error *err)
{
    const struct sl__file_request *request = work->request;

    sl__frame_header(work->frame, (uint8_t)type, 0, payload.size);
    sl_status rc =
        request->consume(request->context, (sl_bytes){work->frame, SL__FRAME_HEADER}, err);
    return rc == SL_OK && payload.size > 0 ? request->consume(request->context, payload, err) : rc;
}

static sl_status pass_event(struct file_work *work, struct sl__tree_event *event, sl_error *err)
{
    struct sl__tree_entry *entry = &event->entry;
    bool is_listing = work->request->depth == SL__DEPTH_CHILDREN;

    if (event->type == SL__TREE_DATA && is_listing)
        return SL_OK;
    if (event->type != SL__TREE_ENTRY)
        return pass_frame(work, event->type, event->data, err);
    if (!strip_root(&entry->path, work) ||
        (entry->kind == SL__TREE_HARD_LINK && !strip_root(&entry->link, work)))
        return sl_fail(err, SL_EFILE_UNSAFE, "the engine sent \"%s\", which is elsewhere",
                       entry->path);
    if (is_listing && strchr(entry->path, '/'))
        return SL_OK;

    sl_bytes frame = {work->frame, sl__tree_encode(work->frame, entry)};
    return work->request->consume(work->request->context, frame, err);
}

static sl_status read_archive(struct file_work *work, sl_error *err)
{
    struct archive *archive = archive_read_new();
    struct sl__tree_event event = {0};
    sl_status rc = archive ? SL_OK : sl__no_memory(err);

    work->tar.archive = archive;
    if (rc == SL_OK && (archive_read_support_format_tar(archive) != ARCHIVE_OK ||
                        archive_read_open(archive, work, NULL, read_download, NULL) != ARCHIVE_OK))
        rc = sl_fail(err, SL_EPROTOCOL, "the engine sent no archive");
    while (rc == SL_OK && event.type != SL__TREE_END) {
        rc = sl__tar_next(&event, &work->tar, err);
        if (rc == SL_OK)
            rc = pass_event(work, &event, err);
    }
    archive_read_free(archive);
    return work->download_failure.status ? sl__error_copy(err, &work->download_failure) : rc;
}

static int obstacle_to_reading(const struct file_work *work)
{
    enum sl__tree_depth depth = work->request->depth;

    if (*work->missing)
        return ENOENT;
    if (depth == SL__DEPTH_SELF)
        return 0;
    if (depth == SL__DEPTH_FILE && found_folder(work))
        return EISDIR;
    if (depth == SL__DEPTH_CHILDREN && !found_folder(work))
        return ENOTDIR;
    if (sl__same(work->kind, "other"))
        return EINVAL;
    return strchr(work->rights, 'r') ? 0 : EACCES;
}

static sl_status get(struct file_work *work, sl_error *err)
{
    sl_status rc = resolve(work, err);

    if (rc != SL_OK)
        return rc;
    if (obstacle_to_reading(work))
        return refuse(err, obstacle_to_reading(work));
    if (work->request->depth == SL__DEPTH_SELF) /* that it exists is all that is asked */
        return pass_frame(work, SL__TREE_END, (sl_bytes){0}, err);

    struct sl__engine_request request = {
        .target = sl__engine_path("/containers/%s/archive", work->container->id)};
    sl__url_add_query(&request.target.text, "path", work->found);
    rc = sl__engine_start(&work->download, &work->container->docker->engine, request,
                          work->deadline, err);
    if (rc == SL_OK)
        rc = sl__api_await(&work->container->docker->engine.api, work->download, work->deadline,
                           err);
    if (rc == SL_OK)
        rc = read_archive(work, err);
    sl__http_stream_close(work->download);
    return rc;
}

static sl_status remove_path(struct file_work *work, sl_error *err)
{
    sl_status rc = run_as_user(work, sl__script_remove, err);

    if (rc == SL_OK && work->script.exit_code != 0)
        return sl_fail(err, SL_EFILE_DENIED, "%.*s", (int)strcspn(work->script.output, "\n"),
                       work->script.output);
    return rc;
}

static sl_status perform(sl_status (*operation)(struct file_work *work, sl_error *err),
                         struct sl__container *container, const struct sl__file_request *request,
                         sl_deadline deadline, sl_error *err)
{
    struct file_work *work = calloc(1, sizeof *work);

    if (!work)
        return sl__no_memory(err);
    work->container = container;
    work->request = request;
    work->deadline = deadline;

    sl_status rc = sl__explain(err, sl__container_path(&work->path, container, request->path));
    if (rc == SL_OK)
        rc = sl__account_find(&work->account, container, request->user, deadline, err);
    if (rc == SL_OK)
        rc = work->account
                 ? operation(work, err)
                 : sl_fail(err, SL_EFILE_DENIED, "could not become user %s", request->user);
    sl__buffer_free(&work->path);
    free(work);
    return rc;
}

sl_status sl__engine_put(void *self, const struct sl__file_request *request, sl_deadline deadline,
                         sl_error *err)
{
    return perform(put, self, request, deadline, err);
}

sl_status sl__engine_get(void *self, const struct sl__file_request *request, sl_deadline deadline,
                         sl_error *err)
{
    return perform(get, self, request, deadline, err);
}

sl_status sl__engine_remove(void *self, const struct sl__file_request *request,
                            sl_deadline deadline, sl_error *err)
{
    return perform(remove_path, self, request, deadline, err);
}
