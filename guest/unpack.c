#include "unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where an entry goes: an open folder, and a name in it. */
struct place {
    int folder;
    const char *name;
    char parts[SL__TREE_PATH];
};

void sl__unpacker_init(struct sl__unpacker *unpacker, const char *root, enum sl__link_policy policy)
{
    memset(unpacker, 0, offsetof(struct sl__unpacker, parser.partial));
    unpacker->root = root;
    unpacker->policy = policy;
    unpacker->root_folder = unpacker->file = -1;
}

static void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void sl__unpacker_close(struct sl__unpacker *unpacker)
{
    close_if_open(&unpacker->file);
    close_if_open(&unpacker->root_folder);
}

int sl__make_parents_as(const char *path, mode_t mode)
{
    char parent[SL__TREE_PATH];

    if ((size_t)snprintf(parent, sizeof parent, "%s", path) >= sizeof parent)
        return ENAMETOOLONG;
    for (size_t i = 1; parent[0] && parent[i]; i++) {
        if (parent[i] != '/' || !parent[i + strspn(parent + i, "/")])
            continue;
        parent[i] = '\0';
        if (mkdir(parent, mode) != 0 && errno != EEXIST)
            return errno;
        parent[i] = '/';
    }
    return 0;
}

int sl__make_parents(const char *path)
{
    return sl__make_parents_as(path, 0755);
}

static bool is_plain_name(const char *name)
{
    return *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static int folder_flags(const struct sl__unpacker *unpacker)
{
    return O_RDONLY | O_DIRECTORY | O_CLOEXEC |
           (unpacker->policy == SL__LINKS_FOLLOW ? 0 : O_NOFOLLOW);
}

/* Move `place` into the folder that it names, making that if need be. */
static int descend(struct place *place, const struct sl__unpacker *unpacker)
{
    struct stat status;
    int next = openat(place->folder, place->name, folder_flags(unpacker));

    if (next < 0 && errno == ENOENT && mkdirat(place->folder, place->name, 0755) == 0)
        next = openat(place->folder, place->name, folder_flags(unpacker));
    if (next < 0) {
        int failure = errno;
        bool is_link = fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                       S_ISLNK(status.st_mode);

        return is_link && unpacker->policy != SL__LINKS_FOLLOW ? EXDEV : failure;
    }
    close(place->folder);
    place->folder = next;
    return 0;
}

/* One name at a time, so that no part of the path escapes the policy. The caller closes
 * place->folder whatever the result. */
static int find_place(struct place *place, const struct sl__unpacker *unpacker, const char *path)
{
    place->name = path;
    place->folder = fcntl(unpacker->root_folder, F_DUPFD_CLOEXEC, 0);
    if (place->folder < 0)
        return errno;
    if ((size_t)snprintf(place->parts, sizeof place->parts, "%s", path) >= sizeof place->parts)
        return ENAMETOOLONG;

    for (char *rest = place->parts;;) {
        place->name = strsep(&rest, "/");
        if (!is_plain_name(place->name))
            return EXDEV;
        if (!rest)
            return 0;

        int failure = descend(place, unpacker);
        if (failure)
            return failure;
    }
}

/* ".." is allowed only at the start, where it climbs real folders. After a name it could climb
 * out of wherever another link leads. */
static bool link_stays_inside(const char *path, const char *target)
{
    size_t height = 0;
    bool descended = false;

    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        height++;
    if (*target == '/')
        return false;
    while (*target) {
        size_t length = strcspn(target, "/");

        if (length == 2 && strncmp(target, "..", 2) == 0) {
            if (descended || height-- == 0)
                return false;
        } else if (length > 1 || *target != '.') {
            descended = true;
        }
        target += length + strspn(target + length, "/");
    }
    return true;
}

/* Someone else's file may be writable, and still refuse a mode or a time. */
static int set_attributes(int fd, uint32_t mode, int64_t modified)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = modified}};

    if (!(mode & SL__TREE_USUAL_MODE) && fchmod(fd, mode & 0777) != 0 && errno != EPERM)
        return errno;
    if (modified != 0)
        futimens(fd, times);
    return 0;
}

static int begin_file(struct sl__unpacker *unpacker, int folder, const char *name, int flags,
                      const struct sl__tree_entry *entry)
{
    /* Writable until it is whole, or half of it would stand in the way of the next try. */
    mode_t mode = entry->mode & SL__TREE_USUAL_MODE ? 0644 : (entry->mode & 0777) | 0200;

    unpacker->file = openat(folder, name, flags | O_WRONLY | O_CREAT | O_CLOEXEC, mode);
    unpacker->file_mode = entry->mode;
    unpacker->file_modified = entry->modified;
    return unpacker->file < 0 ? errno : 0;
}

static int write_file(const struct sl__unpacker *unpacker, sl_bytes data)
{
    if (unpacker->file < 0)
        return EPROTO;
    for (size_t done = 0; done < data.size;) {
        ssize_t written = write(unpacker->file, data.data + done, data.size - done);

        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static int finish_file(struct sl__unpacker *unpacker)
{
    if (unpacker->file < 0)
        return 0;

    int failure = set_attributes(unpacker->file, unpacker->file_mode, unpacker->file_modified);
    if (close(unpacker->file) != 0 && !failure)
        failure = errno;
    unpacker->file = -1;
    return failure;
}

/* The root is the caller's own path, so a link there is followed under every policy. */
static int make_root(struct sl__unpacker *unpacker, const struct sl__tree_entry *entry)
{
    if (*entry->path || (entry->kind != SL__TREE_FILE && entry->kind != SL__TREE_FOLDER))
        return EPROTO;

    int failure = sl__make_parents(unpacker->root);
    if (failure)
        return failure;
    if (entry->kind == SL__TREE_FILE) /* non-blocking, or a FIFO there would hang the open */
        return begin_file(unpacker, AT_FDCWD, unpacker->root, O_TRUNC | O_NONBLOCK, entry);

    unpacker->made_root = mkdir(unpacker->root, 0700) == 0;
    if (!unpacker->made_root && errno != EEXIST)
        return errno;
    unpacker->root_folder = open(unpacker->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (unpacker->root_folder < 0)
        return errno;
    return unpacker->made_root ? set_attributes(unpacker->root_folder, entry->mode | 0700, 0) : 0;
}

/* It stays open to its owner until its contents are in. */
static int make_folder(struct place *place, const struct sl__unpacker *unpacker,
                       const struct sl__tree_entry *entry)
{
    int failure = descend(place, unpacker);

    if (failure)
        return failure;
    return entry->kind == SL__TREE_FOLDER
               ? set_attributes(place->folder, entry->mode | 0700, 0)
               : set_attributes(place->folder, entry->mode, entry->modified);
}

static int make_hard_link(const struct place *place, const struct sl__unpacker *unpacker,
                          const char *earlier_path)
{
    struct place earlier;
    struct stat status;
    int failure = find_place(&earlier, unpacker, earlier_path);

    if (!failure && fstatat(earlier.folder, earlier.name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        failure = errno;
    /* A relative link that stays inside from one folder may lead out from another. */
    if (!failure && S_ISLNK(status.st_mode) && unpacker->policy == SL__LINKS_INSIDE)
        failure = EXDEV;
    if (!failure && linkat(earlier.folder, earlier.name, place->folder, place->name, 0) != 0)
        failure = errno;
    close_if_open(&earlier.folder);
    return failure;
}

static int make_in_place(struct place *place, struct sl__unpacker *unpacker,
                         const struct sl__tree_entry *entry)
{
    if (entry->kind == SL__TREE_FOLDER || entry->kind == SL__TREE_FOLDER_DONE)
        return make_folder(place, unpacker, entry);
    /* tar stores a file that it was given twice as a hard link to itself. */
    if (entry->kind == SL__TREE_OTHER ||
        (entry->kind == SL__TREE_HARD_LINK && strcmp(entry->path, entry->link) == 0))
        return 0;
    if (entry->kind == SL__TREE_LINK && unpacker->policy == SL__LINKS_INSIDE &&
        !link_stays_inside(entry->path, entry->link))
        return EXDEV;

    /* Replace rather than overwrite: what is there may be a link, or read-only. */
    if (unlinkat(place->folder, place->name, 0) != 0 && errno != ENOENT)
        return errno;
    if (entry->kind == SL__TREE_FILE)
        return begin_file(unpacker, place->folder, place->name, O_EXCL, entry);
    if (entry->kind == SL__TREE_HARD_LINK)
        return make_hard_link(place, unpacker, entry->link);
    return symlinkat(entry->link, place->folder, place->name) == 0 ? 0 : errno;
}

static int make_entry(struct sl__unpacker *unpacker, const struct sl__tree_entry *entry)
{
    snprintf(unpacker->path, sizeof unpacker->path, "%s", entry->path);
    if (!unpacker->started) {
        unpacker->started = true;
        return make_root(unpacker, entry);
    }
    if (unpacker->root_folder < 0)
        return EPROTO;
    if (!*entry->path && entry->kind == SL__TREE_FOLDER_DONE) {
        /* A destination that was there before keeps its own mode. */
        return unpacker->made_root
                   ? set_attributes(unpacker->root_folder, entry->mode, entry->modified)
                   : 0;
    }

    struct place place;
    int failure = find_place(&place, unpacker, entry->path);
    if (!failure)
        failure = make_in_place(&place, unpacker, entry);
    close_if_open(&place.folder);
    return failure;
}

int sl__unpacker_take(struct sl__unpacker *unpacker, const struct sl__tree_event *event)
{
    if (unpacker->ended)
        return EPROTO;
    if (event->type == SL__TREE_DATA)
        return write_file(unpacker, event->data);

    int failure = finish_file(unpacker);
    if (failure)
        return failure;
    if (event->type == SL__TREE_ENTRY)
        return make_entry(unpacker, &event->entry);
    unpacker->ended = unpacker->started;
    return unpacker->ended ? 0 : EPROTO;
}

int sl__unpacker_feed(struct sl__unpacker *unpacker, sl_bytes bytes)
{
    for (;;) {
        struct sl__tree_event event;
        enum sl__parsed parsed = sl__tree_parse(&event, &unpacker->parser, &bytes);

        if (parsed != SL__PARSED_ONE)
            return parsed == SL__PARSED_MORE ? 0 : EPROTO;

        int failure = sl__unpacker_take(unpacker, &event);
        if (failure)
            return failure;
    }
}
