/* The rules of a .dockerignore file. Nothing here does I/O.
 *
 * Paths are relative to the context, with no slash at either end, and shorter than SL__TREE_PATH.
 * Matching takes time in proportion to the length of the rules times that of the path. */
#ifndef SL_PROVIDERS_DOCKER_IGNORE_H
#define SL_PROVIDERS_DOCKER_IGNORE_H

#include "runtime/arena.h"

#include <sandloop/error.h>

/* A zeroed one ignores nothing. Free `arena` afterwards. */
struct sl__ignore {
    const struct sl__ignore_rule *last;
    struct sl__arena arena;
};

/* Add the rules in `text`. A bad one is SL_ETEMPLATE, with a message that starts "line N: ". */
sl_status sl__ignore_parse(struct sl__ignore *ignore, sl_bytes text, sl_error *err);

/* Whether the last rule that matches `path`, or a folder above it, leaves it out. */
bool sl__ignore_excludes(const struct sl__ignore *ignore, const char *path);

/* For a folder that is excluded: false if everything under it is too. */
bool sl__ignore_may_spare(const struct sl__ignore *ignore, const char *folder);

#endif
