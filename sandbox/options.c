/* Options against capabilities: whatever is asked for is enforced or refused. */
#include "guest/protocol.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/handles.h"
#include "sandbox/keep/picture.h"

#include <limits.h>
#include <unistd.h>

/* In the order of their bits. */
static const char *const capability_names[] = {
    "shell",   "files",    "code",          "terminal",    "ports",      "users",
    "mounts",  "suspend",  "reconcile",     "image",       "dockerfile", "rootfs",
    "runtime", "workdir",  "user",          "memory",      "cpus",       "processes",
    "disk",    "cpu_time", "block_network", "allow_hosts", "signals",    "warm",
};

const char *sl_capability_name(uint64_t capability)
{
    for (size_t bit = 0; bit < SL_COUNT(capability_names); bit++) {
        if (capability == (uint64_t)1 << bit)
            return capability_names[bit];
    }
    return NULL;
}

static sl_status require(const sl_provider *provider, uint64_t available, uint64_t wanted,
                         sl_error *err)
{
    uint64_t missing = wanted & ~available;
    uint64_t first = missing & -missing;

    if (!missing)
        return SL_OK;
    sl_fail(err, SL_EUNSUPPORTED, "the %s provider lacks the capability \"%s\"",
            provider->info.name, sl_capability_name(first));
    if (first & provider->driver->advice_for)
        sl__error_suggest(err, "%s", provider->driver->advice);
    return SL_EUNSUPPORTED;
}

sl_status sl__require_of_provider(const sl_provider *provider, uint64_t capability, sl_error *err)
{
    return require(provider, provider->info.capabilities, capability, err);
}

sl_status sl__require_capability(const sl_sandbox *box, uint64_t capability, sl_error *err)
{
    if (box->paused)
        return sl_fail(err, SL_EINVAL, "the sandbox is paused");
    return require(box->provider, sl_sandbox_capabilities(box), capability, err);
}

sl_status sl__check_user(const char **user, const sl_sandbox *box, sl_error *err)
{
    if (sl__same(*user, box->box->user))
        *user = NULL;

    sl_status rc = *user ? sl__require_capability(box, SL_CAN_USERS, err) : SL_OK;
    if (rc != SL_OK)
        sl__error_wrap(err, "become user %s", *user);
    if (rc != SL_OK && (sl_sandbox_capabilities(box) & SL_CAN_USER))
        sl__error_suggest(err, "A sandbox here has one user: choose it with sandbox.user.");
    return rc;
}

static uint64_t capabilities_wanted(const sl_sandbox_opts *opts)
{
    const struct {
        bool asked;
        sl_capability capability;
    } wishes[] = {
        {opts->image != NULL, SL_CAN_IMAGE},
        {opts->dockerfile != NULL, SL_CAN_DOCKERFILE},
        {opts->rootfs != NULL, SL_CAN_ROOTFS},
        {opts->runtime != NULL, SL_CAN_RUNTIME},
        {opts->registry != NULL, SL_CAN_FILES},
        {opts->workdir != NULL, SL_CAN_WORKDIR},
        {opts->user != NULL, SL_CAN_USER},
        {opts->mount_count > 0, SL_CAN_MOUNTS},
        {opts->memory_bytes > 0, SL_CAN_LIMIT_MEMORY},
        {opts->cpus > 0, SL_CAN_LIMIT_CPUS},
        {opts->processes > 0, SL_CAN_LIMIT_PROCESSES},
        {opts->disk_bytes > 0, SL_CAN_LIMIT_DISK},
        {opts->network == SL_NETWORK_NONE, SL_CAN_BLOCK_NETWORK},
        {opts->network == SL_NETWORK_ALLOW, SL_CAN_ALLOW_HOSTS},
        {opts->warm == SL_WARM_REQUIRED, SL_CAN_WARM},
    };
    uint64_t wanted = 0;

    for (size_t i = 0; i < SL_COUNT(wishes); i++)
        wanted |= wishes[i].asked ? wishes[i].capability : 0;
    return wanted;
}

static bool is_absolute(const char *path)
{
    return path && *path == '/' && strlen(path) < PATH_MAX;
}

static sl_status check_mounts(const sl_sandbox_opts *opts, sl_error *err)
{
    if (opts->mount_count > SL__MOST_MOUNTS)
        return sl_fail(err, SL_ELIMIT, "a sandbox takes at most %d mounts", SL__MOST_MOUNTS);
    for (size_t i = 0; i < opts->mount_count; i++) {
        const sl_mount *mount = opts->mounts ? &opts->mounts[i] : NULL;

        if (!mount || !mount->source || !*mount->source)
            return sl_fail(err, SL_EINVAL, "a mount needs a source");
        if (!is_absolute(mount->target) || !mount->target[strspn(mount->target, "/.")])
            return sl_fail(err, SL_EINVAL, "mount %s needs an absolute target other than /",
                           mount->source);
        if (mount->flags & ~(uint64_t)SL_MOUNT_WRITABLE)
            return sl_fail(err, SL_EUNSUPPORTED, "mount %s has an unknown flag", mount->source);
    }
    return SL_OK;
}

static sl_status check_values(const sl_sandbox_opts *opts, sl_error *err)
{
    if (opts->workdir && !is_absolute(opts->workdir))
        return sl_fail(err, SL_EINVAL, "workdir must be an absolute path, not \"%s\"",
                       opts->workdir);
    if (!(opts->cpus >= 0 && opts->cpus <= 1e6))
        return sl_fail(err, SL_EINVAL, "cpus must be a positive number");
    if ((unsigned)opts->network > SL_NETWORK_ALLOW ||
        (opts->allow_hosts && opts->network != SL_NETWORK_ALLOW))
        return sl_fail(err, SL_EINVAL, "network is unknown, or does not go with allow_hosts");
    if (opts->exec && !sl__same(opts->exec, "guest") && !sl__same(opts->exec, "engine"))
        return sl_fail(err, SL_EINVAL, "exec must be guest or engine, not \"%s\"", opts->exec);
    if ((unsigned)opts->warm > SL_WARM_REQUIRED || sl__pairs_malformed(opts->warm_env))
        return sl_fail(err, SL_EINVAL, "warm is unknown, or an item of warm_env is not KEY=VALUE");
    if (sl__pairs_malformed(opts->metadata) || sl__pairs_malformed(opts->options))
        return sl_fail(err, SL_EINVAL, "each item of metadata and options must be KEY=VALUE");
    return check_mounts(opts, err);
}

sl_status sl__options_check(const sl_provider *provider, const sl_sandbox_opts *opts, sl_error *err)
{
    const char *name = provider->info.name;
    sl_error failure;

    if (check_values(opts, &failure) != SL_OK ||
        sl__require_of_provider(provider, capabilities_wanted(opts), &failure) != SL_OK)
        return sl__error_copy(err, &failure);

    if (opts->registry && !provider->driver->suspend && opts->workdir &&
        sl__path_within("/", opts->workdir))
        return sl_fail(err, SL_EPROVIDER_FEATURE,
                       "the %s provider keeps only the workdir, which cannot be /", name);

    const char *unknown = sl__pairs_unknown(opts->options, provider->driver->options);
    if (unknown)
        return sl_fail(err, SL_EPROVIDER_FEATURE, "the %s provider has no option \"%.*s\"", name,
                       (int)strcspn(unknown, "="), unknown);
    if (provider->driver->check(provider->state, opts, &failure) != SL_OK)
        return sl__error_copy(err, &failure);
    return SL_OK;
}

const char *sl__absolute_path(struct sl__arena *arena, const char *path)
{
    char current[PATH_MAX];

    if (path && *path != '/' && getcwd(current, sizeof current))
        return sl__arena_printf(arena, "%s/%s", current, path);
    return sl__arena_string(arena, path);
}

void sl__options_copy(sl_sandbox_opts *opts, struct sl__arena *arena)
{
    const char **strings[] = {&opts->image, &opts->dockerfile, &opts->rootfs,  &opts->workdir,
                              &opts->user,  &opts->exec,       &opts->runtime, &opts->attempt};
    const char *const **lists[] = {&opts->allow_hosts, &opts->metadata, &opts->options,
                                   &opts->warm_argv,   &opts->warm_env, &opts->preload};
    sl_mount *mounts = sl__arena_alloc(arena, opts->mount_count, sizeof *mounts);

    for (size_t i = 0; i < SL_COUNT(strings); i++)
        *strings[i] = sl__arena_string(arena, *strings[i]);
    for (size_t i = 0; i < SL_COUNT(lists); i++)
        *lists[i] = sl__arena_strings(arena, *lists[i]);
    for (size_t i = 0; mounts && i < opts->mount_count; i++) {
        mounts[i] = opts->mounts[i];
        mounts[i].source = sl__absolute_path(arena, mounts[i].source);
        mounts[i].target = sl__arena_string(arena, mounts[i].target);
    }
    opts->mounts = mounts;
}
