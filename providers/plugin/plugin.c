#include "providers/plugin/plugin.h"

#include "feedback/mask.h"
#include "formats/units.h"
#include "providers/plugin/adapter.h"
#include "providers/plugin/messages.h"
#include "providers/plugin/rpc.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <stdlib.h>

struct plugin {
    struct sl__installed installed;
    struct sl__rpc_spec spec;
    struct sl__buffer greeting;
    struct sl__rpc *rpc; /* NULL if the latest start failed */
    sl_semaphore *starting;
    bool belongs_to_provider;
    struct sl__arena arena;
};

/* One request in the making, and then its result. */
struct exchange {
    const char *method;
    struct sl__buffer params;
    struct sl__json_writer json;
    struct sl__json_reply result;
};

static void begin(struct exchange *exchange, const char *method)
{
    *exchange = (struct exchange){method, .json = {.out = &exchange->params}};
    sl__json_begin_object(&exchange->json, NULL);
}

static sl_status end(struct exchange *exchange, sl_status rc)
{
    sl__buffer_free(&exchange->params);
    sl__arena_free(&exchange->result.arena);
    return rc;
}

static sl_status malformed(const struct exchange *exchange, const char *what, sl_error *err)
{
    if (exchange->result.arena.failed)
        return sl__no_memory(err);
    sl_fail(err, SL_EPROTOCOL, "the plugin's answer to `%s` lacks %s", exchange->method, what);
    sl__error_suggest(err, "docs/providers-writing.md has the protocol.");
    return SL_EPROTOCOL;
}

static sl_status pass_on(sl_reply *reply, sl_reply_part part, struct exchange *exchange,
                         const char *key, enum sl__value_kind kind, sl_error *err)
{
    const char *const *items =
        sl__strings_of(sl__value_get(exchange->result.value, key), kind, &exchange->result.arena);

    if (!items)
        return malformed(exchange, kind == SL_VALUE_MAP ? "a map of strings" : "a list of strings",
                         err);
    for (; *items; items++)
        sl_reply_add(reply, part, *items);
    return SL_OK;
}

/* ---- The process ---- */

static sl_status check_protocol(const struct exchange *greeting, sl_error *err)
{
    const char *protocol = sl__member(greeting->result.value, "protocol");

    if (!*protocol)
        return malformed(greeting, "`protocol`", err);
    if (strtol(protocol, NULL, 10) != SL__PLUGIN_PROTOCOL)
        return sl_fail(err, SL_EPROVIDER_VERSION,
                       "the plugin speaks protocol %.20s, and this sandloop speaks %d", protocol,
                       SL__PLUGIN_PROTOCOL);
    return SL_OK;
}

/* The caller ends `greeting`. */
static sl_status start(struct exchange *greeting, struct plugin *plugin, sl_deadline deadline,
                       sl_error *err)
{
    struct sl__rpc_request request = {"initialize", sl__buffer_bytes(&plugin->greeting), deadline};
    struct sl__rpc *rpc;
    sl_status rc = sl__rpc_open(&rpc, &plugin->spec, err);

    *greeting = (struct exchange){request.method};
    if (rc == SL_OK)
        rc = sl__rpc_call(&greeting->result, rpc, request, err);
    if (rc == SL_OK)
        rc = check_protocol(greeting, err);
    if (rc == SL_OK)
        plugin->rpc = rpc;
    else
        sl__rpc_close(rpc);
    return rc;
}

static bool is_running(const struct plugin *plugin)
{
    return plugin->rpc && !sl__rpc_is_broken(plugin->rpc);
}

static sl_status restart(struct plugin *plugin, sl_deadline deadline, sl_error *err)
{
    struct sl__rpc *broken = plugin->rpc;
    struct exchange greeting;

    plugin->rpc = NULL;
    sl__rpc_close(broken);

    sl_status rc = sl__store_verify(&plugin->installed, err);
    return rc == SL_OK ? end(&greeting, start(&greeting, plugin, deadline, err)) : rc;
}

/* Commands do not pass through the plugin, so its sandboxes go on while it is replaced. */
static sl_status keep_running(struct plugin *plugin, sl_deadline deadline, sl_error *err)
{
    if (is_running(plugin))
        return SL_OK;

    sl_status rc = sl_semaphore_acquire(plugin->starting, deadline);
    if (rc == SL_ETIMEDOUT)
        return sl_fail(err, SL_EPLUGIN_TIMEOUT, "the plugin did not start again in time");
    if (rc != SL_OK)
        return sl__explain(err, rc);
    if (!is_running(plugin))
        rc = restart(plugin, deadline, err);
    sl_semaphore_release(plugin->starting);
    return rc;
}

static sl_status ask(struct exchange *exchange, struct plugin *plugin, sl_deadline deadline,
                     sl_error *err)
{
    sl__json_end_object(&exchange->json);

    struct sl__rpc_request request = {exchange->method, sl__buffer_bytes(&exchange->params),
                                      deadline, sl__same(exchange->method, "create")};
    sl_status rc = sl__explain(err, exchange->params.status);
    if (rc == SL_OK)
        rc = keep_running(plugin, deadline, err);
    if (rc == SL_OK)
        rc = sl__rpc_call(&exchange->result, plugin->rpc, request, err);
    if (rc == SL_EPROVIDER_FEATURE)
        sl__error_wrap(err, "%s", exchange->method);
    return rc;
}

/* ---- The driver ---- */

static sl_status prepare(struct plugin *plugin, const char *const *settings, sl_error *err)
{
    const struct sl__installed *installed = &plugin->installed;
    struct sl__json_writer json = {.out = &plugin->greeting};

    plugin->spec = (struct sl__rpc_spec){
        .command = installed->manifest.command,
        .folder = installed->folder,
        .log = sl__arena_printf(&plugin->arena, "%s/stderr.log", installed->home),
        .secrets = sl__secret_settings(&installed->manifest.driver, settings, &plugin->arena),
    };
    sl__buffer_truncate(&plugin->greeting, 0);
    sl__json_begin_object(&json, NULL);
    sl__json_int(&json, "protocol", SL__PLUGIN_PROTOCOL);
    sl__json_string(&json, "sandloop", sl_version());
    sl__put_pairs(&json, "settings", settings);
    sl__json_end_object(&json);
    if (plugin->arena.failed || plugin->greeting.status != SL_OK)
        return sl__no_memory(err);
    return sl__duration_parse(&plugin->spec.grace_ms, sl__pairs_get(settings, "call_timeout"), err);
}

/* They go into a run's record, which so tells what made its sandboxes. */
static sl_status tell_facts(sl_reply *reply, const struct plugin *plugin, struct exchange *greeting,
                            sl_error *err)
{
    const struct sl__installed *installed = &plugin->installed;
    struct sl__arena *arena = &greeting->result.arena;
    const char *const *facts =
        sl__strings_of(sl__value_get(greeting->result.value, "facts"), SL_VALUE_MAP, arena);

    if (!facts)
        return malformed(greeting, "a map of strings", err);
    for (; *facts; facts++) {
        sl_capture fact = {*facts, strlen(*facts)};

        sl__mask_capture(&fact, arena, plugin->spec.secrets);
        sl_reply_add(reply, SL_REPLY_FACT, fact.data);
    }
    sl_reply_add(
        reply, SL_REPLY_FACT,
        sl__arena_printf(arena, "plugin=%s", installed->sha256 ? installed->sha256 : "linked"));
    return arena->failed ? sl__no_memory(err) : SL_OK;
}

static sl_status open_plugin(sl_reply *reply, void *context, const char *const *settings,
                             sl_deadline deadline, sl_error *err)
{
    struct plugin *plugin = context;
    struct exchange greeting = {0};
    sl_status rc = prepare(plugin, settings, err);

    if (rc == SL_OK)
        rc = start(&greeting, plugin, deadline, err);
    if (rc == SL_OK)
        rc = tell_facts(reply, plugin, &greeting, err);
    /* One that cannot get through its greeting will do no better next time. */
    if (rc == SL_EPLUGIN_DIED || rc == SL_EPLUGIN_TIMEOUT || rc == SL_EPROTOCOL)
        sl__error_classify(err, SL_FAULT_PERMANENT);
    return end(&greeting, rc);
}

static void free_plugin(struct plugin *plugin)
{
    sl__rpc_close(plugin->rpc);
    sl_semaphore_close(plugin->starting);
    sl__buffer_free(&plugin->greeting);
    sl__arena_free(&plugin->arena);
    free(plugin);
}

static void close_plugin(void *context)
{
    struct plugin *plugin = context;

    if (plugin->belongs_to_provider)
        free_plugin(plugin);
}

static sl_status create(sl_reply *reply, void *context, const sl_driver_order *order,
                        sl_deadline deadline, sl_error *err)
{
    struct exchange exchange;

    begin(&exchange, "create");
    sl__put_order(&exchange.json, order);

    sl_status rc = ask(&exchange, context, deadline, err);
    const char *id = sl__member(exchange.result.value, "id");
    const char *workdir = sl__member(exchange.result.value, "workdir");
    sl_reply_add(reply, SL_REPLY_ID, *id ? id : NULL);
    sl_reply_add(reply, SL_REPLY_WORKDIR, *workdir ? workdir : NULL);
    return end(&exchange, rc);
}

static sl_status exec(sl_reply *reply, void *context, const sl_driver_order *order,
                      const char *const *argv, sl_deadline deadline, sl_error *err)
{
    struct exchange exchange;

    begin(&exchange, "exec");
    sl__put_order(&exchange.json, order);
    sl__put_strings(&exchange.json, "argv", argv);

    sl_status rc = ask(&exchange, context, deadline, err);
    if (rc == SL_OK)
        rc = pass_on(reply, SL_REPLY_ARG, &exchange, "command", SL_VALUE_LIST, err);
    if (rc == SL_OK)
        rc = pass_on(reply, SL_REPLY_ENV, &exchange, "env", SL_VALUE_MAP, err);
    return end(&exchange, rc);
}

static sl_status ask_about(struct plugin *plugin, const char *method, const char *id,
                           sl_deadline deadline, sl_error *err)
{
    struct exchange exchange;

    begin(&exchange, method);
    sl__json_string(&exchange.json, "id", id);
    return end(&exchange, ask(&exchange, plugin, deadline, err));
}

static sl_status destroy(void *context, const char *id, sl_deadline deadline, sl_error *err)
{
    return ask_about(context, "destroy", id, deadline, err);
}

static sl_status remove_listed(void *context, const char *id, sl_deadline deadline, sl_error *err)
{
    sl_status rc = ask_about(context, "remove", id, deadline, err);

    return rc == SL_EPROVIDER_FEATURE ? destroy(context, id, deadline, err) : rc;
}

static sl_status tell_sandboxes(sl_reply *reply, struct exchange *exchange, sl_error *err)
{
    const struct sl__value *sandboxes = sl__value_get(exchange->result.value, "sandboxes");

    if (!sandboxes || sandboxes->kind != SL_VALUE_LIST)
        return malformed(exchange, "`sandboxes`", err);
    SL_VALUE_EACH (sandbox, sandboxes) {
        const char *id = sl__member(sandbox, "id");
        const char *const *labels =
            sl__strings_of(sl__value_get(sandbox, "labels"), SL_VALUE_MAP, &exchange->result.arena);

        if (!*id || !labels)
            return malformed(exchange, "a sandbox's `id` or `labels`", err);
        sl_reply_sandbox(reply, id, labels, strtoll(sl__member(sandbox, "created"), NULL, 10));
    }
    return SL_OK;
}

static sl_status list(sl_reply *reply, void *context, sl_deadline deadline, sl_error *err)
{
    struct exchange exchange;

    begin(&exchange, "list");

    sl_status rc = ask(&exchange, context, deadline, err);
    return end(&exchange, rc == SL_OK ? tell_sandboxes(reply, &exchange, err) : rc);
}

static sl_driver driver_of(const struct sl__plugin_manifest *manifest, struct plugin *plugin)
{
    sl_driver driver = manifest->driver;

    driver.context = plugin;
    driver.open = open_plugin;
    driver.close = close_plugin;
    driver.create = create;
    driver.exec = exec;
    driver.destroy = destroy;
    driver.list = driver.capabilities & SL_CAN_RECONCILE ? list : NULL;
    driver.remove = remove_listed;
    return driver;
}

struct sl__driver sl__plugin_outline(const struct sl__plugin_manifest *manifest,
                                     struct sl__arena *arena)
{
    sl_driver driver = driver_of(manifest, NULL);

    return sl__driver_outline(&driver, arena);
}

sl_status sl__plugin_open(sl_provider **out, const char *name, const sl_provider_opts *opts,
                          sl_deadline deadline, sl_error *err)
{
    struct plugin *plugin = calloc(1, sizeof *plugin);

    *out = NULL;
    if (!plugin)
        return sl__no_memory(err);

    sl_status rc = sl__store_load(&plugin->installed, name, &plugin->arena, err);
    if (rc == SL_OK)
        rc = sl_semaphore_open(&plugin->starting, 1, err);
    if (rc == SL_OK) {
        sl_driver driver = driver_of(&plugin->installed.manifest, plugin);

        rc = sl_provider_open_driver(out, &driver, opts, deadline, err);
    }
    if (rc == SL_OK)
        plugin->belongs_to_provider = true;
    else
        free_plugin(plugin);
    return rc;
}
