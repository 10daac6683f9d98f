/* A sandbox's workdir at one moment, on the host. It is only ever data: no name in it is opened
 * here. A small one is all in memory, and a large one has its contents in a file with no name. */
#ifndef SL_SANDBOX_KEEP_PICTURE_H
#define SL_SANDBOX_KEEP_PICTURE_H

#include "guest/tree.h"
#include "runtime/arena.h"
#include "runtime/buffer.h"

#include <sandloop/keep.h>

struct sl__pictured {
    struct sl__tree_entry entry; /* with the size that its data came to */
    uint64_t offset;
};

struct sl__picture {
    struct sl__pictured *items; /* in order of path, without the root */
    size_t count;
    char *contents;

    struct sl__buffer storage;
    struct sl__arena names;
    struct sl__buffer pending; /* contents that are not in the file */
    int file;                  /* or -1 */
    uint64_t size;             /* of all the contents */
    uint64_t most_contents;
};

/* What is mounted below the workdir is left out. Waits. The caller owns *out. */
sl_status sl__picture_take(struct sl__picture **out, sl_sandbox *box, sl_registry *registry,
                           sl_deadline deadline, sl_error *err);

/* Make its items and contents ready for use. It blocks, and so do the calls below it. */
sl_status sl__picture_develop(struct sl__picture *picture, sl_error *err);

/* A file's data or a link's target. */
sl_bytes sl__picture_data(const struct sl__picture *picture, const struct sl__pictured *item);

/* May wait. Accepts NULL. */
void sl__picture_free(struct sl__picture *picture);

/* Whether `path` is `folder` or lies below it, going by their names. */
bool sl__path_within(const char *path, const char *folder);

/* changes.c: write a row for each difference, as an sl__write_fn does. `before` may be NULL. */
sl_status sl__changes_write(int file, const struct sl__picture *before,
                            const struct sl__picture *after, const char *const *secrets,
                            sl_error *err);

#endif
