/* Template files, read into recipes. What is wrong in one is SL_ETEMPLATE, with file and line. */
#ifndef SL_SWEEP_RECIPE_FILE_H
#define SL_SWEEP_RECIPE_FILE_H

#include "agent/templates.h"
#include "providers/recipe.h"

#define SL_MOST_TEMPLATE_FILES 16
#define SL_MOST_TEMPLATE_STEPS 500
#define SL_LONGEST_TEMPLATE_TEXT (8 * SL_KIB) /* escaped, it must fit a line of a Dockerfile */

/* A template and those that it extends, nearest first. */
struct sl__recipe_chain {
    const struct sl__value *files[SL_MOST_TEMPLATE_FILES];
    size_t count;
    const struct sl__agent_template *agent; /* that the last one extends, or NULL */
};

/* `reference` is a built-in template's name, or else a path. It must outlive *out, which lives in
 * `arena`. Waits. */
sl_status sl__recipe_load(struct sl__recipe *out, struct sl__arena *arena, const char *reference,
                          sl_error *err);

/* Lay out files that have been read. It does no I/O, and leaves out->name NULL. */
sl_status sl__recipe_compose(struct sl__recipe *out, struct sl__arena *arena,
                             const struct sl__recipe_chain *chain, sl_error *err);

/* `path` as seen from the file in which `value` was written. NULL means out of memory. */
const char *sl__recipe_host_path(struct sl__arena *arena, const struct sl__value *value,
                                 const char *path);

#endif
