#include "sweep/mask_files.h"

#include "runtime/pairs.h"
#include "runtime/util.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct match {
    sl_bytes secret;
    char *at; /* the end of the text, once there are no more */
};

static void find(struct match *match, char *from, char *end)
{
    char *found = memmem(from, (size_t)(end - from), match->secret.data, match->secret.size);

    match->at = found ? found : end;
}

static struct match *earliest(struct match *matches, size_t count)
{
    struct match *first = matches;

    for (size_t i = 1; i < count; i++)
        first = matches[i].at < first->at ? &matches[i] : first;
    return first;
}

/* One secret may hold or overlap another, so stars go only behind where every search has got to. */
static int cover(char *text, size_t size, const char *const *secrets)
{
    size_t count = sl__strings_count(secrets);
    struct match *matches = calloc(count, sizeof *matches);
    char *end = text + size;
    char *due = text; /* from `text` to here is a secret that has no stars yet */

    if (!matches)
        return ENOMEM;
    for (size_t i = 0; i < count; i++) {
        matches[i].secret = sl__text(strchr(secrets[i], '=') + 1);
        find(&matches[i], text, end);
    }
    for (;;) {
        struct match *next = earliest(matches, count);

        if (next->at >= due) {
            memset(text, '*', (size_t)(due - text));
            text = next->at;
        }
        if (next->at == end)
            break;
        due = SL_MAX(due, next->at + next->secret.size);
        find(next, next->at + 1, end);
    }
    free(matches);
    return 0;
}

static int mask_file(const char *path, const struct stat *info, const char *const *secrets)
{
    size_t size = (size_t)info->st_size;
    int file = chmod(path, S_IRUSR | S_IWUSR) < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);

    if (file < 0)
        return errno;

    char *text = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    int errnum = text == MAP_FAILED ? errno : 0;
    if (text != MAP_FAILED) {
        errnum = cover(text, size, secrets);
        munmap(text, size);
    }
    fchmod(file, info->st_mode);
    close(file);
    return errnum;
}

int sl__mask_files(const char *path, const char *const *secrets)
{
    FTS *walk = fts_open((char *const[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int errnum = walk ? 0 : errno;

    for (const FTSENT *entry; errnum == 0 && walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F && entry->fts_statp->st_size > 0)
            errnum = mask_file(entry->fts_path, entry->fts_statp, secrets);
        else if (entry->fts_info == FTS_D) /* before it is read, so that it can be */
            chmod(entry->fts_path, entry->fts_statp->st_mode | S_IRWXU);
        else if (entry->fts_errno != ENOENT)
            errnum = entry->fts_errno;
    }
    if (walk)
        fts_close(walk);
    return errnum;
}
