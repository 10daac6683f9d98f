#include "providers/plugin/adapter.h"

#include "providers/labels.h"
#include "providers/launcher.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/arguments.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    DESCRIPTORS_EACH = 6, /* a sandbox's command has four, and its attempt may copy files */
    OTHER_DESCRIPTORS = 48,
};

static size_t count_settings(const sl_driver *driver)
{
    size_t count = 0;

    while (driver->settings && driver->settings[count].key)
        count++;
    return count;
}

static const char *variable_in_force(const char *const *variables)
{
    for (const char *const *name = variables; name && *name; name++) {
        const char *value = getenv(*name);

        if (value && *value)
            return *name;
    }
    return variables ? variables[0] : NULL;
}

struct sl__driver sl__driver_outline(const sl_driver *theirs, struct sl__arena *arena)
{
    size_t count = count_settings(theirs);
    struct sl__setting *table = sl__arena_alloc(arena, count + 1, sizeof *table);
    uint64_t declared = theirs->capabilities & ~(uint64_t)SL_CAN_RECONCILE;

    for (size_t i = 0; table && i < count; i++) {
        const sl_driver_setting *setting = &theirs->settings[i];

        table[i] = (struct sl__setting){setting->key, variable_in_force(setting->variables),
                                        setting->value, setting->flags & SL_SETTING_SECRET};
    }
    return (struct sl__driver){
        .info = {theirs->name, theirs->summary ? theirs->summary : "",
                 SL_CAN_SHELL | SL_CAN_FILES | SL_CAN_CODE | declared |
                     (theirs->list ? SL_CAN_RECONCILE : 0)},
        .settings = table,
        .options = theirs->options,
    };
}

const char *const *sl__secret_settings(const sl_driver *driver, const char *const *values,
                                       struct sl__arena *arena)
{
    size_t count = count_settings(driver);
    const char **secrets = sl__arena_alloc(arena, count + 1, sizeof *secrets);

    for (size_t i = 0, found = 0; secrets && i < count; i++) {
        const sl_driver_setting *setting = &driver->settings[i];
        const char *value = sl__pairs_get(values, setting->key);

        if ((setting->flags & SL_SETTING_SECRET) && value && *value)
            secrets[found++] = sl__arena_printf(arena, "%s=%s", setting->key, value);
    }
    return secrets;
}

static sl_status require_value(const sl_driver_setting *setting, const char *value, sl_error *err)
{
    bool secret = setting->flags & SL_SETTING_SECRET;
    struct sl__buffer names = {0};

    if (!(setting->flags & SL_SETTING_REQUIRED) || (value && *value))
        return SL_OK;
    for (const char *const *name = setting->variables; name && *name; name++)
        sl__buffer_printf(&names, "%s%s", names.size ? " or " : ": set ", *name);

    sl_status rc =
        sl_fail(err, secret ? SL_EAUTH_MISSING : SL_EPROVIDER_CONFIG, "the %s %s is missing%s",
                secret ? "credential" : "setting", setting->key, sl__buffer_bytes(&names).data);
    sl__buffer_free(&names);
    return rc;
}

static const char *const *as_pairs(const struct sl__settings *settings, struct sl__arena *arena)
{
    const char **pairs = sl__arena_alloc(arena, settings->count + 1, sizeof *pairs);

    for (size_t i = 0, count = 0; pairs && i < settings->count; i++) {
        const struct sl__setting *setting = &settings->items[i];

        if (setting->value)
            pairs[count++] = sl__arena_printf(arena, "%s=%s", setting->key, setting->value);
    }
    return pairs;
}

static sl_status open_theirs(sl_provider_info *info, struct sl__adapter *adapter,
                             const char *const *values, sl_deadline deadline, sl_error *err)
{
    const sl_driver *theirs = &adapter->theirs;
    sl_reply reply = {&adapter->arena};

    err->status = SL_OK;

    sl_status opened =
        theirs->open ? theirs->open(&reply, theirs->context, values, deadline, err) : SL_OK;
    info->facts = sl__reply_list(&reply, SL_REPLY_FACT);
    info->default_jobs = theirs->default_jobs ? theirs->default_jobs : sl__core_count();

    sl_status rc = sl__reply_end(&reply, adapter, opened, err);
    if (rc != SL_OK && opened == SL_OK && theirs->close) {
        sl_shield_enter();
        theirs->close(theirs->context);
        sl_shield_leave();
    }
    return rc;
}

static sl_status open_adapter(void **state, sl_provider_info *info,
                              const struct sl__settings *settings, sl_deadline deadline,
                              sl_error *err)
{
    struct sl__adapter *adapter = *state;
    const char *const *values = as_pairs(settings, &adapter->arena);
    sl_status rc = sl__settings_duration(&adapter->delay_ms, settings, "retry_delay", err);

    adapter->secrets = sl__secret_settings(&adapter->theirs, values, &adapter->arena);
    if (adapter->arena.failed)
        return sl__no_memory(err);
    for (size_t i = 0; rc == SL_OK && i < count_settings(&adapter->theirs); i++)
        rc = require_value(&adapter->theirs.settings[i], settings->items[i].value, err);
    return rc == SL_OK ? open_theirs(info, adapter, values, deadline, err) : rc;
}

static void free_adapter(struct sl__adapter *adapter)
{
    sl__arena_free(&adapter->arena);
    free(adapter);
}

static void close_adapter(void *state)
{
    struct sl__adapter *adapter = state;

    if (adapter->theirs.close)
        adapter->theirs.close(adapter->theirs.context);
    free_adapter(adapter);
}

static struct sl__terms terms(void *state SL_UNUSED)
{
    struct rlimit limit = {.rlim_cur = 1024};

    getrlimit(RLIMIT_NOFILE, &limit);

    size_t all = (size_t)SL_MIN(limit.rlim_cur, (rlim_t)1 << 24);
    return (struct sl__terms){1 + (all - SL_MIN(all, OTHER_DESCRIPTORS)) / DESCRIPTORS_EACH};
}

static sl_status check_options(void *state, const sl_sandbox_opts *opts, sl_error *err)
{
    const struct sl__adapter *adapter = state;

    if (sl__same(opts->exec, "engine"))
        return sl_fail(err, SL_EPROVIDER_FEATURE, "the %s provider has no `exec: engine`",
                       adapter->theirs.name);
    return sl__labels_check(opts, err);
}

static sl_status list(void *state, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err)
{
    const struct sl__adapter *adapter = state;
    struct sl__arena arena = {0};
    sl_reply reply = {&arena, .query = query};

    err->status = SL_OK;

    sl_status rc = adapter->theirs.list(&reply, adapter->theirs.context, deadline, err);
    rc = sl__reply_end(&reply, adapter, rc, err);
    sl__arena_free(&arena);
    return rc;
}

static sl_status remove_listed(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    const struct sl__adapter *adapter = state;
    const sl_driver *theirs = &adapter->theirs;

    err->status = SL_OK;

    sl_status rc =
        (theirs->remove ? theirs->remove : theirs->destroy)(theirs->context, id, deadline, err);
    return rc == SL_ESANDBOX_NOT_FOUND ? SL_OK : sl__reply_end(&(sl_reply){0}, adapter, rc, err);
}

static sl_status read_driver(sl_driver *out, const sl_driver *given, sl_error *err)
{
    if (!given)
        return sl__missing(err, "driver");

    sl_status rc = sl__opts_read(out, sizeof *out, given, err);
    if (rc != SL_OK)
        return rc;
    if (out->version != SL_DRIVER_VERSION)
        return sl_fail(err, SL_EPROVIDER_VERSION, "the driver has version %u, and the library %d",
                       out->version, SL_DRIVER_VERSION);
    if (!out->name || !out->create || !out->exec || !out->destroy)
        return sl_fail(err, SL_EINVAL, "a driver needs a name, create, exec and destroy");
    if (out->capabilities & ~SL__DRIVER_CAPABILITIES)
        return sl_fail(err, SL_EINVAL,
                       "the driver %s declares a capability that no driver can have", out->name);
    for (size_t i = 0; i < count_settings(out); i++) {
        if (out->settings[i].flags & ~(uint64_t)(SL_SETTING_SECRET | SL_SETTING_REQUIRED))
            return sl_fail(err, SL_EUNSUPPORTED, "the setting %s has an unknown flag",
                           out->settings[i].key);
    }
    return SL_OK;
}

sl_status sl_provider_open_driver(sl_provider **out, const sl_driver *driver,
                                  const sl_provider_opts *opts, sl_deadline deadline, sl_error *err)
{
    sl_driver theirs;

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_status rc = read_driver(&theirs, driver, err);
    if (rc != SL_OK)
        return rc;

    struct sl__adapter *adapter = calloc(1, sizeof *adapter);
    if (!adapter)
        return sl__no_memory(err);

    struct sl__driver *ours = &adapter->driver;
    *ours = sl__driver_outline(&theirs, &adapter->arena);
    ours->context = adapter;
    ours->open = open_adapter;
    ours->close = close_adapter;
    ours->terms = terms;
    ours->check = check_options;
    ours->create = sl__adapter_create;
    ours->destroy = sl__adapter_destroy;
    ours->list = list;
    ours->remove = remove_listed;
    adapter->theirs = theirs;
    adapter->ops = sl__adapter_ops(ours->info.capabilities);
    rc = adapter->arena.failed ? sl__no_memory(err)
                               : sl__provider_open(out, ours, opts, deadline, err);
    if (rc != SL_OK)
        free_adapter(adapter);
    return rc;
}
