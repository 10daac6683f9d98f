/* The `local` provider: Linux namespaces, with no daemon and no root. */
#include "providers/builtin.h"
#include "providers/local/launcher_file.h"
#include "providers/local/parents.h"
#include "providers/local/rootfs.h"
#include "providers/local/seccomp.h"
#include "providers/local/spares.h"
#include "providers/local/system.h"
#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/task.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_DISK SL_GIB
#define LEAST_MEMORY (4 * SL_MIB)
#define LEAST_DISK (64 * SL_KIB)

struct local {
    const struct sl__settings *settings;
    struct sl__launcher_file launcher_file;
    struct sl__launcher *launcher;
    struct sl__system system;
    struct sl__buffer filters[2][2]; /* by writes_as_root, and then by is_warm_parent */
    struct sl__parents parents;
    struct sl__spares spares;
    struct sl__rootfs_cache rootfs;
    bool has_worked;
    size_t launching;
    struct sl__waiters launched;
    char kernel_fact[96];
    char launcher_fact[PATH_MAX + 16];
    const char *facts[7];
};

static const struct sl__setting settings[] = {
    {"cgroup", "SANDLOOP_CGROUP", "auto"},
    {"launcher", "SANDLOOP_LAUNCHER"},
    {"temporary_folder", "TMPDIR", "/tmp"},
    {NULL},
};

static sl_status probe(void *context, sl_error *err)
{
    struct local *local = context;
    sl_status rc =
        sl__system_probe(&local->system, sl__settings_get(local->settings, "cgroup"), err);
    struct sl__filter_needs needs = {.sampled_memory = local->system.cgroup_version == 0};

    for (int writer = 0; writer <= (geteuid() == 0); writer++) {
        for (int parent = 0; parent <= 1 && rc == SL_OK; parent++) {
            needs.writes_as_root = writer;
            needs.is_warm_parent = parent;
            rc = sl__filter_compile(&local->filters[writer][parent], needs, err);
        }
    }
    if (rc == SL_OK)
        rc = sl__launcher_file_open(&local->launcher_file,
                                    sl__settings_get(local->settings, "launcher"), err);
    return rc;
}

static void state_facts(struct local *local)
{
    static const char *const memory[] = {"memory_limit=sampled", "memory_limit=cgroup v1",
                                         "memory_limit=cgroup v2"};
    const char **fact = local->facts;

    snprintf(local->kernel_fact, sizeof local->kernel_fact, "kernel=%s", local->system.kernel);
    *fact++ = "isolation=namespaces and seccomp";
    *fact++ = local->kernel_fact;
    *fact++ = memory[local->system.cgroup_version];
    *fact++ = "process_limit=RLIMIT_NPROC";
    *fact++ = "disk_limit=tmpfs";
    if (local->launcher_file.path) {
        snprintf(local->launcher_fact, sizeof local->launcher_fact, "launcher=%s",
                 local->launcher_file.path);
        *fact = local->launcher_fact;
    }
}

static void close_local(void *state)
{
    struct local *local = state;

    sl__spares_stop(&local->spares);
    sl__parents_free(&local->parents);
    sl__rootfs_cache_free(&local->rootfs);
    sl__launcher_close(local->launcher);
    sl__launcher_file_close(&local->launcher_file);
    for (size_t i = 0; i < SL_COUNT(local->filters); i++) {
        sl__buffer_free(&local->filters[i][false]);
        sl__buffer_free(&local->filters[i][true]);
    }
    free(local);
}

static sl_status open_local(void **state, sl_provider_info *info, const struct sl__settings *chosen,
                            sl_deadline deadline SL_UNUSED, sl_error *err)
{
    struct local *local = calloc(1, sizeof *local);

    if (!local)
        return sl__no_memory(err);
    local->settings = chosen;

    sl_status rc = sl__offload_status(probe, local, err);
    const char *program = local->launcher_file.path ? local->launcher_file.program : NULL;
    if (rc == SL_OK)
        rc = sl__launcher_open(&local->launcher, program, err);
    if (rc == SL_OK)
        rc = sl_semaphore_open(&local->rootfs.turn, 1, err);
    if (rc == SL_OK)
        rc = sl_semaphore_open(&local->parents.turn, 1, err);
    if (rc != SL_OK) {
        close_local(local);
        return rc;
    }
    local->rootfs.launcher = local->parents.launcher = local->launcher;
    local->spares.most = SL_MIN(sl__core_count(), (size_t)SL__MOST_SPARES);
    local->rootfs.temporary = sl__settings_get(chosen, "temporary_folder");
    state_facts(local);
    info->default_jobs = sl__core_count();
    info->facts = local->facts;
    *state = local;
    return SL_OK;
}

static bool is_root(const char *user)
{
    return sl__same(user, "root") || sl__same(user, "0");
}

static sl_status check_options(void *state SL_UNUSED, const sl_sandbox_opts *opts, sl_error *err)
{
    if (opts->user && !is_root(opts->user) && !sl__same(opts->user, SL__SANDBOX_USER))
        return sl_fail(err, SL_EPROVIDER_FEATURE,
                       "a local sandbox's user is root or " SL__SANDBOX_USER ", not \"%s\"",
                       opts->user);
    if (opts->memory_bytes && opts->memory_bytes < LEAST_MEMORY)
        return sl_fail(err, SL_EINVAL, "memory must be at least 4M (a bare number is bytes)");
    if (opts->disk_bytes && opts->disk_bytes < LEAST_DISK)
        return sl_fail(err, SL_EINVAL, "disk must be at least 64K (a bare number is bytes)");

    sl_status rc = sl__parents_check(opts, err);
    return rc == SL_OK ? sl__launcher_check(opts, err) : rc;
}

static sl_status prepare(void *state, const struct sl__order *order, sl_deadline deadline,
                         sl_error *err)
{
    struct local *local = state;

    if (!order->opts.rootfs)
        return SL_OK;
    return sl__rootfs_prepare(&local->rootfs, order->opts.rootfs, &order->origin, deadline, err);
}

static uint64_t limit_or(uint64_t chosen, uint64_t usual)
{
    return chosen ? SL_MIN(chosen, SL__NO_REAL_LIMIT) : usual;
}

static sl_bytes filter_for(const struct local *local, const sl_sandbox_opts *opts, bool is_parent)
{
    bool writes = false;

    for (size_t i = 0; i < opts->mount_count; i++)
        writes = writes || (opts->mounts[i].flags & SL_MOUNT_WRITABLE);
    return sl__buffer_bytes(&local->filters[writes && local->filters[true]->size > 0][is_parent]);
}

static void plan_files(struct sl__launch *launch, const struct local *local,
                       const sl_sandbox_opts *opts)
{
    sl__field_number(&launch->fields, SL__LAUNCH_DISK, limit_or(opts->disk_bytes, DEFAULT_DISK));
    sl__field(&launch->fields, SL__LAUNCH_WORKDIR, launch->workdir);
    sl__field(&launch->setup, SL__SETUP_WORKDIR, launch->workdir);
    if (opts->rootfs)
        sl__field(&launch->fields, SL__LAUNCH_ROOTFS,
                  sl__rootfs_folder(&local->rootfs, opts->rootfs));
    for (size_t i = 0; i < opts->mount_count; i++) {
        bool writable = opts->mounts[i].flags & SL_MOUNT_WRITABLE;

        sl__field(&launch->fields, SL__LAUNCH_SOURCE, opts->mounts[i].source);
        sl__field(&launch->fields, writable ? SL__LAUNCH_WRITABLE_TARGET : SL__LAUNCH_TARGET,
                  opts->mounts[i].target);
    }
}

static void plan_limits(struct sl__launch *launch, const struct local *local,
                        const sl_sandbox_opts *opts)
{
    uint64_t memory = limit_or(opts->memory_bytes, SL__DEFAULT_MEMORY);

    if (local->system.cgroup_version) {
        bool version_2 = local->system.cgroup_version == 2;

        launch->made_as = version_2 ? SL__LAUNCH_CGROUP_V2 : SL__LAUNCH_CGROUP_V1;
        sl__field_number(&launch->fields, SL__LAUNCH_MEMORY, memory);
    } else {
        sl__field_number(&launch->setup, SL__SETUP_SAMPLED_MEMORY, memory);
    }
    sl__field_number(&launch->setup, SL__SETUP_PROCESSES,
                     limit_or(opts->processes, SL__DEFAULT_PROCESSES));
    if (opts->network == SL_NETWORK_ALL)
        sl__field(&launch->fields, SL__LAUNCH_NETWORK, "");
}

static void plan_user(struct sl__launch *launch, bool as_root)
{
    launch->user = as_root ? "root" : SL__SANDBOX_USER;
    if (as_root)
        sl__field(&launch->fields, SL__LAUNCH_AS_ROOT, "");
    sl__field(&launch->setup, SL__SETUP_ENV, as_root ? "USER=root" : "USER=" SL__SANDBOX_USER);
    sl__field(&launch->setup, SL__SETUP_ENV, as_root ? "HOME=/root" : "HOME=" SL__SANDBOX_HOME);
    sl__field(&launch->setup, SL__SETUP_ENV, "LANG=C.UTF-8");
}

/* Whether namespaces are allowed, after a refusal: creates still under way may have them all. */
static bool works_for_others(struct local *local, sl_deadline deadline)
{
    while (!local->has_worked && local->launching > 0 &&
           sl__wait(&local->launched, deadline) == SL_OK)
        continue;
    return local->has_worked;
}

static sl_status begin(struct sl__box **out, const struct local *local, struct sl__launch launch,
                       const char *id, sl_deadline deadline, sl_error *err)
{
    char cgroup[PATH_MAX];

    snprintf(cgroup, sizeof cgroup, "%s/sandloop-%s", local->system.cgroup, id);
    launch.made = local->system.cgroup_version ? cgroup : NULL;
    return sl__launch_begin(out, local->launcher, &launch, id, deadline, err);
}

/* If this fails, so will a later create, which has someone to tell. */
static void begin_spare(struct local *local, const struct sl__launch *launch, sl_deadline deadline)
{
    struct sl__box *box = NULL;
    struct sl__token id;
    sl_error ignored;

    if (!sl__spares_want(&local->spares, launch) || sl__token_make(&id, NULL) != SL_OK)
        return;
    if (begin(&box, local, *launch, id.text, deadline, &ignored) == SL_OK)
        sl__spares_put(&local->spares, launch, box);
    else
        sl__launched_discard(box);
}

static sl_status obtain(struct sl__box **out, struct local *local, struct sl__launch *launch,
                        const struct sl__order *order, sl_deadline deadline, sl_error *err)
{
    /* A path may lead to another folder by the time that a spare is used. */
    bool may_be_spare = order->opts.mount_count == 0 && !order->opts.rootfs;
    sl_status rc = sl__parents_join(&local->parents, launch, filter_for(local, &order->opts, true),
                                    order, deadline, err);

    if (rc != SL_OK)
        return rc;
    *out = may_be_spare ? sl__spares_take(&local->spares, launch) : NULL;
    if (!*out)
        rc = begin(out, local, *launch, order->token, deadline, err);
    if (rc == SL_OK)
        rc = sl__launch_finish(*out, launch, order, deadline, err);
    for (int more = 0; rc == SL_OK && more < 2; more++) /* one in its place, and one to grow by */
        begin_spare(local, launch, deadline);
    return rc;
}

static sl_status create(struct sl__box **out, void *state, const struct sl__order *order,
                        sl_deadline deadline, sl_error *err)
{
    struct local *local = state;
    const sl_sandbox_opts *opts = &order->opts;
    struct sl__launch launch = {
        .workdir = opts->workdir ? opts->workdir : SL__DEFAULT_WORKDIR,
        .filter = filter_for(local, opts, false),
    };

    plan_files(&launch, local, opts);
    plan_limits(&launch, local, opts);
    plan_user(&launch, is_root(opts->user));

    local->launching++;
    sl_status rc = obtain(out, local, &launch, order, deadline, err);
    sl__launch_free(&launch);
    local->launching--;
    local->has_worked |= rc == SL_OK;
    sl__wake_all(&local->launched);

    if (rc == SL_ENO_NAMESPACES) /* they would use up those that there are */
        sl__spares_stop(&local->spares);
    if (rc == SL_ENO_NAMESPACES && works_for_others(local, deadline)) {
        /* So they are allowed, but rationed. The kernel frees old ones a moment after their end. */
        rc = sl_fail(err, SL_EQUOTA, "%s", err->message);
        sl__error_classify(err, SL_FAULT_RATE_LIMIT);
        sl__error_suggest(err, "Lower --jobs, or raise the user.max_*_namespaces sysctls.");
    } else if (rc == SL_ENO_NAMESPACES) {
        sl__suggest_namespace_fix(err);
    }
    return rc;
}

const struct sl__driver sl__local_driver = {
    .info =
        {
            .name = "local",
            .summary = "Linux namespaces on this machine, with no daemon and no root",
            .capabilities = SL_CAN_SHELL | SL_CAN_FILES | SL_CAN_CODE | SL_CAN_MOUNTS |
                            SL_CAN_ROOTFS | SL_CAN_WORKDIR | SL_CAN_USER | SL_CAN_LIMIT_MEMORY |
                            SL_CAN_LIMIT_PROCESSES | SL_CAN_LIMIT_DISK | SL_CAN_LIMIT_CPU_TIME |
                            SL_CAN_BLOCK_NETWORK | SL_CAN_ALLOW_HOSTS | SL_CAN_SIGNALS |
                            SL_CAN_TERMINAL | SL_CAN_WARM,
        },
    .settings = settings,
    .open = open_local,
    .close = close_local,
    .check = check_options,
    .prepare = prepare,
    .create = create,
    .destroy = sl__launched_destroy,
};
