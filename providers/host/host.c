/* The `host` provider: a guest in a temporary folder, with no isolation at all. */
#include "providers/builtin.h"
#include "providers/launcher.h"
#include "runtime/error.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct host {
    struct sl__launcher *launcher;
    const char *temporary;
    const char *path;
    const char *user;
};

static const struct sl__setting settings[] = {
    {"temporary_folder", "TMPDIR", "/tmp"},
    {"path", "PATH", SL__SANDBOX_PATH},
    {"user", "USER", SL__SANDBOX_USER},
    {NULL},
};

static sl_status open_host(void **state, sl_provider_info *info, const struct sl__settings *chosen,
                           sl_deadline deadline SL_UNUSED, sl_error *err)
{
    static const char *const facts[] = {"isolation=none", NULL};
    const char *temporary = sl__settings_get(chosen, "temporary_folder");

    if (*temporary != '/' || strlen(temporary) > PATH_MAX / 2)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "TMPDIR must be an absolute path");

    struct host *host = malloc(sizeof *host);
    if (!host || sl__launcher_open(&host->launcher, NULL, err) != SL_OK) {
        free(host);
        return sl__no_memory(err);
    }
    host->temporary = temporary;
    host->path = sl__settings_get(chosen, "path");
    host->user = sl__settings_get(chosen, "user");
    info->default_jobs = sl__core_count();
    info->facts = facts;
    *state = host;
    return SL_OK;
}

static void close_host(void *state)
{
    struct host *host = state;

    sl__launcher_close(host->launcher);
    free(host);
}

static sl_status check_options(void *state SL_UNUSED, const sl_sandbox_opts *opts, sl_error *err)
{
    return sl__launcher_check(opts, err);
}

static sl_status create(struct sl__box **out, void *state, const struct sl__order *order,
                        sl_deadline deadline, sl_error *err)
{
    const struct host *host = state;
    char folder[PATH_MAX - sizeof "/workspace"];
    char workdir[PATH_MAX];
    struct sl__launch launch = {
        .workdir = workdir, .user = host->user, .made = folder, .made_as = SL__LAUNCH_UNISOLATED};

    snprintf(folder, sizeof folder, "%s/sandloop-%s", host->temporary, order->token);
    snprintf(workdir, sizeof workdir, "%s/workspace", folder);
    sl__field(&launch.setup, SL__SETUP_WORKDIR, workdir);
    sl__buffer_printf(&launch.setup, "%cHOME=%s/home%c", SL__SETUP_ENV, folder, '\0');
    sl__buffer_printf(&launch.setup, "%cPATH=%s%c", SL__SETUP_ENV, host->path, '\0');
    sl__buffer_printf(&launch.setup, "%cUSER=%s%c", SL__SETUP_ENV, host->user, '\0');
    sl__field(&launch.setup, SL__SETUP_ENV, "LANG=C.UTF-8");

    sl_status rc = sl__launch_begin(out, host->launcher, &launch, order->token, deadline, err);
    if (rc == SL_OK)
        rc = sl__launch_finish(*out, &launch, order, deadline, err);
    sl__launch_free(&launch);
    return rc;
}

const struct sl__driver sl__host_driver = {
    .info =
        {
            .name = "host",
            .summary = "No isolation: a temporary folder on this machine",
            .capabilities = SL_CAN_SHELL | SL_CAN_FILES | SL_CAN_CODE | SL_CAN_TERMINAL |
                            SL_CAN_LIMIT_CPU_TIME | SL_CAN_SIGNALS,
        },
    .settings = settings,
    .open = open_host,
    .close = close_host,
    .check = check_options,
    .create = create,
    .destroy = sl__launched_destroy,
};
