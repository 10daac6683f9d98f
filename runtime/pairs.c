#include "runtime/pairs.h"

#include <string.h>

size_t sl__strings_count(const char *const *list)
{
    size_t count = 0;

    while (list && list[count])
        count++;
    return count;
}

static const char *value_if_key(const char *pair, const char *key)
{
    size_t length = strlen(key);

    return strncmp(pair, key, length) == 0 && pair[length] == '=' ? pair + length + 1 : NULL;
}

const char *sl__pairs_get(const char *const *pairs, const char *key)
{
    const char *value = NULL;

    for (size_t i = sl__strings_count(pairs); i > 0 && !value; i--)
        value = value_if_key(pairs[i - 1], key);
    return value;
}

const char *sl__pairs_unknown(const char *const *pairs, const char *const *keys)
{
    for (; pairs && *pairs; pairs++) {
        const char *const *key = keys;

        while (key && *key && !value_if_key(*pairs, *key))
            key++;
        if (!key || !*key)
            return *pairs;
    }
    return NULL;
}

const char *sl__pairs_malformed(const char *const *pairs)
{
    for (; pairs && *pairs; pairs++) {
        if (**pairs == '=' || !strchr(*pairs, '='))
            return *pairs;
    }
    return NULL;
}
