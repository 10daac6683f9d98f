/* A template with all that it extends laid out: what a provider builds an image from.
 * In the code it is a recipe, since a template there is a job's text with fields in it. */
#ifndef SL_PROVIDERS_RECIPE_H
#define SL_PROVIDERS_RECIPE_H

#include "feedback/sink.h"
#include "formats/value.h"
#include "guest/tree.h"
#include "runtime/arena.h"

#include <sandloop/runtime.h>

enum sl__recipe_action {
    SL_RECIPE_USER,
    SL_RECIPE_WORKDIR,
    SL_RECIPE_ENV,
    SL_RECIPE_COPY,
    SL_RECIPE_RUN,
};

/* Users, variables' names and paths in the image hold nothing that a builder would expand. */
struct sl__recipe_step {
    enum sl__recipe_action action;
    struct sl__place place;
    const char *user;   /* whom it is done as; for USER, the new one */
    const char *path;   /* WORKDIR, COPY: absolute, in the image */
    const char *source; /* COPY: on the host */
    const char *name;   /* ENV: the variable's. COPY: the source's, in a context or an archive */
    const char *text;   /* ENV: the value. RUN: a script for `sh -e` */
    const struct sl__recipe_step *next;
};

struct sl__recipe {
    const char *name; /* of what is built, unless another is asked for */
    const char *base; /* an image; NULL only if there is an e2b.base */
    struct {
        const char *base; /* a template, in place of the image; or NULL */
        uint64_t cpus;    /* 0 for E2B's default, here and below */
        uint64_t memory_bytes;
    } e2b;
    const struct sl__recipe_step *steps;
};

/* One build. Each line of its log is a progress event whose key is `name`. */
struct sl__recipe_order {
    const struct sl__recipe *recipe;
    const char *name; /* NAME[:TAG], for sl_sandbox_opts.image afterwards */
    struct sl__origin origin;
    sl_deadline deadline;
};

/* Waits. A provider that builds no images is SL_EUNSUPPORTED, and a step that fails SL_ECREATE. */
sl_status sl__recipe_build(const char *provider, const struct sl__recipe_order *order,
                           sl_error *err);

/* ---- For those who write and build steps ---- */

/* Append `text` as one word of a shell command. */
void sl__shell_quote(struct sl__buffer *out, const char *text);

/* A pattern for mkdtemp() or mkostemp(), in TMPDIR. NULL means out of memory. */
char *sl__recipe_scratch_name(struct sl__arena *arena);

/* Hand a COPY step's source to `take` as a tree stream, and wait. `take` runs on the pool. */
sl_status sl__recipe_read_source(const struct sl__recipe_step *step,
                                 sl_status (*take)(void *, const struct sl__tree_event *,
                                                   sl_error *),
                                 void *context, sl_error *err);

#endif
