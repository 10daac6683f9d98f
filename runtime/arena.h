/* Memory that is freed all at once. A zeroed arena is empty.
 *
 * An allocation that fails returns NULL and sets `failed`, so a run of copies needs one check. */
#ifndef SL_RUNTIME_ARENA_H
#define SL_RUNTIME_ARENA_H

#include "runtime/util.h"

struct sl__arena {
    struct sl__arena_block *newest;
    bool failed;
};

/* Zeroed, and aligned for any type. */
void *sl__arena_alloc(struct sl__arena *arena, size_t count, size_t size);

/* A copy that is followed by a NUL. */
char *sl__arena_bytes(struct sl__arena *arena, sl_bytes bytes);

/* These two copy NULL as NULL. */
char *sl__arena_string(struct sl__arena *arena, const char *text);
const char *const *sl__arena_strings(struct sl__arena *arena, const char *const *list);

char *sl__arena_printf(struct sl__arena *arena, const char *format, ...) SL_PRINTF(2, 3);

/* Move an arena's contents out, and leave it empty. */
static inline struct sl__arena sl__arena_take(struct sl__arena *arena)
{
    struct sl__arena taken = *arena;

    *arena = (struct sl__arena){0};
    return taken;
}

/* Leaves it empty and fit for use. */
void sl__arena_free(struct sl__arena *arena);

#endif
