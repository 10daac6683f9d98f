#include "providers/plugin/manifest.h"

#include "formats/yaml_reader.h"
#include "providers/plugin/adapter.h"
#include "providers/plugin/messages.h"
#include "runtime/error.h"

#include <stdlib.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum {
    LONGEST_NAME = 40,
    MOST_JOBS = 100000,
    MOST_SETTINGS = 64,
};

/* Failure is sticky, and the first is the one that is told. */
struct reading {
    struct sl__arena *arena;
    sl_status status;
    sl_error *err;
};

static void refuse(struct reading *reading, const struct sl__value *where, const char *what,
                   const char *complaint)
{
    if (reading->status == SL_OK)
        reading->status = reading->arena->failed
                              ? sl__no_memory(reading->err)
                              : sl__fail_at(reading->err, SL_EPLUGIN_MANIFEST, where->place, NULL,
                                            "`%.80s` %s", what, complaint);
}

bool sl__is_plugin_name(const char *name)
{
    size_t length = strspn(name, LETTERS "0123456789-_");

    return length > 0 && length <= LONGEST_NAME && !name[length] && strchr(LETTERS, name[0]);
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && !sl__same(word, *words))
        words++;
    return *words != NULL;
}

static void check_keys(struct reading *reading, const struct sl__value *map, const char *what,
                       const char *const *known)
{
    if (map->kind != SL_VALUE_MAP)
        refuse(reading, map, what, "must be a map of fields");
    SL_VALUE_EACH (member, map->kind == SL_VALUE_MAP ? map : NULL) {
        if (!is_among(member->key.data, known))
            refuse(reading, member, member->key.data, "is not a known field");
    }
}

static const char *read_text(struct reading *reading, const struct sl__value *map, const char *key)
{
    const struct sl__value *value = sl__value_get(map, key);

    if (value && (!sl__value_has_text(value) || strlen(value->text.data) != value->text.size))
        refuse(reading, value, key, "must be text");
    return value && sl__value_has_text(value) ? value->text.data : NULL;
}

static const char *const *read_list(struct reading *reading, const struct sl__value *map,
                                    const char *key)
{
    static const char *const none[] = {NULL};
    const struct sl__value *value = sl__value_get(map, key);
    const char *const *list = sl__strings_of(value, SL_VALUE_LIST, reading->arena);

    if (!list)
        refuse(reading, value ? value : map, key, "must be a list of words, such as [a, b]");
    return list ? list : none;
}

static uint64_t read_capabilities(struct reading *reading, const struct sl__value *tree)
{
    uint64_t all = 0;

    for (const char *const *name = read_list(reading, tree, "capabilities"); *name; name++) {
        uint64_t bit = 1;

        while (bit && !sl__same(*name, sl_capability_name(bit)))
            bit <<= 1;
        if (!(bit & SL__DRIVER_CAPABILITIES))
            refuse(reading, sl__value_get(tree, "capabilities"), *name,
                   "is not a capability that a plugin can have");
        all |= bit;
    }
    return all;
}

static sl_driver_setting read_setting(struct reading *reading, const struct sl__value *field,
                                      bool secret)
{
    static const char *const taken[] = {"create_timeout", "file_timeout", "call_timeout",
                                        "retry_delay", NULL};
    const char *key = field->key.data;

    if (!sl__is_plugin_name(key) || is_among(key, taken))
        refuse(reading, field, key, "cannot name a setting");
    check_keys(reading, field, key,
               (const char *[]){"variables", "required", secret ? NULL : "default", NULL});

    const char *required = read_text(reading, field, "required");
    if (required && sl__value_get(field, "required")->kind != SL_VALUE_BOOL)
        refuse(reading, field, "required", "must be true or false");

    bool is_required = required ? strchr("tT", *required) != NULL : secret;
    sl_driver_setting setting = {
        key, read_list(reading, field, "variables"), read_text(reading, field, "default"),
        (secret ? SL_SETTING_SECRET : 0) | (is_required ? SL_SETTING_REQUIRED : 0)};
    if (!setting.variables[0])
        refuse(reading, field, key, "needs `variables`");
    return setting;
}

static const sl_driver_setting *read_settings(struct reading *reading, const struct sl__value *tree)
{
    const struct sl__value *maps[] = {sl__value_get(tree, "settings"),
                                      sl__value_get(tree, "credentials")};
    size_t count = sl__value_count(maps[0]) + sl__value_count(maps[1]);

    if (count > MOST_SETTINGS)
        refuse(reading, tree, "settings", "and `credentials` may have 64 fields together");

    sl_driver_setting *settings = sl__arena_alloc(reading->arena, count + 1, sizeof *settings);
    for (size_t i = 0, at = 0; settings && i < SL_COUNT(maps); i++) {
        if (maps[i] && maps[i]->kind != SL_VALUE_MAP)
            refuse(reading, maps[i], maps[i]->key.data, "must be a map of fields");
        SL_VALUE_EACH (field, reading->status == SL_OK ? maps[i] : NULL) {
            if (i == 1 && sl__value_find(maps[0], field->key))
                refuse(reading, field, field->key.data, "is both a setting and a credential");
            settings[at++] = read_setting(reading, field, i == 1);
        }
    }
    return settings;
}

/* 0 if it is missing. */
static size_t read_count(struct reading *reading, const struct sl__value *tree, const char *key)
{
    const char *text = read_text(reading, tree, key);
    char *end = NULL;
    unsigned long count = text ? strtoul(text, &end, 10) : 0;

    if (text && (*end || count == 0 || count > MOST_JOBS))
        refuse(reading, sl__value_get(tree, key), key, "must be a whole number from 1 to 100000");
    return count;
}

sl_status sl__plugin_manifest_read(struct sl__plugin_manifest *out, const struct sl__value *tree,
                                   struct sl__arena *arena, sl_error *err)
{
    static const char *const known[] = {"protocol",    "name",         "version", "summary",
                                        "command",     "capabilities", "jobs",    "settings",
                                        "credentials", "options",      NULL};
    struct reading reading = {arena, SL_OK, err};
    sl_driver *driver = &out->driver;
    size_t protocol = read_count(&reading, tree, "protocol");

    /* First, since a later protocol may have other fields. */
    if (reading.status == SL_OK && protocol > SL__PLUGIN_PROTOCOL)
        return sl__fail_at(err, SL_EPROVIDER_VERSION, tree->place, NULL,
                           "the plugin speaks protocol %zu, and this sandloop speaks %d", protocol,
                           SL__PLUGIN_PROTOCOL);
    check_keys(&reading, tree, SL__PLUGIN_MANIFEST, known);
    if (protocol == 0)
        refuse(&reading, tree, "protocol", "is missing");

    *out = (struct sl__plugin_manifest){{SL_DRIVER_HEAD}};
    driver->name = read_text(&reading, tree, "name");
    if (!driver->name || !sl__is_plugin_name(driver->name))
        refuse(&reading, tree, "name",
               "must be up to 40 lower-case letters, digits, - and _, and start with a letter");
    out->command = read_list(&reading, tree, "command");
    if (!out->command[0] || strchr("-", out->command[0][0]))
        refuse(&reading, tree, "command", "must name a program");
    out->version = read_text(&reading, tree, "version");
    driver->summary = read_text(&reading, tree, "summary");
    driver->capabilities = read_capabilities(&reading, tree);
    driver->default_jobs = read_count(&reading, tree, "jobs");
    driver->settings = read_settings(&reading, tree);
    driver->options = read_list(&reading, tree, "options");
    return arena->failed ? sl__no_memory(err) : reading.status;
}

sl_status sl__plugin_manifest_load(struct sl__plugin_manifest *out, const char *folder,
                                   struct sl__arena *arena, sl_error *err)
{
    const char *path = sl__arena_printf(arena, "%s/" SL__PLUGIN_MANIFEST, folder);
    struct sl__value *tree;

    if (!path)
        return sl__no_memory(err);

    sl_status rc = sl__yaml_load(&tree, arena, path, SL_EPLUGIN_MANIFEST, err);
    return rc == SL_OK ? sl__plugin_manifest_read(out, tree, arena, err) : rc;
}
