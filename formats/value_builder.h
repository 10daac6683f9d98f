/* Makes a tree out of a parser's events. It holds the limits that JSON and YAML share, and refuses
 * a key that a map has twice. Set the first four fields and zero the rest. */
#ifndef SL_FORMATS_VALUE_BUILDER_H
#define SL_FORMATS_VALUE_BUILDER_H

#include "formats/value.h"
#include "runtime/arena.h"

#define SL_MOST_VALUES 4000000

struct sl__value_builder {
    struct sl__arena *arena;
    struct sl__place place; /* where the parser is: keep it up to date */
    sl_status bad_input;    /* the code for a duplicate key */
    sl_error *err;

    struct sl__value *root;
    struct sl__value *newest;
    size_t count;
    size_t depth;
    struct {
        struct sl__value *container, *last;
    } open[SL_MOST_NESTING];
    sl_bytes key; /* of the value to come; a NULL pointer if there is none */
    struct sl__place key_place;
};

/* Whether the next event must be a key. */
bool sl__builder_wants_key(const struct sl__value_builder *builder);

/* These two copy their text. A list or a map stays open until sl__builder_close(). */
sl_status sl__builder_key(struct sl__value_builder *builder, sl_bytes key);
sl_status sl__builder_add(struct sl__value_builder *builder, enum sl__value_kind kind,
                          sl_bytes text);

sl_status sl__builder_close(struct sl__value_builder *builder);

/* The finished tree, after which the builder can make another. NULL if it is not finished. */
struct sl__value *sl__builder_take(struct sl__value_builder *builder);

#endif
