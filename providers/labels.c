#include "providers/labels.h"

sl_status sl__labels_check(const sl_sandbox_opts *opts, sl_error *err)
{
    for (const char *const *pair = opts->metadata; pair && *pair; pair++) {
        if (strncmp(*pair, SL__LABEL_PREFIX, strlen(SL__LABEL_PREFIX)) == 0)
            return sl_fail(err, SL_EPROVIDER_CONFIG,
                           "metadata keys that start with \"" SL__LABEL_PREFIX "\" are taken");
    }
    return SL_OK;
}

void sl__labels_write(struct sl__json_writer *json, const char *key, const struct sl__order *order,
                      const char *image)
{
    sl__json_begin_object(json, key);
    for (const char *const *pair = order->opts.metadata; pair && *pair; pair++) {
        size_t key_length = strcspn(*pair, "=");

        sl__json_key(json, (sl_bytes){*pair, key_length});
        sl__json_string(json, NULL, *pair + key_length + 1);
    }
    sl__json_string(json, SL__LABEL_TOKEN, order->token);
    sl__json_string(json, SL__LABEL_BATCH, order->batch);
    sl__json_string(json, SL__LABEL_OWNER, order->owner);
    sl__json_string(json, SL__LABEL_IMAGE, image);
    sl__json_string(json, SL__LABEL_ATTEMPT, order->opts.attempt ? order->opts.attempt : "");
    if (order->registry)
        sl__json_string(json, SL__LABEL_REGISTRY, order->registry);
    sl__json_end_object(json);
}

bool sl__labels_read(struct sl__record *record, const struct sl__value *labels,
                     const struct sl__query *query)
{
    record->token = sl__member(labels, SL__LABEL_TOKEN);
    record->owner = sl__member(labels, SL__LABEL_OWNER);
    record->attempt = sl__member(labels, SL__LABEL_ATTEMPT);
    record->image = sl__member(labels, SL__LABEL_IMAGE);
    record->registry = sl__member(labels, SL__LABEL_REGISTRY);
    return *record->token && (!query->token || sl__same(query->token, record->token)) &&
           (!query->batch || sl__same(query->batch, sl__member(labels, SL__LABEL_BATCH)));
}
