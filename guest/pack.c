#include "pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each step writes at most one frame here, and has room for any entry. */
struct room {
    char *at;
    size_t left;
};

void sl__packer_init(struct sl__packer *packer, const char *root, enum sl__tree_depth depth)
{
    *packer = (struct sl__packer){.root = root, .depth = depth, .file = -1};
}

void sl__packer_close(struct sl__packer *packer)
{
    if (packer->file >= 0)
        close(packer->file);
    packer->file = -1;
    while (packer->nesting > 0)
        closedir(packer->folders[--packer->nesting]);
}

static void advance(struct room *room, size_t size)
{
    room->at += size;
    room->left -= size;
}

static enum sl__tree_kind kind_of(mode_t mode)
{
    if (S_ISREG(mode))
        return SL__TREE_FILE;
    if (S_ISDIR(mode))
        return SL__TREE_FOLDER;
    return S_ISLNK(mode) ? SL__TREE_LINK : SL__TREE_OTHER;
}

static void put_entry(struct room *room, const struct sl__packer *packer, enum sl__tree_kind kind,
                      const struct stat *status, const char *link)
{
    struct sl__tree_entry entry = {
        .kind = kind,
        .mode = status->st_mode & 0777,
        .size = kind == SL__TREE_FILE ? (uint64_t)status->st_size : 0,
        .modified = status->st_mtime,
        .path = packer->path,
        .link = link,
    };

    advance(room, sl__tree_encode(room->at, &entry));
}

static int enter_folder(struct sl__packer *packer, int parent, const char *name, int flags)
{
    if (packer->nesting == SL__PACK_NESTING)
        return ENAMETOOLONG;

    int fd = openat(parent, name, flags | O_DIRECTORY);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (!folder) {
        int failure = errno;

        if (fd >= 0)
            close(fd);
        return failure;
    }
    packer->folders[packer->nesting] = folder;
    packer->path_lengths[packer->nesting++] = strlen(packer->path);
    return 0;
}

static int check_root(enum sl__tree_kind kind, enum sl__tree_depth depth)
{
    if (depth == SL__DEPTH_CHILDREN && kind != SL__TREE_FOLDER)
        return ENOTDIR;
    if (depth == SL__DEPTH_FILE && kind == SL__TREE_FOLDER)
        return EISDIR;
    return depth != SL__DEPTH_SELF && kind == SL__TREE_OTHER ? EINVAL : 0;
}

static bool is_out_of_reach(const struct sl__packer *packer, int parent, const char *name,
                            const struct stat *status)
{
    if (S_ISDIR(status->st_mode))
        return status->st_dev != packer->device || faccessat(parent, name, R_OK | X_OK, 0) != 0;
    return S_ISREG(status->st_mode) && faccessat(parent, name, R_OK, 0) != 0;
}

static int visit(struct room *room, struct sl__packer *packer, int parent, const char *name)
{
    bool is_root = packer->nesting == 0;
    bool may_skip = packer->depth == SL__DEPTH_OWN && !is_root;
    bool with_contents =
        packer->depth >= SL__DEPTH_ALL || (is_root && packer->depth != SL__DEPTH_SELF);
    /* Non-blocking, in case a FIFO has taken the file's place since the stat. */
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | (is_root ? 0 : O_NOFOLLOW);
    char link[SL__TREE_PATH] = "";
    struct stat status;

    if (fstatat(parent, name, &status, is_root ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return errno;

    enum sl__tree_kind kind = kind_of(status.st_mode);
    int failure = is_root ? check_root(kind, packer->depth) : 0;
    if (failure)
        return failure;
    if (is_root)
        packer->device = status.st_dev;
    if (may_skip && is_out_of_reach(packer, parent, name, &status))
        kind = SL__TREE_OTHER;
    if (kind == SL__TREE_LINK && readlinkat(parent, name, link, sizeof link - 1) < 0)
        return errno;
    if (kind == SL__TREE_FILE && with_contents) {
        packer->file = openat(parent, name, flags);
        failure = packer->file < 0 ? errno : 0;
    } else if (kind == SL__TREE_FOLDER && with_contents) {
        failure = enter_folder(packer, parent, name, flags);
    }
    if (!failure)
        put_entry(room, packer, kind, &status, link);
    return failure;
}

static int put_data(struct room *room, struct sl__packer *packer)
{
    size_t most = room->left - SL__FRAME_HEADER;
    ssize_t size = read(packer->file, room->at + SL__FRAME_HEADER,
                        most < SL__FRAME_PAYLOAD ? most : SL__FRAME_PAYLOAD);

    if (size < 0)
        return errno == EINTR ? 0 : errno;
    if (size == 0) {
        close(packer->file);
        packer->file = -1;
        return 0;
    }
    sl__frame_header(room->at, SL__TREE_DATA, 0, (size_t)size);
    advance(room, SL__FRAME_HEADER + (size_t)size);
    return 0;
}

static int leave_folder(struct room *room, struct sl__packer *packer, DIR *folder)
{
    struct stat status;

    if (fstat(dirfd(folder), &status) != 0)
        return errno;
    put_entry(room, packer, SL__TREE_FOLDER_DONE, &status, NULL);
    closedir(folder);
    packer->nesting--;
    return 0;
}

static int next_in_folder(struct room *room, struct sl__packer *packer)
{
    DIR *folder = packer->folders[packer->nesting - 1];
    size_t length = packer->path_lengths[packer->nesting - 1];
    size_t left = sizeof packer->path - length;

    packer->path[length] = '\0';
    errno = 0;
    const struct dirent *child = readdir(folder);
    if (!child)
        return errno ? errno : leave_folder(room, packer, folder);
    if (strcmp(child->d_name, ".") == 0 || strcmp(child->d_name, "..") == 0)
        return 0;
    if ((size_t)snprintf(packer->path + length, left, "%s%s", length ? "/" : "", child->d_name) >=
        left)
        return ENAMETOOLONG;

    int failure = visit(room, packer, dirfd(folder), child->d_name);
    return failure == ENOENT ? 0 : failure; /* it was removed after it was listed */
}

static int step(struct room *room, struct sl__packer *packer)
{
    if (!packer->started) {
        packer->started = true;
        return visit(room, packer, AT_FDCWD, packer->root);
    }
    if (packer->file >= 0)
        return put_data(room, packer);
    if (packer->nesting > 0)
        return next_in_folder(room, packer);
    sl__frame_header(room->at, SL__TREE_END, 0, 0);
    advance(room, SL__FRAME_HEADER);
    packer->ended = true;
    return 0;
}

int sl__packer_fill(size_t *size, struct sl__packer *packer, char *buffer, size_t capacity)
{
    struct room room = {.left = capacity};
    int failure = 0;

    room.at = buffer;
    while (!failure && !packer->ended && room.left > SL__TREE_ENTRY_FRAME)
        failure = step(&room, packer);
    *size = capacity - room.left;
    return failure;
}
