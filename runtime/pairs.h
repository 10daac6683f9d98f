/* NULL-ended lists of strings, and "KEY=VALUE" pairs in them. A NULL list is empty. */
#ifndef SL_RUNTIME_PAIRS_H
#define SL_RUNTIME_PAIRS_H

#include <stddef.h>

size_t sl__strings_count(const char *const *list);

/* The value of the last pair with this key, or NULL. */
const char *sl__pairs_get(const char *const *pairs, const char *key);

/* The first pair whose key is not in `keys`, or NULL. */
const char *sl__pairs_unknown(const char *const *pairs, const char *const *keys);

/* The first item that has no key or no "=", or NULL. */
const char *sl__pairs_malformed(const char *const *pairs);

#endif
