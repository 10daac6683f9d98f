/* What a driver's functions answer with. */
#include "feedback/mask.h"
#include "providers/labels.h"
#include "providers/plugin/adapter.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

void sl_reply_add(sl_reply *reply, sl_reply_part part, const char *text)
{
    if (!reply || !text || (size_t)part >= SL_COUNT(reply->parts))
        return;

    const char *copy = sl__arena_string(reply->arena, text);
    reply->failed |= !copy || sl__buffer_append(&reply->parts[part], &copy, sizeof copy) != SL_OK;
}

const char *const *sl__reply_list(sl_reply *reply, sl_reply_part part)
{
    sl_bytes pointers = sl__buffer_bytes(&reply->parts[part]);
    const char **list = sl__arena_alloc(reply->arena, 1, pointers.size + sizeof *list);

    return list ? memcpy(list, pointers.data, pointers.size) : NULL;
}

const char *sl__reply_text(const sl_reply *reply, sl_reply_part part, const char *usual)
{
    const struct sl__buffer *pointers = &reply->parts[part];

    if (pointers->size > 0)
        memcpy(&usual, pointers->data + pointers->size - sizeof usual, sizeof usual);
    return usual;
}

sl_status sl__reply_end(sl_reply *reply, const struct sl__adapter *adapter, sl_status rc,
                        sl_error *err)
{
    for (size_t part = 0; part < SL_COUNT(reply->parts); part++)
        sl__buffer_free(&reply->parts[part]);
    if (rc == SL_OK)
        return reply->failed || (reply->arena && reply->arena->failed) ? sl__no_memory(err) : SL_OK;
    sl__error_adopt(err, rc, err);
    sl__mask_error(err, adapter->secrets);
    return rc;
}

const char *const *sl__order_labels(const struct sl__order *order, struct sl__arena *arena)
{
    const char *const ours[][2] = {
        {SL__LABEL_TOKEN, order->token},          {SL__LABEL_BATCH, order->batch},
        {SL__LABEL_OWNER, order->owner},          {SL__LABEL_IMAGE, order->opts.image},
        {SL__LABEL_ATTEMPT, order->opts.attempt},
    };
    size_t count = sl__strings_count(order->opts.metadata);
    const char **labels = sl__arena_alloc(arena, count + SL_COUNT(ours) + 1, sizeof *labels);

    for (size_t i = 0; labels && i < count; i++)
        labels[i] = order->opts.metadata[i];
    for (size_t i = 0; labels && i < SL_COUNT(ours); i++) {
        if (ours[i][1])
            labels[count++] = sl__arena_printf(arena, "%s=%s", ours[i][0], ours[i][1]);
    }
    return labels;
}

/* What is listed may be removed, so only what has our labels counts. */
void sl_reply_sandbox(sl_reply *reply, const char *id, const char *const *labels, int64_t created)
{
    const struct sl__query *query = reply ? reply->query : NULL;
    struct sl__record record = {
        .id = id,
        .token = sl__pairs_get(labels, SL__LABEL_TOKEN),
        .owner = sl__pairs_get(labels, SL__LABEL_OWNER),
        .attempt = sl__pairs_get(labels, SL__LABEL_ATTEMPT),
        .image = sl__pairs_get(labels, SL__LABEL_IMAGE),
        .created = created,
    };
    sl_error ignored;

    if (query && id && record.token && record.owner &&
        (!query->token || sl__same(query->token, record.token)) &&
        (!query->batch || sl__same(query->batch, sl__pairs_get(labels, SL__LABEL_BATCH))))
        reply->failed |= query->visit(query->context, &record, &ignored) != SL_OK;
}
