#include "cli/picks.h"

#include "providers/builtin.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

static sl_bytes trimmed(sl_bytes item)
{
    while (item.size > 0 && item.data[0] == ' ')
        item = sl__bytes_after(item, 1);
    while (item.size > 0 && item.data[item.size - 1] == ' ')
        item.size--;
    return item;
}

sl_status sl__pick_items(const char *const **out, struct sl__cli *cli, const struct sl__flag *flag,
                         sl_error *err)
{
    const char **values = sl__args_values(&cli->args, flag, 0, &cli->arena);
    size_t most = 0;

    for (const char **value = values; value && *value; value++)
        most += strlen(*value);

    const char **items = sl__arena_alloc(&cli->arena, most + 1, sizeof *items);
    *out = items;
    if (!values || !items)
        return sl__no_memory(err);
    for (; *values; values++) {
        const char *rest = *values;

        do {
            size_t length = strcspn(rest, ",");
            sl_bytes item = trimmed((sl_bytes){rest, length});

            if (item.size == 0)
                return sl_fail(err, SL_EINVAL, "%s: `%s` has an empty item", flag->name, *values);
            *items++ = sl__arena_bytes(&cli->arena, item);
            rest += length;
        } while (*rest++ == ',');
    }
    return cli->arena.failed ? sl__no_memory(err) : SL_OK;
}

sl_status sl__pick_drivers(const struct sl__driver *const **out, struct sl__cli *cli,
                           const struct sl__flag *flag, sl_error *err)
{
    const char *const *names;
    size_t built_in = 0;
    sl_status rc = sl__pick_items(&names, cli, flag, err);

    if (rc != SL_OK)
        return rc;
    while (sl_provider_at(built_in))
        built_in++;

    size_t named = sl__strings_count(names);
    const struct sl__driver **drivers =
        sl__arena_alloc(&cli->arena, built_in + 1, sizeof(const struct sl__driver *));
    if (!drivers)
        return sl__no_memory(err);
    for (size_t i = 0; rc == SL_OK && i < (named ? named : built_in); i++) {
        const struct sl__driver *driver;
        size_t place = 0;

        rc = sl__driver_find(&driver, named ? names[i] : sl_provider_at(i)->name, err);
        while (drivers[place] && drivers[place] != driver)
            place++;
        drivers[place] = driver;
    }
    *out = drivers;
    return rc;
}
