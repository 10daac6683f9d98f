#include "sweep/mask_files.h"

#include "runtime/util.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void cover(char *text, size_t size, const char *const *secrets)
{
    for (; *secrets; secrets++) {
        sl_bytes secret = sl__text(strchr(*secrets, '=') + 1);

        for (char *at = text;
             (at = memmem(at, size - (size_t)(at - text), secret.data, secret.size));
             at += secret.size)
            memset(at, '*', secret.size);
    }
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
        cover(text, size, secrets);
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
