#include "providers/builtin.h"

#include "providers/plugin/plugin.h"
#include "providers/preferences.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sandbox/arguments.h"

#include <strings.h>

static const struct sl__driver *const drivers[] = {
    &sl__local_driver, &sl__host_driver,   &sl__docker_driver,  &sl__podman_driver,
    &sl__e2b_driver,   &sl__vercel_driver, &sl__daytona_driver, &sl__kubernetes_driver};

const sl_provider_info *sl_provider_at(size_t index)
{
    return index < SL_COUNT(drivers) ? &drivers[index]->info : NULL;
}

const struct sl__driver *sl__builtin_driver(const char *name)
{
    for (size_t i = 0; i < SL_COUNT(drivers); i++) {
        if (strcasecmp(name, drivers[i]->info.name) == 0)
            return drivers[i];
    }
    return NULL;
}

sl_status sl__driver_describe(const struct sl__driver **out, const char *name,
                              struct sl__arena *arena, sl_error *err)
{
    struct sl__installed plugin;

    *out = sl__builtin_driver(name);
    if (*out)
        return SL_OK;

    struct sl__driver *outline = sl__arena_alloc(arena, 1, sizeof *outline);
    if (!outline)
        return sl__no_memory(err);

    sl_status rc = sl__store_load(&plugin, name, arena, err);
    if (rc != SL_OK)
        return rc;
    *outline = sl__plugin_outline(&plugin.manifest, arena);
    *out = outline;
    return arena->failed ? sl__no_memory(err) : SL_OK;
}

static sl_status open_named(sl_provider **out, const char *name, const sl_provider_opts *opts,
                            sl_deadline deadline, sl_error *err)
{
    const struct sl__driver *driver = sl__builtin_driver(name);

    return driver ? sl__provider_open(out, driver, opts, deadline, err)
                  : sl__plugin_open(out, name, opts, deadline, err);
}

sl_status sl_provider_open(sl_provider **out, const char *name, const sl_provider_opts *opts,
                           sl_deadline deadline, sl_error *err)
{
    struct sl__arena arena = {0};
    struct sl__setting choice = {.value = name};

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_status rc = sl__require_task(err);
    if (rc == SL_OK && !name)
        rc = sl__default_provider(&choice, &arena, err);
    if (rc == SL_OK)
        rc = open_named(out, choice.value, opts, deadline, err);
    sl__arena_free(&arena);
    return rc;
}
