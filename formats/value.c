#include "formats/value.h"

#include "runtime/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct sl__value *sl__value_find(const struct sl__value *map, sl_bytes key)
{
    struct sl__value *member = map && map->kind == SL_VALUE_MAP ? map->first : NULL;

    while (member && !sl__bytes_equal(member->key, key))
        member = member->next;
    return member;
}

struct sl__value *sl__value_get(const struct sl__value *map, const char *key)
{
    struct sl__value *member = sl__value_find(map, sl__text(key));

    return member && member->kind != SL_VALUE_NULL ? member : NULL;
}

void sl__value_replace(struct sl__value *map, sl_bytes key, struct sl__value *member)
{
    struct sl__value **slot = &map->first;

    while (*slot && !sl__bytes_equal((*slot)->key, key))
        slot = &(*slot)->next;

    struct sl__value *rest = *slot ? (*slot)->next : NULL;
    if (member) {
        member->key = key;
        member->next = rest;
    }
    *slot = member ? member : rest;
}

size_t sl__value_count(const struct sl__value *parent)
{
    size_t count = 0;

    SL_VALUE_EACH (item, parent)
        count++;
    return count;
}

const char *sl__value_kind_name(const struct sl__value *value)
{
    static const char *const names[] = {
        [SL_VALUE_NULL] = "null",       [SL_VALUE_BOOL] = "a truth value",
        [SL_VALUE_NUMBER] = "a number", [SL_VALUE_STRING] = "a string",
        [SL_VALUE_LIST] = "a list",     [SL_VALUE_MAP] = "a map",
    };

    return names[value->kind];
}

void sl__json_value(struct sl__json_writer *json, const char *key, const struct sl__value *value)
{
    switch (value->kind) {
    case SL_VALUE_NULL:
        sl__json_null(json, key);
        break;
    case SL_VALUE_BOOL:
        sl__json_bool(json, key, value->text.size == strlen("true"));
        break;
    case SL_VALUE_NUMBER:
        sl__json_raw(json, key, value->text);
        break;
    case SL_VALUE_STRING:
        sl__json_bytes(json, key, value->text);
        break;
    case SL_VALUE_LIST:
        sl__json_begin_array(json, key);
        SL_VALUE_EACH (item, value)
            sl__json_value(json, NULL, item);
        sl__json_end_array(json);
        break;
    case SL_VALUE_MAP:
        sl__json_begin_object(json, key);
        SL_VALUE_EACH (member, value) {
            sl__json_key(json, member->key);
            sl__json_value(json, NULL, member);
        }
        sl__json_end_object(json);
        break;
    }
}

sl_status sl__locate(sl_error *err, sl_status status, struct sl__place place)
{
    if (status != SL_OK && place.line > 0)
        sl__error_wrap(err, "%s:%" PRIu64, place.source, place.line);
    else if (status != SL_OK)
        sl__error_wrap(err, "%s", place.source);
    return status;
}

sl_status sl__fail_at(sl_error *err, sl_status status, struct sl__place place, const char *advice,
                      const char *format, ...)
{
    char message[sizeof err->message];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    sl_fail(err, status, "%s", message);
    if (advice)
        sl__error_suggest(err, "%s", advice);
    return sl__locate(err, status, place);
}
