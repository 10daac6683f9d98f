#include "sweep/folder.h"

#include "formats/host_file.h"
#include "guest/unpack.h"
#include "runtime/error.h"
#include "runtime/file_lock.h"
#include "sweep/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has(const struct sl__folder *folder, const char *name)
{
    return faccessat(folder->dir, name, F_OK, 0) == 0;
}

static sl_status refuse_strangers(const struct sl__folder *folder, sl_error *err)
{
    static const char *const ours[] = {SL_MANIFEST_FILE, SL_PLAN_FILE, SL_SUMMARY_FILE};

    for (size_t i = 0; i < SL_COUNT(ours) && !has(folder, SL_JOURNAL_FILE); i++) {
        if (has(folder, ours[i])) {
            sl_fail(err, SL_ERUN_FOLDER, "%s has a %s but no " SL_JOURNAL_FILE, folder->path,
                    ours[i]);
            sl__error_suggest(err, "Name another folder with --out, or remove that file.");
            return SL_ERUN_FOLDER;
        }
    }
    return SL_OK;
}

static sl_status refuse_errno(const struct sl__folder *folder, sl_error *err)
{
    return sl__fail_errno(err, SL_ERUN_FOLDER, errno, "cannot keep a run in \"%s\"", folder->path);
}

static sl_status take_journal(struct sl__folder *folder, sl_error *err)
{
    struct stat info;

    folder->journal =
        openat(folder->dir, SL_JOURNAL_FILE, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (folder->journal < 0)
        return refuse_errno(folder, err);
    if (flock(folder->journal, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return refuse_errno(folder, err);
        sl_fail(err, SL_ERUN_FOLDER, "another sandloop is writing to %s", folder->path);
        sl__error_suggest(err, "Name another folder with --out.");
        return SL_ERUN_FOLDER;
    }
    if (fstat(folder->journal, &info) < 0)
        return refuse_errno(folder, err);
    folder->journal_size = (uint64_t)info.st_size;
    return SL_OK;
}

sl_status sl__folder_open(struct sl__folder *out, const char *path, sl_error *err)
{
    *out = (struct sl__folder){path, -1, -1};
    errno = sl__make_parents_as(path, 0777);
    if (errno == 0 && (mkdir(path, 0777) == 0 || errno == EEXIST))
        out->dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (out->dir < 0)
        return refuse_errno(out, err);

    sl_status rc = refuse_strangers(out, err);
    return rc == SL_OK ? take_journal(out, err) : rc;
}

/* Resolve as much of `path` as exists. */
static bool resolve_start(char out[PATH_MAX], const char *path)
{
    char copy[PATH_MAX];

    snprintf(copy, sizeof copy, "%s", path);
    for (char *start = copy; !realpath(start, out); start = dirname(start)) {
        if (sl__same(start, ".") || sl__same(start, "/"))
            return false;
    }
    return true;
}

sl_status sl__folder_check_outside(const char *path, const char *input, sl_error *err)
{
    char inner[PATH_MAX];
    char outer[PATH_MAX];

    if (!realpath(input, outer) || !resolve_start(inner, path))
        return SL_OK; /* whoever opens them says what is wrong */

    size_t size = strlen(outer);
    if (strncmp(inner, outer, size) != 0 || (inner[size] != '/' && inner[size] != '\0'))
        return SL_OK;
    sl_fail(err, SL_ERUN_FOLDER, "the run's folder %s lies within %s, which is one of its inputs",
            path, outer);
    sl__error_suggest(err, "Name a folder outside it with --out. Otherwise the run's own files "
                           "would change its input, and it could not be resumed.");
    return SL_ERUN_FOLDER;
}

sl_status sl__folder_begin(struct sl__folder *folder, uint64_t size, bool add_newline,
                           sl_error *err)
{
    if ((mkdirat(folder->dir, "logs", 0777) < 0 && errno != EEXIST) ||
        (unlinkat(folder->dir, SL_SUMMARY_FILE, 0) < 0 && errno != ENOENT) ||
        ftruncate(folder->journal, (off_t)size) < 0)
        return refuse_errno(folder, err);
    folder->journal_size = size;
    return add_newline ? sl__folder_append(folder, sl__text("\n"), err) : SL_OK;
}

void sl__folder_close(struct sl__folder *folder)
{
    sl__unlock_and_close(folder->journal);
    if (folder->dir >= 0)
        close(folder->dir);
}

static sl_status explain(const struct sl__folder *folder, const char *name, int errnum,
                         sl_error *err)
{
    if (errnum == 0)
        return SL_OK;
    sl__fail_errno(err, SL_ESYSTEM, errnum, "write %s/%s", folder->path, name);
    if (errnum == ENOSPC || errnum == EDQUOT)
        sl__error_suggest(err, "Free some space on that disk.");
    return SL_ESYSTEM;
}

/* Returns 0 or an errno. */
static int write_file(const struct sl__folder *folder, const char *name, sl_bytes contents,
                      bool flush)
{
    int file = openat(folder->dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

    if (file < 0)
        return errno;

    int errnum = sl__write_fully(file, contents);
    if (errnum == 0 && flush && fsync(file) < 0)
        errnum = errno;
    if (close(file) < 0 && errnum == 0)
        errnum = errno;
    return errnum;
}

sl_status sl__folder_write(struct sl__folder *folder, const char *name, sl_bytes contents,
                           sl_error *err)
{
    return explain(folder, name, write_file(folder, name, contents, false), err);
}

sl_status sl__folder_flush(struct sl__folder *folder, sl_error *err)
{
    return explain(folder, "logs", syncfs(folder->dir) < 0 ? errno : 0, err);
}

sl_status sl__folder_publish(struct sl__folder *folder, const char *name, sl_bytes contents,
                             sl_error *err)
{
    static const char draft[] = ".sandloop-draft";
    int errnum = write_file(folder, draft, contents, true);

    if (errnum == 0 && renameat(folder->dir, draft, folder->dir, name) < 0)
        errnum = errno;
    if (errnum == 0)
        fsync(folder->dir); /* not every file system can */
    else
        unlinkat(folder->dir, draft, 0);
    return explain(folder, name, errnum, err);
}

sl_status sl__folder_append(struct sl__folder *folder, sl_bytes lines, sl_error *err)
{
    int errnum = sl__write_fully(folder->journal, lines);

    if (errnum == 0 && fdatasync(folder->journal) < 0)
        errnum = errno;
    if (errnum == 0)
        folder->journal_size += lines.size;
    else if (ftruncate(folder->journal, (off_t)folder->journal_size) < 0)
        return sl__fail_errno(err, SL_ESYSTEM, errnum,
                              "write %s/" SL_JOURNAL_FILE ", which may end in half a line",
                              folder->path);
    return explain(folder, SL_JOURNAL_FILE, errnum, err);
}
