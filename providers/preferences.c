#include "providers/preferences.h"

#include "formats/yaml_reader.h"
#include "providers/json_reply.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sandbox/handles.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define VARIABLE "SANDLOOP_PROVIDER"
#define CONFIG_FORMAT "1"

struct lookup {
    const char *path;
    bool absent;
};

const char *sl__home_path(const struct sl__home *homes, struct sl__arena *arena)
{
    for (; homes->variable; homes++) {
        const char *start = getenv(homes->variable);

        if (start && *start)
            return sl__absolute_path(arena, sl__arena_printf(arena, "%s%s", start, homes->suffix));
    }
    return NULL;
}

/* A home that this user cannot enter, as under sudo, has no file of theirs. */
static void look_up(void *context)
{
    struct lookup *lookup = context;

    lookup->absent =
        access(lookup->path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES);
}

static sl_status read_config(struct sl__setting *out, const struct sl__value *config, sl_error *err)
{
    const char *advice = "Write it like `provider: docker`.";

    if (sl__value_get(config, "format") && !sl__same(sl__member(config, "format"), CONFIG_FORMAT))
        return sl__fail_at(err, SL_EPROVIDER_VERSION, config->place, NULL,
                           "this sandloop reads only format " CONFIG_FORMAT);
    if (config->kind != SL_VALUE_MAP && config->kind != SL_VALUE_NULL)
        return sl__fail_at(err, SL_EPROVIDER_CONFIG, config->place, advice,
                           "the file must be a map of keys");
    SL_VALUE_EACH (member, config) {
        if (sl__same(member->key.data, "format"))
            continue;
        if (!sl__same(member->key.data, "provider"))
            return sl__fail_at(err, SL_EPROVIDER_CONFIG, member->place, advice,
                               "unknown key \"%.80s\"", member->key.data);
        if (member->kind != SL_VALUE_STRING || !*member->text.data)
            return sl__fail_at(err, SL_EPROVIDER_CONFIG, member->place, advice,
                               "provider must be a name");
        out->value = member->text.data;
        out->source = member->place.source;
    }
    return SL_OK;
}

static sl_status load_config(struct sl__setting *out, struct sl__arena *arena, sl_error *err)
{
    static const struct sl__home homes[] = {
        {"SANDLOOP_CONFIG", ""},
        {"XDG_CONFIG_HOME", "/sandloop/config.yaml"},
        {"HOME", "/.config/sandloop/config.yaml"},
        {NULL},
    };
    const char *named = getenv(homes[0].variable);
    struct lookup lookup = {sl__home_path(homes, arena)};
    struct sl__value *config;

    if (!lookup.path)
        return arena->failed ? sl__no_memory(err) : SL_OK;
    if (!named || !*named)
        sl__offload(look_up, &lookup);
    if (lookup.absent || sl__same(named, "/dev/null"))
        return SL_OK;

    sl_status rc = sl__yaml_load(&config, arena, lookup.path, SL_EPROVIDER_CONFIG, err);
    return rc == SL_OK ? read_config(out, config, err) : rc;
}

sl_status sl__default_provider(struct sl__setting *out, struct sl__arena *arena, sl_error *err)
{
    const char *chosen = getenv(VARIABLE);
    sl_status rc = SL_OK;

    *out = (struct sl__setting){"provider", VARIABLE, SL__USUAL_PROVIDER, .source = "default"};
    if (chosen && *chosen)
        *out = (struct sl__setting){"provider", VARIABLE, chosen, .source = VARIABLE};
    else
        rc = load_config(out, arena, err);
    if (rc != SL_OK || strcasecmp(out->value, "host") != 0)
        return rc;
    sl_fail(err, SL_EPROVIDER_CONFIG, "%s: host has no isolation, so it cannot be the default",
            out->source);
    sl__error_suggest(err, "Name it each time, with --provider host or sandbox.provider.");
    return SL_EPROVIDER_CONFIG;
}
