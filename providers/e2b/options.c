/* What a sandbox's options mean to E2B. */
#include "providers/e2b/e2b.h"
#include "runtime/pairs.h"

#include <strings.h>

#define DEFAULT_TEMPLATE "base"

const char *const sl__e2b_options[] = {"public_ports", NULL};

bool sl__e2b_has_public_ports(const sl_sandbox_opts *opts)
{
    const char *value = sl__pairs_get(opts->options, "public_ports");

    return value && strcasecmp(value, "true") == 0;
}

sl_status sl__e2b_check(void *state SL_UNUSED, const sl_sandbox_opts *opts, sl_error *err)
{
    const char *ports = sl__pairs_get(opts->options, "public_ports");

    if (ports && !sl__e2b_has_public_ports(opts) && strcasecmp(ports, "false") != 0)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "public_ports must be true or false");
    return sl__cloud_check(opts, err);
}

uint64_t sl__e2b_lifetime(const struct sl__e2b *e2b, uint64_t ttl_ms)
{
    return ((ttl_ms ? ttl_ms : e2b->cloud.terms.lease_ms) - 1) / 1000 + 1;
}

static void write_list(struct sl__json_writer *json, const char *key, const char *const *items)
{
    sl__json_begin_array(json, key);
    for (; items && *items; items++)
        sl__json_string(json, NULL, *items);
    sl__json_end_array(json);
}

/* Left to itself, E2B opens every port to the world, whatever may or may not go out. */
static void write_network(struct sl__json_writer *json, const sl_sandbox_opts *opts)
{
    bool some = opts->network == SL_NETWORK_ALLOW && sl__strings_count(opts->allow_hosts) > 0;

    sl__json_bool(json, "allow_internet_access", some || opts->network == SL_NETWORK_ALL);
    sl__json_begin_object(json, "network");
    sl__json_bool(json, "allowPublicTraffic", sl__e2b_has_public_ports(opts));
    if (some) {
        write_list(json, "allowOut", opts->allow_hosts);
        write_list(json, "denyOut", (const char *[]){"0.0.0.0/0", NULL});
    }
    sl__json_end_object(json);
}

void sl__e2b_create_body(struct sl__buffer *out, const struct sl__e2b *e2b,
                         const struct sl__order *order)
{
    const char *template = order->opts.image ? order->opts.image : DEFAULT_TEMPLATE;
    struct sl__json_writer json = {.out = out};

    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "templateID", template);
    sl__json_uint(&json, "timeout", sl__e2b_lifetime(e2b, order->opts.ttl_ms));
    sl__json_bool(&json, "secure", true);
    if (order->registry)
        sl__json_bool(&json, "autoPause", true);
    sl__labels_write(&json, "metadata", order, template);
    write_network(&json, &order->opts);
    sl__json_end_object(&json);
}
