#include "remove.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 once it is gone, ENOTEMPTY for a folder that must be emptied first, or an errno. */
static int try_remove(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT || errno == ENOTDIR)
        return 0;
    if (errno != EISDIR)
        return errno;
    return unlinkat(parent, name, AT_REMOVEDIR) == 0 ? 0 : errno;
}

static DIR *open_folder(int parent, const char *name, bool unlock)
{
    if (unlock)
        fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW);

    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 ? fdopendir(fd) : NULL;
}

/* Remove entries until one is a folder with contents, which is then named in *full. */
static int remove_entries(const char **full, DIR *folder)
{
    const struct dirent *entry;

    *full = NULL;
    while ((entry = readdir(folder))) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;

        int failure = try_remove(dirfd(folder), entry->d_name);
        if (failure == ENOTEMPTY) {
            *full = entry->d_name;
            return 0;
        }
        if (failure)
            return failure;
    }
    return 0;
}

int sl__remove_tree(const char *path)
{
    int failure = try_remove(AT_FDCWD, path);

    if (failure != ENOTEMPTY)
        return failure;

    /* Only one folder is open at a time, so depth costs neither stack nor descriptors. */
    DIR *folder = open_folder(AT_FDCWD, path, true);
    for (size_t depth = 0; folder;) {
        const char *full;

        failure = remove_entries(&full, folder);
        if (failure || (!full && depth == 0)) {
            closedir(folder);
            return failure ? failure : try_remove(AT_FDCWD, path);
        }
        DIR *next = open_folder(dirfd(folder), full ? full : "..", full != NULL);
        failure = errno;
        depth = full ? depth + 1 : depth - 1;
        closedir(folder);
        folder = next;
        errno = failure;
    }
    return errno;
}
