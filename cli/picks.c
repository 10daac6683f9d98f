#include "cli/picks.h"

#include "feedback/sink.h"
#include "providers/builtin.h"
#include "providers/plugin/store.h"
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

static void add_once(const struct sl__driver **drivers, const struct sl__driver *driver)
{
    while (*drivers && !sl__same((*drivers)->info.name, driver->info.name))
        drivers++;
    *drivers = driver;
}

/* A plugin that nobody asked for by name does not fail the command. */
static sl_status add_by_name(const struct sl__driver **drivers, struct sl__cli *cli,
                             const char *name, bool asked_for, sl_error *err)
{
    struct sl__origin origin = {.sink = sl__profile_sink(cli->console.profile)};
    const struct sl__driver *driver;
    sl_error failure;
    sl_status rc = sl__driver_describe(&driver, name, &cli->arena, &failure);

    if (rc == SL_OK)
        add_once(drivers, driver);
    else if (asked_for || rc == SL_ENOMEM || rc == SL_ECANCELED)
        return sl__error_copy(err, &failure);
    else
        sl__warn(&origin, name, "skipped: %s", failure.message);
    return SL_OK;
}

sl_status sl__pick_drivers(const struct sl__driver *const **out, struct sl__cli *cli,
                           const struct sl__flag *flag, sl_error *err)
{
    const char *const *names;
    size_t built_in = 0;
    sl_status rc = sl__pick_items(&names, cli, flag, err);
    bool named = rc == SL_OK && names[0];

    if (rc == SL_OK && !named)
        rc = sl__store_names(&names, &cli->arena, err);
    if (rc != SL_OK)
        return rc;
    while (!named && sl_provider_at(built_in))
        built_in++;

    const struct sl__driver **drivers = sl__arena_alloc(
        &cli->arena, built_in + sl__strings_count(names) + 1, sizeof(const struct sl__driver *));
    if (!drivers)
        return sl__no_memory(err);
    for (size_t i = 0; i < built_in; i++)
        drivers[i] = sl__builtin_driver(sl_provider_at(i)->name);
    for (; rc == SL_OK && *names; names++)
        rc = add_by_name(drivers, cli, *names, named, err);
    *out = drivers;
    return rc;
}
