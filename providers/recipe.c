#include "providers/recipe.h"

#include "formats/host_file.h"
#include "guest/pack.h"
#include "providers/builtin.h"
#include "providers/docker/recipe_image.h"
#include "providers/e2b/build.h"
#include "runtime/error.h"

#include <stdlib.h>

#define SCRATCH_PREFIX "sandloop-template-build-"

struct reading {
    const struct sl__recipe_step *step;
    sl_status (*take)(void *context, const struct sl__tree_event *event, sl_error *err);
    void *context;
    bool skipping;
    struct sl__packer packer;
    struct sl__frame_parser parser;
    char batch[256 * SL_KIB];
};

sl_status sl__recipe_build(const char *provider, const struct sl__recipe_order *order,
                           sl_error *err)
{
    const struct sl__driver *driver = sl__builtin_driver(provider);

    if (driver == &sl__e2b_driver)
        return sl__e2b_build(order, err);
    if (driver == &sl__docker_driver || driver == &sl__podman_driver)
        return sl__recipe_image_build(driver, order, err);

    struct sl__arena arena = {0};
    sl_status rc = sl__driver_describe(&driver, provider, &arena, err);
    sl__arena_free(&arena);
    if (rc != SL_OK)
        return rc;
    sl_fail(err, SL_EUNSUPPORTED, "the %s provider does not build templates", provider);
    sl__error_suggest(err, "Choose docker, podman or e2b.");
    return SL_EUNSUPPORTED;
}

void sl__shell_quote(struct sl__buffer *out, const char *text)
{
    sl__buffer_puts(out, "'");
    for (const char *quote; (quote = strchr(text, '\'')); text = quote + 1) {
        sl__buffer_append(out, text, (size_t)(quote - text));
        sl__buffer_puts(out, "'\\''");
    }
    sl__buffer_printf(out, "%s'", text);
}

char *sl__recipe_scratch_name(struct sl__arena *arena)
{
    return sl__arena_printf(arena, "%s/" SCRATCH_PREFIX "XXXXXX", sl__temp_folder());
}

static sl_status read_batch(void *context, sl_error *err)
{
    struct reading *reading = context;
    sl_bytes frames = {reading->batch, 0};
    struct sl__tree_event event;
    sl_status rc = SL_OK;
    int failure =
        sl__packer_fill(&frames.size, &reading->packer, reading->batch, sizeof reading->batch);

    if (failure)
        return sl__fail_errno(err, sl__file_status(failure), failure, "read %s%s%s",
                              reading->step->source, *reading->packer.path ? "/" : "",
                              reading->packer.path);
    while (rc == SL_OK && sl__tree_parse(&event, &reading->parser, &frames) == SL__PARSED_ONE) {
        /* A source that holds TMPDIR would otherwise be copied into itself without end. */
        if (event.type == SL__TREE_ENTRY)
            reading->skipping = strstr(event.entry.path, SCRATCH_PREFIX) != NULL;
        if (!reading->skipping || event.type == SL__TREE_END)
            rc = reading->take(reading->context, &event, err);
    }
    return rc;
}

sl_status sl__recipe_read_source(const struct sl__recipe_step *step,
                                 sl_status (*take)(void *, const struct sl__tree_event *,
                                                   sl_error *),
                                 void *context, sl_error *err)
{
    struct reading *reading = calloc(1, sizeof *reading);
    sl_status rc = SL_OK;

    if (!reading)
        return sl__no_memory(err);
    reading->step = step;
    reading->take = take;
    reading->context = context;
    sl__packer_init(&reading->packer, step->source, SL__DEPTH_ALL);
    while (rc == SL_OK && !reading->packer.ended)
        rc = sl__offload_step(read_batch, reading, err);
    sl__packer_close(&reading->packer);
    free(reading);
    return sl__locate(err, rc, step->place);
}
