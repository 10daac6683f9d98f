/* The tree that JSON and YAML are both read into. It lives in an arena. */
#ifndef SL_FORMATS_VALUE_H
#define SL_FORMATS_VALUE_H

#include "formats/json_writer.h"

/* No tree is deeper, so code may recurse over one. */
#define SL_MOST_NESTING 64

/* Where something was written. */
struct sl__place {
    const char *source; /* a file's name, or a flag */
    uint64_t line;      /* from 1; 0 for what was not written in a file */
};

enum sl__value_kind {
    SL_VALUE_NULL,
    SL_VALUE_BOOL,
    SL_VALUE_NUMBER,
    SL_VALUE_STRING,
    SL_VALUE_LIST,
    SL_VALUE_MAP,
};

struct sl__value {
    enum sl__value_kind kind;
    bool block;              /* its text stands line for line below `place`, as after YAML's "|" */
    struct sl__place place;  /* in a map, that of its key */
    sl_bytes key;            /* in a map; followed by a NUL */
    sl_bytes text;           /* a scalar as it was written, followed by a NUL; it may hold more */
    struct sl__value *first; /* of a list's items or a map's members */
    struct sl__value *next;
};

/* Accepts NULL. */
static inline const struct sl__value *sl__value_first(const struct sl__value *parent)
{
    return parent ? parent->first : NULL;
}

#define SL_VALUE_EACH(item, parent)                                                                \
    for (const struct sl__value *(item) = sl__value_first(parent); (item); (item) = (item)->next)

/* Whether it is a string, a number, true or false. */
static inline bool sl__value_has_text(const struct sl__value *value)
{
    return value->kind >= SL_VALUE_BOOL && value->kind <= SL_VALUE_STRING;
}

/* The member with this key. NULL if there is none, or if `map` is NULL or not a map. */
struct sl__value *sl__value_find(const struct sl__value *map, sl_bytes key);

/* The same, but a member whose value is null counts as absent. */
struct sl__value *sl__value_get(const struct sl__value *map, const char *key);

/* Put `member`, which may be NULL, in the place of the one with this key, or else at the end. */
void sl__value_replace(struct sl__value *map, sl_bytes key, struct sl__value *member);

/* Of items or members. Accepts NULL. */
size_t sl__value_count(const struct sl__value *parent);

/* "a list", "a number", "null" and so on, for messages. */
const char *sl__value_kind_name(const struct sl__value *value);

void sl__json_value(struct sl__json_writer *json, const char *key, const struct sl__value *value);

/* Put "FILE:LINE: " before the error's message. Returns `status`, and lets SL_OK pass. */
sl_status sl__locate(sl_error *err, sl_status status, struct sl__place place);

/* Fail with a message that starts "FILE:LINE: ". A NULL `advice` keeps the code's suggestion. */
sl_status sl__fail_at(sl_error *err, sl_status status, struct sl__place place, const char *advice,
                      const char *format, ...) SL_PRINTF(5, 6);

#endif
