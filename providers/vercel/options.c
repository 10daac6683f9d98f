/* What a sandbox's options mean to Vercel. */
#include "providers/labels.h"
#include "providers/vercel/vercel.h"
#include "runtime/pairs.h"

sl_status sl__vercel_check(void *state SL_UNUSED, const sl_sandbox_opts *opts, sl_error *err)
{
    if (sl__strings_count(opts->metadata) > 1)
        return sl_fail(
            err, SL_EPROVIDER_FEATURE,
            "metadata may have one key: Vercel allows five tags, and sandloop needs four");
    return sl__cloud_check(opts, err);
}

static void write_tags(struct sl__json_writer *json, const struct sl__order *order)
{
    sl__json_begin_object(json, "tags");
    for (const char *const *pair = order->opts.metadata; pair && *pair; pair++) {
        sl__json_key(json, (sl_bytes){*pair, strcspn(*pair, "=")});
        sl__json_string(json, NULL, strchr(*pair, '=') + 1);
    }
    sl__json_string(json, SL__LABEL_TOKEN, order->token);
    sl__json_string(json, SL__LABEL_BATCH, order->batch);
    sl__json_string(json, SL__LABEL_OWNER, order->owner);
    if (order->opts.attempt)
        sl__json_string(json, SL__LABEL_ATTEMPT, order->opts.attempt);
    sl__json_end_object(json);
}

static void write_allowed(struct sl__json_writer *json, const char *const *hosts)
{
    bool has_subnets = false;

    sl__json_begin_object(json, "allow");
    for (const char *const *host = hosts; *host; host++) {
        if (*sl__cloud_subnet(*host).text) {
            has_subnets = true;
        } else {
            sl__json_begin_array(json, *host); /* of rules */
            sl__json_end_array(json);
        }
    }
    sl__json_end_object(json);
    if (!has_subnets)
        return;
    sl__json_begin_object(json, "subnets");
    sl__json_begin_array(json, "allow");
    for (const char *const *host = hosts; *host; host++) {
        if (*sl__cloud_subnet(*host).text)
            sl__json_string(json, NULL, sl__cloud_subnet(*host).text);
    }
    sl__json_end_array(json);
    sl__json_end_object(json);
}

static void write_network(struct sl__json_writer *json, const sl_sandbox_opts *opts)
{
    sl__json_begin_object(json, "networkPolicy");
    if (sl__strings_count(opts->allow_hosts) > 0)
        write_allowed(json, opts->allow_hosts);
    else
        sl__json_string(json, "mode", opts->network == SL_NETWORK_ALL ? "allow-all" : "deny-all");
    sl__json_end_object(json);
}

void sl__vercel_create_body(struct sl__buffer *out, const struct sl__vercel_box *box,
                            const struct sl__order *order)
{
    const struct sl__vercel *vercel = box->vercel;
    const sl_sandbox_opts *opts = &order->opts;
    struct sl__json_writer json = {.out = out};

    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "projectId", vercel->project);
    sl__json_string(&json, "name", box->name.text);
    if (opts->image)
        sl__json_string(&json, "image", opts->image);
    if (vercel->region)
        sl__json_string(&json, "region", vercel->region);
    if (opts->cpus > 0) {
        sl__json_begin_object(&json, "resources");
        sl__json_uint(&json, "vcpus", (uint64_t)opts->cpus);
        sl__json_end_object(&json);
    }
    sl__json_uint(&json, "timeout", opts->ttl_ms ? opts->ttl_ms : vercel->cloud.terms.lease_ms);
    sl__json_bool(&json, "persistent", false); /* or each stop would store a snapshot */
    write_tags(&json, order);
    write_network(&json, opts);
    sl__json_end_object(&json);
}
