/* What a container's options mean, and which of them do not go together. */
#include "providers/docker/docker.h"
#include "providers/gateway.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <stdlib.h>
#include <strings.h>

#define LEAST_MEMORY (6 * SL_MIB)

#if defined(__x86_64__)
static const char *const own_architecture[] = {"x86_64", "amd64"};
#elif defined(__aarch64__)
static const char *const own_architecture[] = {"aarch64", "arm64"};
#else
static const char *const own_architecture[] = {"", ""};
#endif

const char *const sl__docker_options[] = {"container", "image_defaults", "mirror_logs",
                                          "ports",     "selinux_label",  NULL};

bool sl__uses_engine_exec(const sl_sandbox_opts *opts)
{
    return opts->exec ? sl__same(opts->exec, "engine")
                      : sl__pairs_get(opts->options, "container") != NULL;
}

static bool option_is(const sl_sandbox_opts *opts, const char *key, const char *word)
{
    const char *value = sl__pairs_get(opts->options, key);

    return strcasecmp(value ? value : "false", word) == 0;
}

static bool is_flag(const sl_sandbox_opts *opts, const char *key)
{
    return option_is(opts, key, "true") || option_is(opts, key, "false");
}

bool sl__mirrors_logs(const sl_sandbox_opts *opts)
{
    return option_is(opts, "mirror_logs", "true");
}

bool sl__takes_image_defaults(const sl_sandbox_opts *opts)
{
    return option_is(opts, "image_defaults", "true");
}

static bool take_port(uint16_t *out, const char **text)
{
    char *end;
    unsigned long port = **text >= '1' && **text <= '9' ? strtoul(*text, &end, 10) : 0;

    if (port == 0 || port > UINT16_MAX)
        return false;
    *out = (uint16_t)port;
    *text = end;
    return true;
}

bool sl__ports_next(struct sl__port_pair *out, const char **list)
{
    const char *at = *list;

    *out = (struct sl__port_pair){0};
    if (!at || !take_port(&out->container, &at))
        return false;
    if (*at == ':') {
        out->host = out->container;
        at++;
        if (!take_port(&out->container, &at))
            return false;
    }
    *list = at + strspn(at, ", ");
    return true;
}

static sl_status misconfigured(sl_error *err, const char *message)
{
    return sl_fail(err, SL_EPROVIDER_CONFIG, "%s", message);
}

/* Nothing about it can be changed, so to ask for anything is to be refused. */
static sl_status check_existing(const sl_sandbox_opts *opts, sl_error *err)
{
    if (!sl__uses_engine_exec(opts))
        return misconfigured(err, "an existing container needs exec: engine");
    if (opts->registry)
        return misconfigured(err, "an existing container is never destroyed, so it cannot be kept");
    if (opts->image || opts->dockerfile || opts->memory_bytes || opts->cpus > 0 ||
        opts->processes || opts->ttl_ms || opts->network || opts->mount_count || opts->runtime ||
        sl__strings_count(opts->metadata) ||
        sl__pairs_unknown(opts->options, (const char *[]){"container", NULL}))
        return misconfigured(err, "an existing container takes only user and workdir");
    return SL_OK;
}

static sl_status check_own_options(const sl_sandbox_opts *opts, sl_error *err)
{
    const char *ports = sl__pairs_get(opts->options, "ports");
    const char *label = sl__pairs_get(opts->options, "selinux_label");
    struct sl__port_pair pair;

    if (ports && opts->network != SL_NETWORK_ALL)
        return misconfigured(err, "ports need network: all");
    while (sl__ports_next(&pair, &ports)) {
        struct sl__port_pair later;

        for (const char *rest = ports; sl__ports_next(&later, &rest);) {
            if (later.container == pair.container)
                return misconfigured(err, "a port of the container can be published only once");
        }
    }
    if (ports && *ports)
        return misconfigured(err, "ports must be like \"8080\" or \"8080, 9000:80\"");
    if (label && strcasecmp(label, "shared") != 0 && strcasecmp(label, "private") != 0)
        return misconfigured(err, "selinux_label must be shared or private");
    for (size_t i = 0; label && i < opts->mount_count; i++) {
        if (strchr(opts->mounts[i].source, ':') || strchr(opts->mounts[i].target, ':'))
            return misconfigured(err, "a mount with an SELinux label cannot have \":\" in a path");
    }
    if (!is_flag(opts, "image_defaults"))
        return misconfigured(err, "image_defaults must be true or false");
    if (!is_flag(opts, "mirror_logs"))
        return misconfigured(err, "mirror_logs must be true or false");
    if (sl__mirrors_logs(opts) && !sl__uses_engine_exec(opts))
        return misconfigured(err, "mirror_logs needs exec: engine");
    return SL_OK;
}

static sl_status check_against_engine(const struct sl__docker *docker, const sl_sandbox_opts *opts,
                                      sl_error *err)
{
    const struct sl__value *info = docker->info.value;
    const char *architecture = sl__member(info, "Architecture");
    double cores = strtod(sl__member(info, "NCPU"), NULL);

    if (opts->memory_bytes && opts->memory_bytes < LEAST_MEMORY)
        return misconfigured(err, "memory must be at least 6M (a bare number is bytes)");
    if (opts->cpus > 0 && (opts->cpus < 0.01 || opts->cpus > cores))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "cpus must be from 0.01 to the engine's %g",
                       cores);
    if (opts->runtime && !sl__value_get(sl__value_get(info, "Runtimes"), opts->runtime))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "the engine has no runtime \"%s\"", opts->runtime);
    if (!sl__uses_engine_exec(opts) && !sl__same(architecture, own_architecture[0]) &&
        !sl__same(architecture, own_architecture[1]))
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "the engine's machine is %s, where the guest cannot run: set exec: engine",
                       architecture);
    return SL_OK;
}

sl_status sl__docker_check(void *state, const sl_sandbox_opts *opts, sl_error *err)
{
    if (sl__pairs_get(opts->options, "container"))
        return check_existing(opts, err);
    if (opts->image && opts->dockerfile)
        return misconfigured(err, "name an image or a dockerfile, not both");
    if (!opts->dockerfile && (!opts->image || !*opts->image)) {
        misconfigured(err, "no image is named");
        sl__error_suggest(err, "Give --image NAME, or set sandbox.image or sandbox.dockerfile.");
        return SL_EPROVIDER_CONFIG;
    }

    sl_status rc = sl__labels_check(opts, err);
    if (rc == SL_OK)
        rc = sl__gateway_check(opts, err);
    if (rc == SL_OK)
        rc = check_own_options(opts, err);
    return rc == SL_OK ? check_against_engine(state, opts, err) : rc;
}
