#include "sandbox/settings.h"

#include "formats/units.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <stdlib.h>

static const struct sl__setting common[] = {
    {"create_timeout", "SANDLOOP_CREATE_TIMEOUT", "120s"},
    {"file_timeout", "SANDLOOP_FILE_TIMEOUT", "10m"},
    {"call_timeout", "SANDLOOP_CALL_TIMEOUT", "60s"},
    {"retry_delay", "SANDLOOP_RETRY_DELAY", "1s"},
};

static struct sl__setting *find(const struct sl__settings *settings, const char *key)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (sl__same(settings->items[i].key, key))
            return &settings->items[i];
    }
    return NULL;
}

const char *sl__settings_get(const struct sl__settings *settings, const char *key)
{
    const struct sl__setting *setting = find(settings, key);

    return setting ? setting->value : NULL;
}

sl_status sl__settings_duration(uint64_t *ms, const struct sl__settings *settings, const char *key,
                                sl_error *err)
{
    const char *text = sl__settings_get(settings, key);

    if (sl__duration_parse(ms, text, NULL) != SL_OK || *ms == 0 || *ms > UINT32_MAX)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s: \"%s\" is not a duration such as 30s", key,
                       text);
    return SL_OK;
}

void sl__settings_set(struct sl__settings *settings, const char *key, const char *value,
                      const char *source)
{
    struct sl__setting *setting = find(settings, key);

    if (setting) {
        setting->value = sl__arena_string(&settings->arena, value);
        setting->source = sl__arena_string(&settings->arena, source);
    }
}

static void add(struct sl__settings *settings, const struct sl__setting *row,
                const char *const *given)
{
    const char *option = sl__pairs_get(given, row->key);
    const char *variable = row->variable ? getenv(row->variable) : NULL;

    settings->items[settings->count] = *row;
    settings->items[settings->count++].source = "default";
    if (option)
        sl__settings_set(settings, row->key, option, "option");
    else if (variable && *variable)
        sl__settings_set(settings, row->key, variable, row->variable);
}

sl_status sl__settings_read(struct sl__settings *out, const struct sl__setting *table,
                            const char *const *given, sl_error *err)
{
    size_t own = 0;

    *out = (struct sl__settings){0};
    if (sl__pairs_malformed(given)) /* it may be a secret */
        return sl_fail(err, SL_EPROVIDER_CONFIG, "each setting must be KEY=VALUE");
    while (table && table[own].key)
        own++;
    size_t count = own + SL_COUNT(common);
    const char **keys = sl__arena_alloc(&out->arena, count + 1, sizeof *keys);
    out->items = sl__arena_alloc(&out->arena, count, sizeof *out->items);
    for (size_t i = 0; i < count && keys && out->items; i++) {
        add(out, i < own ? &table[i] : &common[i - own], given);
        keys[i] = out->items[i].key;
    }
    if (out->arena.failed)
        return sl__no_memory(err);

    const char *unknown = sl__pairs_unknown(given, keys);
    if (unknown) /* its value may be a secret */
        return sl_fail(err, SL_EPROVIDER_CONFIG, "the provider has no setting \"%.*s\"",
                       (int)strcspn(unknown, "="), unknown);
    return SL_OK;
}

void sl__settings_free(struct sl__settings *settings)
{
    sl__arena_free(&settings->arena);
    *settings = (struct sl__settings){0};
}
