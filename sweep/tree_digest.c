#include "sweep/tree_digest.h"

#include "formats/host_file.h"
#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 16 * 1024,
    MOVES_A_STEP = 128,
};

struct walk {
    struct sl__digest *digest;
    const char *path;
    FTS *tree;
    const FTSENT *entry;
    int file; /* the entry's, while it is being read */
    bool ended;
};

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* These return 0 or an errno. */
static int read_block(struct walk *walk)
{
    char block[BLOCK];
    ssize_t got = read(walk->file, block, sizeof block);

    if (got < 0)
        return errno == EINTR ? 0 : errno;
    sl__digest_add(walk->digest, (sl_bytes){block, (size_t)got});
    if (got == 0) {
        close(walk->file);
        walk->file = -1;
    }
    return 0;
}

static int read_link(struct walk *walk)
{
    char target[PATH_MAX];
    ssize_t size = readlink(walk->entry->fts_path, target, sizeof target);

    if (size < 0)
        return errno;
    sl__digest_add(walk->digest, (sl_bytes){target, (size_t)size});
    return 0;
}

static void add_heading(struct walk *walk)
{
    const FTSENT *entry = walk->entry;
    char heading[NAME_MAX + 64];
    int size = snprintf(heading, sizeof heading, "%d %o %jd %s/", entry->fts_level,
                        (unsigned)entry->fts_statp->st_mode,
                        entry->fts_info == FTS_D ? 0 : (intmax_t)entry->fts_statp->st_size,
                        entry->fts_level > FTS_ROOTLEVEL ? entry->fts_name : "");

    sl__digest_add(walk->digest, (sl_bytes){heading, SL_MIN((size_t)size, sizeof heading - 1)});
}

static int next_entry(struct walk *walk)
{
    errno = 0;
    walk->entry = fts_read(walk->tree);
    walk->ended = !walk->entry;
    if (!walk->entry)
        return errno;

    switch (walk->entry->fts_info) {
    case FTS_D:
        add_heading(walk);
        return 0;
    case FTS_F:
        add_heading(walk);
        walk->file = open(walk->entry->fts_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        return walk->file < 0 ? errno : 0;
    case FTS_SL:
        add_heading(walk);
        return read_link(walk);
    case FTS_SLNONE:
        return ENOENT;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return walk->entry->fts_errno;
    default:
        return 0;
    }
}

static sl_status step(void *context, sl_error *err)
{
    struct walk *walk = context;
    char *roots[] = {(char *)walk->path, NULL};

    if (!walk->tree)
        walk->tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);

    int errnum = walk->tree ? 0 : errno;
    for (int i = 0; i < MOVES_A_STEP && errnum == 0 && !walk->ended; i++)
        errnum = walk->file >= 0 ? read_block(walk) : next_entry(walk);
    if (errnum == 0)
        return SL_OK;
    sl__fail_errno(err, SL_EJOB, errnum, "cannot copy %s",
                   walk->entry ? walk->entry->fts_path : walk->path);
    sl__error_suggest(err, "copy maps a path in the sandbox to one on the host, which starts at "
                           "the job file's folder.");
    return SL_EJOB;
}

sl_status sl__digest_tree(struct sl__digest *digest, const char *path, sl_error *err)
{
    struct walk walk = {digest, path, .file = -1};
    sl_status rc = SL_OK;

    while (rc == SL_OK && !walk.ended)
        rc = sl__offload_step(step, &walk, err);
    if (walk.file >= 0)
        close(walk.file);
    if (walk.tree)
        fts_close(walk.tree);
    return rc;
}
