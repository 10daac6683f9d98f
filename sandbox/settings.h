/* A provider's settings, each with the place that it came from. */
#ifndef SL_SANDBOX_SETTINGS_H
#define SL_SANDBOX_SETTINGS_H

#include "runtime/arena.h"

#include <sandloop/error.h>

struct sl__setting {
    const char *key;
    const char *variable; /* of the environment, where an empty one counts as unset; or NULL */
    const char *value;    /* in a driver's table, the default; or NULL */
    bool secret;
    const char *source; /* "default", "option", a variable's name, or whatever was discovered */
};

struct sl__settings {
    struct sl__setting *items;
    size_t count;
    struct sl__arena arena;
};

/* Those of `table` and those that every provider has: from `given` pairs, else the environment,
 * else their defaults. A given key that is in neither is SL_EPROVIDER_CONFIG. The caller frees
 * *out whatever the result. */
sl_status sl__settings_read(struct sl__settings *out, const struct sl__setting *table,
                            const char *const *given, sl_error *err);

const char *sl__settings_get(const struct sl__settings *settings, const char *key);

/* A setting that has a default, as a duration that is neither zero nor unlimited. */
sl_status sl__settings_duration(uint64_t *ms, const struct sl__settings *settings, const char *key,
                                sl_error *err);

/* Copies both strings. Running out of memory shows in settings->arena.failed. */
void sl__settings_set(struct sl__settings *settings, const char *key, const char *value,
                      const char *source);

void sl__settings_free(struct sl__settings *settings);

#endif
