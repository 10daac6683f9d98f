#include "sweep/overrides.h"

#include "formats/yaml_reader.h"
#include "runtime/error.h"

/* The keys of these maps are the user's own, and dots are part of them. */
static bool has_free_keys(const struct sl__value *map)
{
    static const char *const names[] = {"copy", "unpack", "files", "env", "metadata", "options"};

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

/* `key` is cut up at its dots. */
static sl_status set_key(struct sl__value *job, struct sl__arena *arena, char *key,
                         struct sl__value *value, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t depth = 1; rc == SL_OK && !has_free_keys(job) && strchr(key, '.'); depth++) {
        if (depth == SL_MOST_NESTING)
            return sl__fail_at(err, SL_ELIMIT, value->place, NULL, "the key has too many dots");
        rc = enter(&job, arena, strsep(&key, "."), value->place, err);
    }
    if (rc == SL_OK)
        sl__value_replace(job, sl__text(key),
                          value->kind == SL_VALUE_NULL && has_free_keys(job) ? NULL : value);
    return rc;
}

/* With a NULL source, `place` becomes the flag. */
static sl_status apply_setting(struct sl__value *job, struct sl__arena *arena, const char *setting,
                               struct sl__place place, sl_error *err)
{
    size_t key_size = strcspn(setting, "=");
    char *key = sl__arena_bytes(arena, (sl_bytes){setting, key_size});
    struct sl__value *value = NULL;

    if (!place.source)
        place.source = sl__arena_printf(arena, "--set %.*s", (int)key_size, setting);
    if (!key || !place.source)
        return sl__no_memory(err);
    if (key_size == 0 || setting[key_size] != '=')
        return sl__fail_at(err, SL_EJOB, place, "Write it like --set sandbox.memory=1G.",
                           "a setting must be KEY=VALUE");

    sl_status rc = read_value(&value, arena, setting + key_size + 1, place, err);
    return rc == SL_OK && value ? set_key(job, arena, key, value, err) : rc;
}

sl_status sl__override(struct sl__value *job, struct sl__arena *arena, const char *setting,
                       sl_error *err)
{
    return apply_setting(job, arena, setting, (struct sl__place){0}, err);
}

/* An override changes nothing but maps, so the copy shares the insides of all else. */
static struct sl__value *copy_maps(const struct sl__value *value, struct sl__arena *arena)
{
    struct sl__value *copy = sl__arena_alloc(arena, 1, sizeof *copy);

    if (!copy)
        return NULL;
    *copy = *value;
    copy->next = NULL;

    struct sl__value **tail = &copy->first;
    SL_VALUE_EACH (member, value->kind == SL_VALUE_MAP ? value : NULL) {
        *tail = copy_maps(member, arena);
        if (!*tail)
            return NULL;
        tail = &(*tail)->next;
    }
    return copy;
}

static sl_status apply_member(struct sl__value *job, struct sl__arena *arena,
                              const struct sl__value *member, sl_error *err)
{
    char *key = sl__arena_bytes(arena, member->key);
    struct sl__value *value = copy_maps(member, arena);

    return key && value ? set_key(job, arena, key, value, err) : sl__no_memory(err);
}

sl_status sl__override_copy(struct sl__value **out, const struct sl__value *job,
                            struct sl__arena *arena, const struct sl__value *overrides,
                            sl_error *err)
{
    sl_status rc = SL_OK;

    *out = copy_maps(job, arena);
    if (!*out)
        return sl__no_memory(err);
    if (sl__value_has_text(overrides))
        return apply_setting(*out, arena, overrides->text.data, overrides->place, err);
    for (const struct sl__value *item = overrides->first; item && rc == SL_OK; item = item->next) {
        rc = overrides->kind == SL_VALUE_MAP
                 ? apply_member(*out, arena, item, err)
                 : apply_setting(*out, arena, item->text.data, item->place, err);
    }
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
