/* What a sandbox's options mean to Daytona. */
#include "net/ascii.h"
#include "providers/daytona/daytona.h"
#include "providers/labels.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

enum {
    LONGEST_ALLOW_LIST = 10,
    MOST_GIB = 1000000,
    MINUTE_MS = 60 * 1000,
};

const char *const sl__daytona_options[] = {"snapshot", "memory_gib", "disk_gib", NULL};

/* 0 if it is unset, or no number. */
static uint32_t gib_of(const sl_sandbox_opts *opts, const char *key)
{
    const char *text = sl__pairs_get(opts->options, key);
    uint32_t gib;

    return text && sl__ascii_number(&gib, sl__text(text), MOST_GIB) ? gib : 0;
}

static sl_status check_size(const sl_sandbox_opts *opts, sl_error *err)
{
    static const char *const keys[] = {"memory_gib", "disk_gib"};
    bool is_sized = opts->cpus > 0;

    for (size_t i = 0; i < SL_COUNT(keys); i++) {
        if (!sl__pairs_get(opts->options, keys[i]))
            continue;
        if (!gib_of(opts, keys[i]))
            return sl_fail(err, SL_EPROVIDER_CONFIG, "%s must be a whole number above 0", keys[i]);
        is_sized = true;
    }
    if (is_sized && !opts->image)
        return sl_fail(err, SL_EPROVIDER_FEATURE,
                       "cpus, memory_gib and disk_gib need an image: a snapshot has its own size");
    return SL_OK;
}

static sl_status check_hosts(const char *const *hosts, sl_error *err)
{
    size_t counts[2] = {0};

    for (; hosts && *hosts; hosts++) {
        if (strpbrk(*hosts, ":,"))
            return sl_fail(err, SL_EPROVIDER_FEATURE,
                           "Daytona can allow only domains and IPv4 ranges, not \"%s\"", *hosts);
        if (++counts[*sl__cloud_subnet(*hosts).text != '\0'] > LONGEST_ALLOW_LIST)
            return sl_fail(err, SL_EPROVIDER_FEATURE, "Daytona can allow %d domains and %d ranges",
                           LONGEST_ALLOW_LIST, LONGEST_ALLOW_LIST);
    }
    return SL_OK;
}

sl_status sl__daytona_check(void *state SL_UNUSED, const sl_sandbox_opts *opts, sl_error *err)
{
    if (opts->image && sl__pairs_get(opts->options, "snapshot"))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "name an image or a snapshot, not both");

    sl_status rc = sl__cloud_check(opts, err);
    if (rc == SL_OK)
        rc = check_size(opts, err);
    return rc == SL_OK ? check_hosts(opts->allow_hosts, err) : rc;
}

uint64_t sl__daytona_minutes(const struct sl__daytona *daytona, uint64_t ttl_ms)
{
    return ((ttl_ms ? ttl_ms : daytona->cloud.terms.lease_ms) - 1) / MINUTE_MS + 1;
}

static bool is_blocked(const sl_sandbox_opts *opts)
{
    return opts->network != SL_NETWORK_ALL && sl__strings_count(opts->allow_hosts) == 0;
}

/* Writes and frees `text`, unless that is empty. */
static void write_text(struct sl__json_writer *json, const char *key, struct sl__buffer *text)
{
    if (text->status != SL_OK)
        json->out->status = text->status;
    if (text->size > 0)
        sl__json_string(json, key, text->data);
    sl__buffer_free(text);
}

static void write_network(struct sl__json_writer *json, const sl_sandbox_opts *opts)
{
    struct sl__buffer subnets = {0};
    struct sl__buffer domains = {0};

    for (const char *const *host = opts->allow_hosts; host && *host; host++) {
        struct sl__cloud_id subnet = sl__cloud_subnet(*host);
        struct sl__buffer *list = *subnet.text ? &subnets : &domains;

        sl__buffer_printf(list, "%s%s", list->size ? "," : "", *subnet.text ? subnet.text : *host);
    }
    sl__json_bool(json, "public", false);
    sl__json_bool(json, "networkBlockAll", is_blocked(opts));
    write_text(json, "networkAllowList", &subnets);
    write_text(json, "domainAllowList", &domains);
}

static void write_image(struct sl__json_writer *json, const sl_sandbox_opts *opts)
{
    struct sl__buffer dockerfile = {0};

    sl__buffer_printf(&dockerfile, "FROM %s\n", opts->image);
    sl__json_begin_object(json, "buildInfo");
    write_text(json, "dockerfileContent", &dockerfile);
    sl__json_end_object(json);
    if (opts->cpus > 0)
        sl__json_uint(json, "cpu", (uint64_t)opts->cpus);
    if (gib_of(opts, "memory_gib"))
        sl__json_uint(json, "memory", gib_of(opts, "memory_gib"));
    if (gib_of(opts, "disk_gib"))
        sl__json_uint(json, "disk", gib_of(opts, "disk_gib"));
}

void sl__daytona_create_body(struct sl__buffer *out, const struct sl__daytona *daytona,
                             const struct sl__order *order)
{
    const sl_sandbox_opts *opts = &order->opts;
    const char *snapshot = sl__pairs_get(opts->options, "snapshot");
    const char *source = opts->image ? opts->image : snapshot;
    uint64_t minutes = sl__daytona_minutes(daytona, opts->ttl_ms);
    struct sl__json_writer json = {.out = out};

    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "name", sl__cloud_name(order->token).text);
    if (opts->image)
        write_image(&json, opts);
    if (snapshot)
        sl__json_string(&json, "snapshot", snapshot);
    if (daytona->target)
        sl__json_string(&json, "target", daytona->target);
    sl__json_uint(&json, "ttlMinutes", minutes);
    /* An older server ignores that, but still ends a sandbox that no one is connected to. */
    sl__json_uint(&json, "autoStopInterval", minutes + 1);
    sl__json_uint(&json, "autoDeleteInterval", 0);
    sl__labels_write(&json, "labels", order, source ? source : "");
    write_network(&json, opts);
    sl__json_end_object(&json);
}

sl_status sl__daytona_verify(const struct sl__value *sandbox, const sl_sandbox_opts *opts,
                             sl_error *err)
{
    bool has_policy = is_blocked(opts) ? sl__same(sl__member(sandbox, "networkBlockAll"), "true")
                                       : *sl__member(sandbox, "networkAllowList") ||
                                             *sl__member(sandbox, "domainAllowList");

    if (opts->network != SL_NETWORK_ALL && !has_policy) {
        sl_fail(err, SL_EUNSUPPORTED, "Daytona did not take the sandbox's network policy");
        sl__error_suggest(err, "Daytona's lower tiers have a fixed policy. To accept it, use "
                               "--set sandbox.network=all.");
        return SL_EUNSUPPORTED;
    }

    sl_status rc = sl__cloud_verify("cpus", (uint64_t)opts->cpus, sl__member(sandbox, "cpu"), err);
    if (rc == SL_OK)
        rc = sl__cloud_verify("memory_gib", gib_of(opts, "memory_gib"),
                              sl__member(sandbox, "memory"), err);
    if (rc == SL_OK)
        rc = sl__cloud_verify("disk_gib", gib_of(opts, "disk_gib"), sl__member(sandbox, "disk"),
                              err);
    return rc;
}
