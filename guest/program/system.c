#include "system.h"

#include "guest/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* These have the same numbers on every architecture. */
enum {
    CALL_OPEN_TREE = 428,
    CALL_MOVE_MOUNT,
    CALL_CLOSE_RANGE = 436,
    CALL_MOUNT_SETATTR = 442
};
enum {
    TREE_CLONE = 0x1,
    FROM_EMPTY_PATH = 0x4,
    TO_FOLLOW_LINKS = 0x10,
    RECURSIVE = 0x8000
};

uint64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t number(const char *text)
{
    return strtoull(text, NULL, 10);
}

uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);

    return found ? number(found + strlen(label)) : 0;
}

void *resize(void *memory, size_t count, size_t size)
{
    void *resized = reallocarray(memory, count, size);

    if (!resized)
        _exit(ENOMEM);
    return resized;
}

const char **list_fields(sl_bytes fields, char tag)
{
    const char **list = resize(NULL, fields.size / 2 + 1, sizeof *list);
    size_t count = 0;

    for (char found; (found = sl__field_next(&list[count], &fields));)
        count += found == tag;
    list[count] = NULL;
    return list;
}

void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void close_span(unsigned first, unsigned last)
{
    struct rlimit limit;

    if (first > last || syscall(CALL_CLOSE_RANGE, first, last, 0) == 0)
        return;
    /* Older kernels, and the seccomp profiles of older container engines, lack that call. */
    getrlimit(RLIMIT_NOFILE, &limit);
    for (unsigned fd = first; fd <= last && fd < limit.rlim_cur; fd++)
        close((int)fd);
}

void close_others(int first, const int *kept, size_t count)
{
    for (;;) {
        int next = -1;

        for (size_t i = 0; i < count; i++) {
            if (kept[i] >= first && (next < 0 || kept[i] < next))
                next = kept[i];
        }
        if (next != first)
            close_span((unsigned)first, next < 0 ? ~0U : (unsigned)next - 1);
        if (next < 0)
            return;
        first = next + 1;
    }
}

int watch_children(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

int open_oom_events(void)
{
    int version_2 = open("/sys/fs/cgroup/memory.events", O_RDONLY | O_CLOEXEC);

    return version_2 >= 0 ? version_2
                          : open("/sys/fs/cgroup/memory/memory.oom_control", O_RDONLY | O_CLOEXEC);
}

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static bool close_keeping_errno(int fd, bool result)
{
    int saved = errno;

    close(fd);
    errno = saved;
    return result;
}

bool read_text(char *text, size_t capacity, int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read(fd, text, capacity - 1) : -1;

    text[size > 0 ? size : 0] = '\0';
    return fd >= 0 && close_keeping_errno(fd, size >= 0);
}

bool write_text(int folder, const char *path, const char *format, ...)
{
    char text[512];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    int fd = openat(folder, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    return fd >= 0 && close_keeping_errno(fd, write_all(fd, text, strlen(text)));
}

int clone_mounts(const char *path)
{
    return (int)syscall(CALL_OPEN_TREE, AT_FDCWD, path, TREE_CLONE | RECURSIVE | O_CLOEXEC);
}

bool attach_mounts(int detached, const char *target)
{
    return syscall(CALL_MOVE_MOUNT, detached, "", AT_FDCWD, target,
                   FROM_EMPTY_PATH | TO_FOLLOW_LINKS) == 0;
}

bool set_mount_attributes(int folder, const char *path, uint64_t attributes, int user_namespace)
{
    enum {
        PRIVATE = 1 << 18
    }; /* so that mounts made later, on either side, stay on that side */
    struct {
        uint64_t set, clear, propagation, user_namespace;
    } change = {attributes, 0, PRIVATE, user_namespace < 0 ? 0 : (uint64_t)user_namespace};

    return syscall(CALL_MOUNT_SETATTR, folder, path, RECURSIVE | AT_EMPTY_PATH, &change,
                   sizeof change) == 0;
}

pid_t fork_into(unsigned long namespaces)
{
    return (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0);
}
