/* Small helpers over libc, and the Linux calls that musl has no wrappers for. */
#ifndef GUEST_SYSTEM_H
#define GUEST_SYSTEM_H

#include <sandloop/base.h>

#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER UINT64_MAX

enum mount_attribute {
    ATTRIBUTE_READ_ONLY = 0x1,
    ATTRIBUTE_NO_SETUID = 0x2,
    ATTRIBUTE_NO_DEVICES = 0x4,
    ATTRIBUTE_MAP_IDS = 0x100000,
};

uint64_t now_us(void);
uint64_t number(const char *text);

/* As realloc, but the program ends if there is no memory. */
void *resize(void *memory, size_t count, size_t size);

/* The text of each field that has this tag, and then NULL. The caller frees the list. */
const char **list_fields(sl_bytes fields, char tag);

void close_if_open(int *fd);

/* Close every descriptor from `first` up, but for those in `kept`, where -1 means none. */
void close_others(int first, const int *kept, size_t count);

/* Block SIGCHLD, and return a descriptor that is readable after one. Reading it clears that. */
int watch_children(void);

/* In a container: the file of its cgroup that counts "oom_kill", or -1. */
int open_oom_events(void);

bool write_all(int fd, const void *data, size_t size);

/* Read a small file as a string, which is empty on failure. */
bool read_text(char *text, size_t capacity, int folder, const char *path);

/* Write a whole file, which is created if need be. */
bool write_text(int folder, const char *path, const char *format, ...) PRINTF(3, 4);

/* The number that follows `label` in `text`, or 0. */
uint64_t number_after(const char *text, const char *label);

/* A detached copy of the mounts at and under `path`, or -1. */
int clone_mounts(const char *path);
bool attach_mounts(int detached, const char *target);

/* For all mounts at and under `path`, or under `folder` if `path` is empty. */
bool set_mount_attributes(int folder, const char *path, uint64_t attributes, int user_namespace);

/* As fork(), into new namespaces. */
pid_t fork_into(unsigned long namespaces);

#endif
