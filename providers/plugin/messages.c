#include "providers/plugin/messages.h"

#include "feedback/mask.h"
#include "runtime/error.h"

#include <stdlib.h>

#define NO_SUCH_METHOD "-32601"

enum {
    LONGEST_PAUSE_MS = 60 * 60 * 1000
};

/* ---- From a plugin ---- */

/* 0 for all but a small whole number. */
static uint64_t count_of(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return text[digits] || digits > 18 ? 0 : strtoull(text, NULL, 10);
}

sl_status sl__plugin_message_parse(struct sl__plugin_message *out, sl_bytes line)
{
    const struct sl__value *object = NULL;
    sl_error failure;

    *out = (struct sl__plugin_message){0};

    sl_status rc =
        sl__json_row_parse(&object, &out->arena, line, (struct sl__place){"plugin", 1}, &failure);
    if (rc != SL_OK || !object)
        return rc == SL_OK || rc == SL_ENOMEM ? rc : SL_EPROTOCOL;
    if (!sl__same(sl__member(object, "jsonrpc"), "2.0"))
        return SL_EPROTOCOL;
    if (sl__value_get(object, "method"))
        return sl__value_get(object, "id") ? SL_EPROTOCOL : SL_OK;

    bool has_result = sl__value_find(object, sl__text("result")) != NULL;
    out->id = count_of(sl__member(object, "id"));
    out->result = sl__value_get(object, "result");
    out->error = sl__value_get(object, "error");
    return out->id > 0 && (has_result || out->error) ? SL_OK : SL_EPROTOCOL;
}

/* The codes of commands and files would pass for the doing of the code in the sandbox. */
static sl_status status_of(const char *code)
{
    const sl_status_info *info;

    for (size_t i = 0; (info = sl_status_at(i)); i++) {
        if (sl__same(code, info->code) &&
            (strchr("1258", code[1]) || info->status == SL_EUNSUPPORTED))
            return info->status;
    }
    return SL_EPROVIDER;
}

static sl_fault fault_of(const char *name, sl_status status)
{
    static const char *const names[] = {
        [SL_FAULT_PERMANENT] = "permanent",
        [SL_FAULT_RATE_LIMIT] = "rate_limit",
        [SL_FAULT_REJECTED] = "rejected",
        [SL_FAULT_AMBIGUOUS] = "ambiguous",
    };

    for (size_t fault = 0; fault < SL_COUNT(names); fault++) {
        if (sl__same(name, names[fault]))
            return (sl_fault)fault;
    }
    return status == SL_EQUOTA || status == SL_ERATE_LIMIT ? SL_FAULT_RATE_LIMIT
                                                           : SL_FAULT_PERMANENT;
}

/* Before it is cut to fit an error, or the start of a secret could remain. */
static const char *masked(const char *text, const char *const *secrets, struct sl__arena *arena)
{
    sl_capture capture = {text, strlen(text)};

    sl__mask_capture(&capture, arena, secrets);
    return capture.data;
}

sl_status sl__plugin_error(const struct sl__value *error, const char *const *secrets, sl_error *err)
{
    const struct sl__value *data = sl__value_get(error, "data");
    struct sl__arena arena = {0};
    const char *message = masked(sl__member(error, "message"), secrets, &arena);
    const char *suggestion = masked(sl__member(data, "suggestion"), secrets, &arena);
    uint64_t pause_ms = count_of(sl__member(data, "retry_after_ms"));
    sl_status status = sl__same(sl__member(error, "code"), NO_SUCH_METHOD)
                           ? SL_EPROVIDER_FEATURE
                           : status_of(sl__member(data, "code"));

    sl_fail(err, status, "the plugin says: %s", *message ? message : "(no message)");
    if (*suggestion)
        sl__error_suggest(err, "%s", suggestion);
    err->fault = fault_of(sl__member(data, "fault"), status);
    err->retry_after_ms = SL_MIN(pause_ms, LONGEST_PAUSE_MS);
    sl__arena_free(&arena);
    return status;
}

const char *const *sl__strings_of(const struct sl__value *value, enum sl__value_kind kind,
                                  struct sl__arena *arena)
{
    const char **strings = sl__arena_alloc(arena, sl__value_count(value) + 1, sizeof *strings);
    size_t count = 0;

    if (!strings || (value && value->kind != kind))
        return NULL;
    SL_VALUE_EACH (item, value) {
        if (!sl__value_has_text(item) || strlen(item->text.data) != item->text.size)
            return NULL;
        strings[count++] = kind == SL_VALUE_MAP
                               ? sl__arena_printf(arena, "%s=%s", item->key.data, item->text.data)
                               : item->text.data;
    }
    return arena->failed ? NULL : strings;
}

/* ---- To a plugin ---- */

void sl__put_pairs(struct sl__json_writer *json, const char *key, const char *const *pairs)
{
    sl__json_begin_object(json, key);
    for (; pairs && *pairs; pairs++) {
        size_t key_length = strcspn(*pairs, "=");

        sl__json_key(json, (sl_bytes){*pairs, key_length});
        sl__json_string(json, NULL, *pairs + key_length + 1);
    }
    sl__json_end_object(json);
}

void sl__put_strings(struct sl__json_writer *json, const char *key, const char *const *strings)
{
    sl__json_begin_array(json, key);
    for (; strings && *strings; strings++)
        sl__json_string(json, NULL, *strings);
    sl__json_end_array(json);
}

static void put_limit(struct sl__json_writer *json, const char *key, uint64_t limit)
{
    if (limit && limit != SL_UNLIMITED)
        sl__json_uint(json, key, limit);
    else
        sl__json_null(json, key);
}

static void put_mounts(struct sl__json_writer *json, const sl_sandbox_opts *opts)
{
    sl__json_begin_array(json, "mounts");
    for (size_t i = 0; i < opts->mount_count; i++) {
        sl__json_begin_object(json, NULL);
        sl__json_string(json, "source", opts->mounts[i].source);
        sl__json_string(json, "target", opts->mounts[i].target);
        sl__json_bool(json, "writable", opts->mounts[i].flags & SL_MOUNT_WRITABLE);
        sl__json_end_object(json);
    }
    sl__json_end_array(json);
}

void sl__put_order(struct sl__json_writer *json, const sl_driver_order *order)
{
    static const char *const networks[] = {
        [SL_NETWORK_NONE] = "none", [SL_NETWORK_ALL] = "all", [SL_NETWORK_ALLOW] = "allow"};
    const sl_sandbox_opts *opts = order->opts;

    sl__json_string(json, "id", order->id);
    sl__put_pairs(json, "labels", order->labels);
    sl__json_string(json, "image", opts->image);
    sl__json_string(json, "dockerfile", opts->dockerfile);
    sl__json_string(json, "rootfs", opts->rootfs);
    sl__json_string(json, "runtime", opts->runtime);
    sl__json_string(json, "workdir", opts->workdir);
    put_limit(json, "memory_bytes", opts->memory_bytes);
    put_limit(json, "processes", opts->processes);
    put_limit(json, "disk_bytes", opts->disk_bytes);
    put_limit(json, "ttl_ms", opts->ttl_ms);
    if (opts->cpus > 0)
        sl__json_double(json, "cpus", opts->cpus);
    else
        sl__json_null(json, "cpus");
    sl__json_string(json, "network", networks[opts->network]);
    sl__put_strings(json, "allow_hosts", opts->allow_hosts);
    put_mounts(json, opts);
    sl__put_pairs(json, "options", opts->options);
}
