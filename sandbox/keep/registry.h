/* The registry's folder, which is a stored format. Each entry is a folder named by its id:
 *
 *     entry.json      what was kept, with the version of the format
 *     history.jsonl   a line for each command
 *     changes.jsonl   a line for each file that changed
 *     workspace.tar   the workdir, unless the provider has the sandbox suspended
 *     lock            locked by whoever holds the entry
 *
 * An entry appears and goes by a rename. Calls block, so they belong on the pool. */
#ifndef SL_SANDBOX_KEEP_REGISTRY_H
#define SL_SANDBOX_KEEP_REGISTRY_H

#include "runtime/buffer.h"

#include <sandloop/keep.h>

#include <limits.h>

#define SL__KEPT_ENTRY "entry.json"
#define SL__KEPT_HISTORY "history.jsonl"
#define SL__KEPT_CHANGES "changes.jsonl"
#define SL__KEPT_WORKSPACE "workspace.tar"

struct sl_registry {
    char folder[PATH_MAX - 128]; /* absolute, with room for our own names */
};

struct sl__kept_path {
    char text[PATH_MAX];
};

/* These two do not block. An id is the start of the sandbox's token. `file` may be NULL. */
sl_kept_id sl__kept_id_of(const char *token);
struct sl__kept_path sl__kept_path(const sl_registry *registry, const char *entry,
                                   const char *file);

/* Make the folder, and check that it is writable. An sl_task_fn. */
sl_status sl__registry_prepare(void *registry, sl_error *err);

/* Append the sl_kept_id of each entry whose id starts with `prefix`. */
sl_status sl__registry_scan(struct sl__buffer *out, const sl_registry *registry, const char *prefix,
                            sl_error *err);

/* Whether it surely has no such entry. */
bool sl__registry_lacks(const sl_registry *registry, const char *id);

/* Whether the sandbox with `token` is kept in `folder` or in the user's own registry. In doubt it
 * is. */
bool sl__registry_keeps(const char *folder, const char *token);

/* A file with no name, on the registry's disk. The caller closes *out. */
sl_status sl__registry_scratch(int *out, sl_registry *registry, sl_error *err);

/* Make a new entry, and hold it. `fill` writes its files while it has another name. */
typedef sl_status (*sl__fill_fn)(void *context, const char *entry, sl_error *err);
sl_status sl__registry_add(int *lock, sl_registry *registry, const char *id, sl__fill_fn fill,
                           void *context, sl_error *err);

/* The entry must be held. */
sl_status sl__registry_drop(const sl_registry *registry, const char *id, sl_error *err);

/* Hold an entry until *lock is closed, or its process dies. On failure *lock is -1. */
sl_status sl__registry_hold(int *lock, const sl_registry *registry, const char *id, sl_error *err);
bool sl__registry_is_held(const sl_registry *registry, const char *id);

/* Write or replace a file of an entry, whole and durably or not at all. */
typedef sl_status (*sl__write_fn)(void *context, int file, sl_error *err);
sl_status sl__registry_write(const sl_registry *registry, const char *entry, const char *name,
                             sl__write_fn write, void *context, sl_error *err);

/* For an sl__write_fn. */
sl_status sl__registry_put(int file, sl_bytes bytes, sl_error *err);

#endif
