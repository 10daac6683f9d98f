#include "sweep/sandbox_keys.h"

#include "providers/preferences.h"

static void read_allowed_hosts(sl_sandbox_opts *opts, struct sl__keys *keys,
                               const struct sl__value *network)
{
    const struct sl__value *map = sl__key_map(keys, network, (const char *[]){"allow", NULL});
    const struct sl__value *list = sl__key_list(keys, sl__value_get(map, "allow"));
    const char **hosts = sl__arena_alloc(keys->arena, sl__value_count(list) + 1, sizeof *hosts);

    opts->network = SL_NETWORK_ALLOW;
    opts->allow_hosts = hosts;
    if (sl__value_count(list) == 0)
        sl__key_fail(keys, network, "Write {allow: [HOST]}, or none.", "network allows no host");
    SL_VALUE_EACH (host, hosts ? list : NULL)
        *hosts++ = sl__key_text(keys, host);
}

static void read_network(sl_sandbox_opts *opts, struct sl__keys *keys,
                         const struct sl__value *network)
{
    if (!network)
        return;
    if (network->kind == SL_VALUE_MAP) {
        read_allowed_hosts(opts, keys, network);
        return;
    }

    const char *word = sl__key_text(keys, network);
    opts->network = sl__same(word, "all") ? SL_NETWORK_ALL : SL_NETWORK_NONE;
    if (word && !sl__same(word, "all") && !sl__same(word, "none"))
        sl__key_fail(keys, network, "The choices are none, all and {allow: [HOST]}.",
                     "unknown network \"%.80s\"", word);
}

static sl_mount read_mount(struct sl__keys *keys, const struct sl__value *value)
{
    const char *text = sl__key_text(keys, value);
    char *mode = sl__arena_string(keys->arena, text);
    const char *source = strsep(&mode, ":");
    const char *target = strsep(&mode, ":");

    if (!source)
        return (sl_mount){0};
    if (!*source || !target || *target != '/' ||
        (mode && !sl__same(mode, "rw") && !sl__same(mode, "ro")))
        sl__key_fail(keys, value, "Write SRC:DST or SRC:DST:rw, with DST starting at /.",
                     "\"%.200s\" is not a mount", text);
    return (sl_mount){sl__key_host_path(keys, value, source), target,
                      sl__same(mode, "rw") ? SL_MOUNT_WRITABLE : 0};
}

static void read_mounts(sl_sandbox_opts *opts, struct sl__keys *keys, const struct sl__value *value)
{
    const struct sl__value *list = sl__key_list(keys, value);
    sl_mount *mounts =
        list ? sl__arena_alloc(keys->arena, sl__value_count(list), sizeof *mounts) : NULL;

    if (!mounts)
        return;
    SL_VALUE_EACH (item, list)
        mounts[opts->mount_count++] = read_mount(keys, item);
    opts->mounts = mounts;
}

static const char *read_path(struct sl__keys *keys, const struct sl__value *value)
{
    return sl__key_host_path(keys, value, sl__key_text(keys, value));
}

static uint64_t read_processes(struct sl__keys *keys, const struct sl__value *value)
{
    return value && sl__same(value->text.data, "unlimited") ? SL_UNLIMITED
                                                            : sl__key_count(keys, value);
}

struct sl__sandbox_choice sl__key_sandbox(struct sl__keys *keys, const struct sl__value *value)
{
    static const char *const known[] = {
        "provider", "image",    "dockerfile", "rootfs",  "workdir", "user",
        "memory",   "cpus",     "processes",  "disk",    "ttl",     "network",
        "mounts",   "metadata", "exec",       "runtime", "options", NULL,
    };
    const struct sl__value *map = sl__key_map(keys, value, known);
    const char *provider = sl__key_fixed(keys, sl__value_get(map, "provider"), NULL);
    sl_sandbox_opts opts = SL_SANDBOX_OPTS_INIT;

    opts.image = sl__key_text(keys, sl__value_get(map, "image"));
    opts.dockerfile = read_path(keys, sl__value_get(map, "dockerfile"));
    opts.rootfs = read_path(keys, sl__value_get(map, "rootfs"));
    opts.workdir = sl__key_text(keys, sl__value_get(map, "workdir"));
    opts.user = sl__key_text(keys, sl__value_get(map, "user"));
    opts.memory_bytes = sl__key_size(keys, sl__value_get(map, "memory"));
    opts.cpus = sl__key_number(keys, sl__value_get(map, "cpus"));
    opts.processes = read_processes(keys, sl__value_get(map, "processes"));
    opts.disk_bytes = sl__key_size(keys, sl__value_get(map, "disk"));
    opts.ttl_ms = sl__key_duration(keys, sl__value_get(map, "ttl"));
    read_network(&opts, keys, sl__value_get(map, "network"));
    read_mounts(&opts, keys, sl__value_get(map, "mounts"));
    opts.metadata = sl__key_pairs(keys, sl__value_get(map, "metadata"));
    opts.exec = sl__key_text(keys, sl__value_get(map, "exec"));
    opts.runtime = sl__key_text(keys, sl__value_get(map, "runtime"));
    opts.options = sl__key_pairs(keys, sl__value_get(map, "options"));
    return (struct sl__sandbox_choice){provider ? provider : SL__USUAL_PROVIDER, opts,
                                       provider != NULL};
}
