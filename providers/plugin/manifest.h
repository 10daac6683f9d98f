/* What a plugin says of itself. */
#ifndef SL_PROVIDERS_PLUGIN_MANIFEST_H
#define SL_PROVIDERS_PLUGIN_MANIFEST_H

#include "formats/value.h"
#include "runtime/arena.h"

#include <sandloop/driver.h>

#define SL__PLUGIN_MANIFEST "sandloop-provider.yaml"

struct sl__plugin_manifest {
    sl_driver driver; /* without functions */
    const char *version;
    const char *const *command;
};

/* Lower-case letters, digits, "-" and "_", so that it can name a folder. */
bool sl__is_plugin_name(const char *name);

/* *out borrows from `tree` and lives in `arena`. What is wrong is SL_EPLUGIN_MANIFEST, or
 * SL_EPROVIDER_VERSION for another protocol. Does no I/O. */
sl_status sl__plugin_manifest_read(struct sl__plugin_manifest *out, const struct sl__value *tree,
                                   struct sl__arena *arena, sl_error *err);

/* The same for the manifest in `folder`. Waits. */
sl_status sl__plugin_manifest_load(struct sl__plugin_manifest *out, const char *folder,
                                   struct sl__arena *arena, sl_error *err);

#endif
