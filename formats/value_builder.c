#include "formats/value_builder.h"

#include "runtime/error.h"
#include "runtime/map.h"

/* Up to this many keys, comparing each pair is quicker than hashing. */
enum {
    FEW_KEYS = 16
};

bool sl__builder_wants_key(const struct sl__value_builder *builder)
{
    return builder->depth > 0 && !builder->key.data &&
           builder->open[builder->depth - 1].container->kind == SL_VALUE_MAP;
}

sl_status sl__builder_key(struct sl__value_builder *builder, sl_bytes key)
{
    builder->key = (sl_bytes){sl__arena_bytes(builder->arena, key), key.size};
    builder->key_place = builder->place;
    return builder->key.data ? SL_OK : sl__no_memory(builder->err);
}

static void attach(struct sl__value_builder *builder, struct sl__value *value)
{
    builder->newest = value;
    if (builder->depth == 0) {
        builder->root = value;
        return;
    }

    struct sl__value **last = &builder->open[builder->depth - 1].last;
    *(*last ? &(*last)->next : &builder->open[builder->depth - 1].container->first) = value;
    *last = value;
}

sl_status sl__builder_add(struct sl__value_builder *builder, enum sl__value_kind kind,
                          sl_bytes text)
{
    bool container = kind == SL_VALUE_LIST || kind == SL_VALUE_MAP;

    if (container && builder->depth == SL_MOST_NESTING)
        return sl__fail_at(builder->err, SL_ELIMIT, builder->place, "Make the data flatter.",
                           "lists and maps are nested more than %d deep", SL_MOST_NESTING);
    if (++builder->count > SL_MOST_VALUES)
        return sl__fail_at(builder->err, SL_ELIMIT, builder->place, NULL,
                           "more than %d values in one row or document", SL_MOST_VALUES);

    struct sl__value *value = sl__arena_alloc(builder->arena, 1, sizeof *value);
    const char *copy = text.size > 0 ? sl__arena_bytes(builder->arena, text) : "";
    if (!value || !copy)
        return sl__no_memory(builder->err);
    value->kind = kind;
    value->text = (sl_bytes){copy, text.size};
    value->key = builder->key;
    value->place = builder->key.data ? builder->key_place : builder->place;
    builder->key = (sl_bytes){0};
    attach(builder, value);
    if (container) {
        builder->open[builder->depth].container = value;
        builder->open[builder->depth++].last = NULL;
    }
    return SL_OK;
}

static sl_status refuse_duplicate(struct sl__value_builder *builder, const struct sl__value *member)
{
    return sl__fail_at(builder->err, builder->bad_input, member->place, "Keep one of the two.",
                       "the key \"%.80s\" is there twice", member->key.data);
}

static sl_status check_many_keys(struct sl__value_builder *builder, const struct sl__value *map)
{
    struct sl__map seen = {0};
    sl_status rc = SL_OK;

    for (const struct sl__value *member = map->first; member && rc == SL_OK;
         member = member->next) {
        uint64_t *times = sl__map_put(&seen, member->key);

        if (!times)
            rc = sl__no_memory(builder->err);
        else if (++*times > 1)
            rc = refuse_duplicate(builder, member);
    }
    sl__map_free(&seen);
    return rc;
}

sl_status sl__builder_close(struct sl__value_builder *builder)
{
    const struct sl__value *container = builder->open[--builder->depth].container;

    if (container->kind != SL_VALUE_MAP)
        return SL_OK;
    if (sl__value_count(container) > FEW_KEYS)
        return check_many_keys(builder, container);
    SL_VALUE_EACH (member, container) {
        if (sl__value_find(container, member->key) != member)
            return refuse_duplicate(builder, member);
    }
    return SL_OK;
}

struct sl__value *sl__builder_take(struct sl__value_builder *builder)
{
    struct sl__value *root = builder->depth == 0 ? builder->root : NULL;

    if (root) {
        builder->root = NULL;
        builder->count = 0;
    }
    return root;
}
