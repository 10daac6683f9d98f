#include "providers/builtin.h"

#include "runtime/error.h"

#include <strings.h>

/* The first is the default. */
static const struct sl__driver *const drivers[] = {
    &sl__local_driver, &sl__host_driver,   &sl__docker_driver,  &sl__podman_driver,
    &sl__e2b_driver,   &sl__vercel_driver, &sl__daytona_driver, &sl__kubernetes_driver};

const sl_provider_info *sl_provider_at(size_t index)
{
    return index < SL_COUNT(drivers) ? &drivers[index]->info : NULL;
}

sl_status sl__driver_find(const struct sl__driver **out, const char *name, sl_error *err)
{
    for (size_t i = 0; i < SL_COUNT(drivers); i++) {
        *out = drivers[i];
        if (!name || strcasecmp(name, drivers[i]->info.name) == 0)
            return SL_OK;
    }
    *out = NULL;
    return sl_fail(err, SL_EPROVIDER_NOT_FOUND, "there is no provider \"%s\"", name);
}

sl_status sl_provider_open(sl_provider **out, const char *name, const sl_provider_opts *opts,
                           sl_deadline deadline, sl_error *err)
{
    const struct sl__driver *driver;
    sl_status rc = sl__driver_find(&driver, name, err);

    *out = NULL;
    return driver ? sl__provider_open(out, driver, opts, deadline, err) : rc;
}
