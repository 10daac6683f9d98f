#include "providers/plugin/store.h"

#include "formats/host_file.h"
#include "formats/yaml_reader.h"
#include "providers/json_reply.h"
#include "providers/plugin/files.h"
#include "providers/preferences.h"
#include "runtime/error.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

struct scan {
    const char *store;
    struct sl__arena *arena;
    const char **names;
};

const char *sl__store_path(struct sl__arena *arena)
{
    static const struct sl__home homes[] = {
        {"SANDLOOP_STATE", "/providers"},
        {"XDG_STATE_HOME", "/sandloop/providers"},
        {"HOME", "/.local/state/sandloop/providers"},
        {NULL},
    };

    return sl__home_path(homes, arena);
}

static int is_plugin(const struct dirent *entry)
{
    return sl__is_plugin_name(entry->d_name);
}

/* A store that this user cannot see has nothing for them. */
static sl_status scan_store(void *context, sl_error *err)
{
    struct scan *scan = context;
    struct dirent **entries = NULL;
    int count = scan->store ? scandir(scan->store, &entries, is_plugin, alphasort) : 0;

    if (count < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        return sl__fail_errno(err, SL_ESYSTEM, errno, "read %s", scan->store);
    scan->names = sl__arena_alloc(scan->arena, (size_t)SL_MAX(count, 0) + 1, sizeof *scan->names);
    for (int i = 0; i < count; i++) {
        if (scan->names)
            scan->names[i] = sl__arena_string(scan->arena, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return scan->arena->failed ? sl__no_memory(err) : SL_OK;
}

sl_status sl__store_names(const char *const **out, struct sl__arena *arena, sl_error *err)
{
    struct scan scan = {sl__store_path(arena), arena};
    sl_status rc = sl__offload_step(scan_store, &scan, err);

    *out = scan.names;
    return rc;
}

static sl_status read_record(struct sl__installed *plugin, struct sl__arena *arena, sl_error *err)
{
    const char *path = sl__arena_printf(arena, "%s/" SL__PLUGIN_RECORD, plugin->home);
    const char *copy = sl__arena_printf(arena, "%s/" SL__PLUGIN_FILES, plugin->home);
    struct sl__value *record;

    if (arena->failed)
        return sl__no_memory(err);

    sl_status rc = sl__yaml_load(&record, arena, path, SL_EPROVIDER_CONFIG, err);
    if (rc != SL_OK)
        return rc;

    long format = strtol(sl__member(record, "format"), NULL, 10);
    bool linked = sl__same(sl__member(record, "linked"), "true");
    if (format > SL__PLUGIN_RECORD_FORMAT)
        return sl_fail(err, SL_EPROVIDER_VERSION, "%s has format %ld, and this sandloop reads %d",
                       path, format, SL__PLUGIN_RECORD_FORMAT);
    plugin->source = sl__member(record, "source");
    plugin->sha256 = linked ? NULL : sl__member(record, "sha256");
    plugin->folder = linked ? plugin->source : copy;
    if (format < 1 || *plugin->source != '/')
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s is damaged", path);
    return SL_OK;
}

sl_status sl__store_record(struct sl__installed *out, const char *name, struct sl__arena *arena,
                           sl_error *err)
{
    const char *const *names;
    sl_status rc = sl__store_names(&names, arena, err);

    *out = (struct sl__installed){0};
    if (rc != SL_OK)
        return rc;
    while (*names && strcasecmp(*names, name) != 0)
        names++;
    if (!*names)
        return sl_fail(err, SL_EPROVIDER_NOT_FOUND, "there is no provider \"%s\"", name);

    const char *store = sl__store_path(arena);
    out->name = *names;
    out->home = store ? sl__arena_printf(arena, "%s/%s", store, *names) : NULL;
    rc = out->home ? read_record(out, arena, err) : sl__no_memory(err);
    if (rc == SL_EPROVIDER_CONFIG)
        sl__error_suggest(err, "Run `sandloop provider remove %s`, and install it again.", *names);
    return rc;
}

sl_status sl__store_verify(const struct sl__installed *plugin, sl_error *err)
{
    struct sl__sha256 found;
    sl_error why;

    if (!plugin->sha256)
        return SL_OK;

    sl_status rc = sl__plugin_files(&found, plugin->folder, NULL, &why);
    if (rc == SL_EPLUGIN_INSTALL)
        return sl_fail(err, SL_EPLUGIN_DIGEST, "plugin %s has changed since it was installed: %s",
                       plugin->name, why.message);
    if (rc == SL_OK && !sl__same(found.text, plugin->sha256))
        return sl_fail(err, SL_EPLUGIN_DIGEST,
                       "plugin %s was installed with the digest %s, and %s now has %s",
                       plugin->name, plugin->sha256, plugin->folder, found.text);
    return rc == SL_OK ? SL_OK : sl__error_copy(err, &why);
}

sl_status sl__store_load(struct sl__installed *out, const char *name, struct sl__arena *arena,
                         sl_error *err)
{
    sl_status rc = sl__store_record(out, name, arena, err);

    if (rc == SL_OK)
        rc = sl__store_verify(out, err);
    if (rc == SL_OK)
        rc = sl__plugin_manifest_load(&out->manifest, out->folder, arena, err);
    if (rc == SL_OK && !sl__same(out->manifest.driver.name, out->name))
        return sl_fail(err, SL_EPLUGIN_MANIFEST, "plugin %s now has the `name` %s in %s", out->name,
                       out->manifest.driver.name, out->folder);
    return rc;
}
