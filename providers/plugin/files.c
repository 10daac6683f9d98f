#include "providers/plugin/files.h"

#include "formats/host_file.h"
#include "runtime/buffer.h"
#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* They bound the work, which is one job for the pool. */
enum {
    MOST_ENTRIES = 20000,
    MOST_MIB = 512,
};

struct walk {
    const char *folder;
    const char *copy;
    struct sl__digest whole;
    struct sl__digest file;
    size_t entries;
    uint64_t bytes;
};

/* A folder sorts as its name and a slash, so the walk has the order of whole paths. */
static int by_path(const FTSENT **a, const FTSENT **b)
{
    char names[2][NAME_MAX + 2];

    snprintf(names[0], sizeof names[0], "%s%s", (*a)->fts_name, (*a)->fts_info == FTS_D ? "/" : "");
    snprintf(names[1], sizeof names[1], "%s%s", (*b)->fts_name, (*b)->fts_info == FTS_D ? "/" : "");
    return strcmp(names[0], names[1]);
}

/* These two return 0 or an errno. */
static int pour(struct walk *walk, int from, int to)
{
    char block[64 * 1024];

    for (;;) {
        ssize_t got = read(from, block, sizeof block);

        if (got <= 0)
            return got < 0 ? errno : 0;
        sl__digest_add(&walk->file, (sl_bytes){block, (size_t)got});

        int errnum = to < 0 ? 0 : sl__write_fully(to, (sl_bytes){block, (size_t)got});
        if (errnum)
            return errnum;
    }
}

static int take_file(struct walk *walk, const FTSENT *entry, const char *target)
{
    mode_t mode = entry->fts_statp->st_mode & S_IXUSR ? 0755 : 0644;
    int from = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    int to = from >= 0 && target ? open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode) : -1;
    int errnum = from < 0 || (target && to < 0) ? errno : pour(walk, from, to);

    if (from >= 0)
        close(from);
    if (to >= 0 && close(to) != 0 && !errnum)
        errnum = errno;
    return errnum;
}

static void add_line(struct walk *walk, const char *path)
{
    const char *parts[] = {NULL, "  .", path, "\n"};
    struct sl__sha256 digest = sl__digest_value(&walk->file);

    parts[0] = digest.text;
    for (size_t i = 0; i < SL_COUNT(parts); i++)
        sl__digest_add(&walk->whole, sl__text(parts[i]));
    sl__digest_restart(&walk->file);
}

static sl_status check_entry(struct walk *walk, const FTSENT *entry, sl_error *err)
{
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return sl__fail_errno(err, SL_EPLUGIN_INSTALL, entry->fts_errno, "read %s",
                              entry->fts_path);
    if (entry->fts_info != FTS_D && entry->fts_info != FTS_F)
        return sl_fail(err, SL_EPLUGIN_INSTALL,
                       "%s is a link or a special file, which no digest can vouch for",
                       entry->fts_path);
    if (entry->fts_level > FTS_ROOTLEVEL && strpbrk(entry->fts_name, "\r\n\\"))
        return sl_fail(err, SL_EPLUGIN_INSTALL, "%s has a line break or a backslash in its name",
                       entry->fts_path);
    walk->bytes += (uint64_t)entry->fts_statp->st_size;
    if (++walk->entries > MOST_ENTRIES || walk->bytes > MOST_MIB * SL_MIB)
        return sl_fail(err, SL_EPLUGIN_INSTALL, "%s has more than %d files or %d MiB", walk->folder,
                       MOST_ENTRIES, MOST_MIB);
    return SL_OK;
}

static sl_status take_entry(struct walk *walk, const FTSENT *entry, sl_error *err)
{
    const char *path = entry->fts_path + strlen(walk->folder);
    char target[PATH_MAX];
    int errnum = 0;

    if (walk->copy && snprintf(target, sizeof target, "%s%s", walk->copy, path) >= PATH_MAX)
        errnum = ENAMETOOLONG;
    else if (entry->fts_info == FTS_F)
        errnum = take_file(walk, entry, walk->copy ? target : NULL);
    else if (walk->copy && mkdir(target, 0755) != 0)
        errnum = errno;
    if (errnum)
        return sl__fail_errno(err, SL_EPLUGIN_INSTALL, errnum, "%s %s",
                              walk->copy ? "copy" : "read", entry->fts_path);
    if (entry->fts_info == FTS_F)
        add_line(walk, path);
    return SL_OK;
}

static bool is_left_out(const struct walk *walk, const FTSENT *entry)
{
    return walk->copy && entry->fts_level > FTS_ROOTLEVEL &&
           (sl__same(entry->fts_name, ".git") || sl__same(entry->fts_name, "__pycache__"));
}

static sl_status walk_folder(void *context, sl_error *err)
{
    struct walk *walk = context;
    FTS *tree =
        fts_open((char *[]){(char *)walk->folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_path);
    sl_status rc = SL_OK;
    FTSENT *entry;

    if (!tree)
        return sl__no_memory(err);
    while (rc == SL_OK && (errno = 0, entry = fts_read(tree))) {
        if (is_left_out(walk, entry))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info != FTS_DP && (rc = check_entry(walk, entry, err)) == SL_OK)
            rc = take_entry(walk, entry, err);
    }
    if (rc == SL_OK && errno)
        rc = sl__fail_errno(err, SL_ESYSTEM, errno, "read %s", walk->folder);
    fts_close(tree);
    return rc;
}

sl_status sl__plugin_files(struct sl__sha256 *out, const char *folder, const char *copy,
                           sl_error *err)
{
    struct walk walk = {folder, copy};
    sl_status rc = sl__digest_init(&walk.whole, err);

    if (rc == SL_OK)
        rc = sl__digest_init(&walk.file, err);
    if (rc == SL_OK)
        rc = sl__offload_step(walk_folder, &walk, err);
    if (rc == SL_OK)
        *out = sl__digest_value(&walk.whole);
    sl__digest_free(&walk.whole);
    sl__digest_free(&walk.file);
    return rc;
}
