#include "sweep/overrides.h"

#include "formats/yaml_reader.h"
#include "runtime/error.h"

/* The keys of these maps are the user's own, and dots are part of them. */
static bool has_free_keys(const struct sl__value *map)
{
    static const char *const names[] = {"copy", "files", "env", "metadata", "options"};

    for (size_t i = 0; i < SL_COUNT(names); i++) {
        if (sl__same(map->key.data, names[i]))
            return true;
    }
    return false;
}

static struct sl__value *make_value(struct sl__arena *arena, enum sl__value_kind kind,
                                    const char *text, struct sl__place place)
{
    struct sl__value *value = sl__arena_alloc(arena, 1, sizeof *value);
    const char *copy = sl__arena_string(arena, text);

    if (!value || !copy)
        return NULL;
    *value = (struct sl__value){kind, .place = place, .text = sl__text(copy)};
    return value;
}

/* Only what opens like a list, a map or a quoted string is YAML, so "a: b # c" stays whole. */
static sl_status read_value(struct sl__value **out, struct sl__arena *arena, const char *text,
                            struct sl__place place, sl_error *err)
{
    if (*text && strchr("[{\"'", *text) && strncmp(text, "{{", 2) != 0)
        return sl__yaml_parse(out, arena, sl__text(text), (struct sl__yaml_source){place, SL_EJOB},
                              err);
    *out = make_value(arena, *text ? sl__yaml_bare_kind(text) : SL_VALUE_STRING, text, place);
    return *out ? SL_OK : sl__no_memory(err);
}

/* The map under `key`, which is made if there is none. */
static sl_status enter(struct sl__value **map, struct sl__arena *arena, const char *key,
                       struct sl__place place, sl_error *err)
{
    struct sl__value *inner = sl__value_get(*map, key);

    if (inner && inner->kind != SL_VALUE_MAP)
        return sl__fail_at(err, SL_EJOB, place, "Set it whole, as KEY={name: value}.",
                           "%s is %s, so it has no keys", key, sl__value_kind_name(inner));
    if (!inner) {
        inner = make_value(arena, SL_VALUE_MAP, "", place);
        if (!inner)
            return sl__no_memory(err);
        sl__value_replace(*map, sl__text(key), inner);
    }
    *map = inner;
    return SL_OK;
}

sl_status sl__override(struct sl__value *job, struct sl__arena *arena, const char *setting,
                       sl_error *err)
{
    size_t key_size = strcspn(setting, "=");
    char *key = sl__arena_bytes(arena, (sl_bytes){setting, key_size});
    struct sl__place place = {sl__arena_printf(arena, "--set %.*s", (int)key_size, setting), 0};
    struct sl__value *value = NULL;

    if (!key || !place.source)
        return sl__no_memory(err);
    if (key_size == 0 || setting[key_size] != '=')
        return sl__fail_at(err, SL_EJOB, place, "Write it like --set sandbox.memory=1G.",
                           "a setting must be KEY=VALUE");

    sl_status rc = read_value(&value, arena, setting + key_size + 1, place, err);
    for (size_t depth = 1; rc == SL_OK && !has_free_keys(job) && strchr(key, '.'); depth++) {
        if (depth == SL_MOST_NESTING)
            return sl__fail_at(err, SL_ELIMIT, place, NULL, "the key has too many dots");
        rc = enter(&job, arena, strsep(&key, "."), place, err);
    }
    if (rc == SL_OK)
        sl__value_replace(job, sl__text(key),
                          value->kind == SL_VALUE_NULL && has_free_keys(job) ? NULL : value);
    return rc;
}

sl_status sl__override_text(struct sl__value *job, struct sl__arena *arena, const char *key,
                            const char *text, const char *source, sl_error *err)
{
    struct sl__value *value = make_value(arena, SL_VALUE_STRING, text, (struct sl__place){source});

    if (!value)
        return sl__no_memory(err);
    sl__value_replace(job, sl__text(key), value);
    return SL_OK;
}
