#include "providers/docker/context.h"

#include "formats/host_file.h"
#include "net/fault.h"
#include "providers/docker/client_files.h"
#include "providers/docker/ignore.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Tags on engines are made from this. A change to what is hashed needs a new number. */
#define DIGEST_FORMAT "sandloop build context 1"
#define IGNORE_FILE ".dockerignore"

enum {
    BLOCK_SIZE = 256 * 1024,
    STEPS_PER_BLOCK = 1024, /* ignored files fill no block, but take time */
};

struct walk {
    const char *dockerfile;
    char root[PATH_MAX]; /* with no link in it */
    struct sl__ignore ignore;
    struct sl__digest digest;
    FTS *tree;
    const FTSENT *current;
    int file;      /* whose data comes next, or -1 */
    uint64_t owed; /* of that data */
    bool root_is_run;
    bool ended;

    size_t filled;
    char block[BLOCK_SIZE]; /* frames, on their way from the pool to the task */
    struct sl__frame_parser parser;
};

const char *sl__context_dockerfile(const char *dockerfile)
{
    const char *slash = strrchr(dockerfile, '/');

    return slash ? slash + 1 : dockerfile;
}

static sl_status fail_read(sl_error *err, int errnum, const char *path)
{
    return sl__fail_errno(err, sl__file_status(errnum), errnum, "read %s", path);
}

static sl_status fail_changed(sl_error *err, const char *path)
{
    return sl__with_fault(err, SL_FAULT_REJECTED,
                          sl_fail(err, SL_EFILE, "%s changed while it was read", path));
}

/* ---- Run folders ----
 * They change with every attempt, so a context that held one would never be built twice alike. */

static const char *const run_marks[] = {"run.json", "results.jsonl", "logs"};

static bool is_run_folder(int parent, const char *path)
{
    char mark[PATH_MAX];

    for (size_t i = 0; i < SL_COUNT(run_marks); i++) {
        if ((size_t)snprintf(mark, sizeof mark, "%s/%s", path, run_marks[i]) >= sizeof mark ||
            faccessat(parent, mark, F_OK, 0) != 0)
            return false;
    }
    return true;
}

static bool is_part_of_run(const char *name)
{
    for (size_t i = 0; i < SL_COUNT(run_marks); i++) {
        if (sl__same(name, run_marks[i]))
            return true;
    }
    return sl__same(name, "summary.json");
}

static bool holds_only_runs(const char *path)
{
    DIR *folder = opendir(path);
    bool only_runs = folder != NULL;

    for (const struct dirent *child; only_runs && (child = readdir(folder));) {
        only_runs = sl__same(child->d_name, ".") || sl__same(child->d_name, "..") ||
                    is_run_folder(dirfd(folder), child->d_name);
    }
    if (folder)
        closedir(folder);
    return only_runs;
}

static bool is_our_output(const struct walk *walk, const FTSENT *node)
{
    if (node->fts_level == 1 && walk->root_is_run && is_part_of_run(node->fts_name))
        return true;
    return node->fts_info == FTS_D &&
           (is_run_folder(AT_FDCWD, node->fts_path) ||
            (sl__same(node->fts_name, "runs") && holds_only_runs(node->fts_path)));
}

/* ---- Starting, on the pool ---- */

static sl_status find_root(struct walk *walk, sl_error *err)
{
    size_t length = (size_t)(sl__context_dockerfile(walk->dockerfile) - walk->dockerfile);
    char folder[PATH_MAX];
    struct stat status;

    if (stat(walk->dockerfile, &status) != 0)
        return fail_read(err, errno, walk->dockerfile);
    if (!S_ISREG(status.st_mode))
        return fail_read(err, S_ISDIR(status.st_mode) ? EISDIR : EINVAL, walk->dockerfile);
    snprintf(folder, sizeof folder, "%.*s.", (int)length, walk->dockerfile);
    return realpath(folder, walk->root) ? SL_OK : fail_read(err, errno, folder);
}

/* NAME.dockerignore, which belongs to one Dockerfile, takes the place of the folder's. */
static sl_status load_rules(struct walk *walk, sl_error *err)
{
    struct sl__buffer text = {0};
    char name[NAME_MAX + 1];
    size_t length = (size_t)snprintf(name, sizeof name, "%s" IGNORE_FILE,
                                     sl__context_dockerfile(walk->dockerfile));
    sl_status rc = length < sizeof name ? sl__client_file_read(&text, walk->root, name, err)
                                        : SL_EFILE_NOT_FOUND;

    if (rc == SL_EFILE_NOT_FOUND) {
        snprintf(name, sizeof name, IGNORE_FILE);
        rc = sl__client_file_read(&text, walk->root, name, err);
    }
    if (rc == SL_OK)
        rc = sl__ignore_parse(&walk->ignore, sl__buffer_bytes(&text), err);
    if (rc == SL_ETEMPLATE)
        sl__error_wrap(err, "%s/%s", walk->root, name);
    sl__buffer_free(&text);
    return rc == SL_EFILE_NOT_FOUND ? SL_OK : rc;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void hash_text(struct walk *walk, const char *text)
{
    sl__digest_add(&walk->digest, (sl_bytes){text, strlen(text) + 1});
}

static sl_status start(void *context, sl_error *err)
{
    struct walk *walk = context;
    sl_status rc = sl__digest_init(&walk->digest, err);

    if (rc == SL_OK)
        rc = find_root(walk, err);
    if (rc == SL_OK)
        rc = load_rules(walk, err);
    if (rc != SL_OK)
        return rc;
    hash_text(walk, DIGEST_FORMAT);
    hash_text(walk, sl__context_dockerfile(walk->dockerfile));
    walk->root_is_run = is_run_folder(AT_FDCWD, walk->root);
    walk->tree = fts_open((char *[]){walk->root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    return walk->tree ? SL_OK : fail_read(err, errno, walk->root);
}

/* ---- Filling a block, on the pool ---- */

static const char *path_in_context(const struct walk *walk, const FTSENT *node)
{
    const char *path = node->fts_path + strlen(walk->root);

    return path + strspn(path, "/");
}

/* The engine needs these two even if they are ignored, and then hides them from COPY itself. */
static bool is_instruction(const struct walk *walk, const char *path)
{
    return sl__same(path, sl__context_dockerfile(walk->dockerfile)) || sl__same(path, IGNORE_FILE);
}

static void put_entry(struct walk *walk, const struct sl__tree_entry *entry)
{
    char facts[64];

    snprintf(facts, sizeof facts, "%d %" PRIo32 " %" PRIu64, (int)entry->kind, entry->mode,
             entry->size);
    hash_text(walk, facts);
    hash_text(walk, entry->path);
    hash_text(walk, entry->link);
    walk->filled += sl__tree_encode(walk->block + walk->filled, entry);
}

static sl_status put_node(struct walk *walk, const FTSENT *node, const char *path, sl_error *err)
{
    struct stat status = *node->fts_statp;
    bool follow = is_instruction(walk, path);
    char link[SL__TREE_PATH] = "";
    struct sl__tree_entry entry = {.kind = SL__TREE_FOLDER, .path = path, .link = link};

    if (S_ISLNK(status.st_mode) && !follow) {
        entry.kind = SL__TREE_LINK;
        if (readlink(node->fts_path, link, sizeof link - 1) < 0)
            return fail_read(err, errno, node->fts_path);
    } else if (!S_ISDIR(status.st_mode)) {
        /* Non-blocking, in case a FIFO has taken the file's place since it was listed. */
        walk->file =
            open(node->fts_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (follow ? 0 : O_NOFOLLOW));
        if (walk->file < 0 || fstat(walk->file, &status) != 0)
            return fail_read(err, errno, node->fts_path);
        entry.kind = SL__TREE_FILE;
        entry.size = walk->owed = (uint64_t)status.st_size;
    }
    entry.mode = status.st_mode & 0777;
    entry.modified = status.st_mtime;
    put_entry(walk, &entry);
    return SL_OK;
}

static sl_status put_data(struct walk *walk, sl_error *err)
{
    char *frame = walk->block + walk->filled;
    char *data = frame + SL__FRAME_HEADER;
    ssize_t size = read(walk->file, data, SL__FRAME_PAYLOAD);

    if (size < 0)
        return errno == EINTR ? SL_OK : fail_read(err, errno, walk->current->fts_path);
    if ((uint64_t)size > walk->owed || (size == 0 && walk->owed > 0))
        return fail_changed(err, walk->current->fts_path);
    if (size == 0) {
        close(walk->file);
        walk->file = -1;
        return SL_OK;
    }
    sl__frame_header(frame, SL__TREE_DATA, 0, (size_t)size);
    sl__digest_add(&walk->digest, (sl_bytes){data, (size_t)size});
    walk->filled += SL__FRAME_HEADER + (size_t)size;
    walk->owed -= (uint64_t)size;
    return SL_OK;
}

static sl_status visit(struct walk *walk, FTSENT *node, sl_error *err)
{
    const char *path = path_in_context(walk, node);
    bool is_folder = node->fts_info == FTS_D;
    bool failed =
        node->fts_info == FTS_DNR || node->fts_info == FTS_NS || node->fts_info == FTS_ERR;

    if (node->fts_info == FTS_DP || (is_folder && node->fts_level == FTS_ROOTLEVEL))
        return SL_OK;
    if (strlen(path) >= SL__TREE_PATH)
        return fail_read(err, ENAMETOOLONG, node->fts_path);
    if (is_our_output(walk, node)) {
        fts_set(walk->tree, node, FTS_SKIP);
        return SL_OK;
    }
    if (*path && !is_instruction(walk, path) && sl__ignore_excludes(&walk->ignore, path)) {
        if (is_folder && !sl__ignore_may_spare(&walk->ignore, path))
            fts_set(walk->tree, node, FTS_SKIP);
        return SL_OK;
    }
    if (failed && node->fts_errno == ENOENT)
        return fail_changed(err, node->fts_path);
    if (failed)
        return fail_read(err, node->fts_errno, node->fts_path);
    /* The default is a socket, a pipe or a device. */
    return node->fts_info == FTS_DEFAULT ? SL_OK : put_node(walk, node, path, err);
}

static sl_status step(struct walk *walk, sl_error *err)
{
    if (walk->file >= 0)
        return put_data(walk, err);

    errno = 0;
    FTSENT *node = fts_read(walk->tree);
    walk->current = node;
    walk->ended = !node;
    if (!node)
        return errno ? fail_read(err, errno, walk->root) : SL_OK;
    return visit(walk, node, err);
}

static sl_status fill_block(void *context, sl_error *err)
{
    const size_t last_start = BLOCK_SIZE - SL__FRAME_HEADER - SL__FRAME_PAYLOAD;
    struct walk *walk = context;
    sl_status rc = SL_OK;

    walk->filled = 0;
    for (size_t i = 0; i < STEPS_PER_BLOCK && rc == SL_OK; i++) {
        if (walk->ended || walk->filled > last_start)
            break;
        rc = step(walk, err);
    }
    return rc;
}

/* ---- On the task ---- */

static sl_status hand_over(struct walk *walk, sl__tree_event_fn on_event, void *context,
                           sl_error *err)
{
    sl_bytes frames = {walk->block, walk->filled};
    struct sl__tree_event event;
    sl_status rc = SL_OK;

    while (rc == SL_OK && sl__tree_parse(&event, &walk->parser, &frames) == SL__PARSED_ONE)
        rc = on_event(context, &event, err);
    return rc;
}

static void free_walk(struct walk *walk)
{
    if (walk->file >= 0)
        close(walk->file);
    if (walk->tree)
        fts_close(walk->tree);
    sl__digest_free(&walk->digest);
    sl__arena_free(&walk->ignore.arena);
    free(walk);
}

sl_status sl__context_read(struct sl__sha256 *digest, const char *dockerfile,
                           sl__tree_event_fn on_event, void *context, sl_error *err)
{
    struct walk *walk = calloc(1, sizeof *walk);

    if (!walk)
        return sl__no_memory(err);
    walk->dockerfile = dockerfile;
    walk->file = -1;

    sl_status rc = sl__offload_step(start, walk, err);
    while (rc == SL_OK && !walk->ended) {
        rc = sl__offload_step(fill_block, walk, err);
        if (rc == SL_OK && on_event)
            rc = hand_over(walk, on_event, context, err);
    }
    if (rc == SL_OK)
        *digest = sl__digest_value(&walk->digest);
    free_walk(walk);
    return rc;
}
