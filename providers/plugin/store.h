/* The plugins that a user has installed: a folder each, with a record and a copy of its files.
 * Calls wait, and what they give lives in `arena`. */
#ifndef SL_PROVIDERS_PLUGIN_STORE_H
#define SL_PROVIDERS_PLUGIN_STORE_H

#include "providers/plugin/manifest.h"

#define SL__PLUGIN_RECORD "installed.json"
#define SL__PLUGIN_RECORD_FORMAT 1
#define SL__PLUGIN_FILES "files"

struct sl__installed {
    const char *name;
    const char *home;   /* its folder in the store */
    const char *source; /* where it was installed from */
    const char *sha256; /* NULL if it is linked, and runs from its source */
    const char *folder; /* where it runs from */
    struct sl__plugin_manifest manifest;
};

/* It may not exist yet. NULL if the user has no state folder, or if the arena has failed. */
const char *sl__store_path(struct sl__arena *arena);

/* In order. */
sl_status sl__store_names(const char *const **out, struct sl__arena *arena, sl_error *err);

/* All but the manifest, by name in any letter case. Without one it is SL_EPROVIDER_NOT_FOUND. */
sl_status sl__store_record(struct sl__installed *out, const char *name, struct sl__arena *arena,
                           sl_error *err);

/* The same, with its digest checked and its manifest read. */
sl_status sl__store_load(struct sl__installed *out, const char *name, struct sl__arena *arena,
                         sl_error *err);

/* SL_EPLUGIN_DIGEST if its files are not those of its record. */
sl_status sl__store_verify(const struct sl__installed *plugin, sl_error *err);

#endif
