/* The JSON that goes to a plugin and comes from it. Nothing here does I/O. */
#ifndef SL_PROVIDERS_PLUGIN_MESSAGES_H
#define SL_PROVIDERS_PLUGIN_MESSAGES_H

#include "providers/json_reply.h"

#include <sandloop/driver.h>

#define SL__PLUGIN_PROTOCOL 1

struct sl__plugin_message {
    uint64_t id; /* of the request that it answers; 0 for a notification */
    const struct sl__value *result;
    const struct sl__value *error;
    struct sl__arena arena;
};

/* Returns SL_OK, SL_EPROTOCOL or SL_ENOMEM. The caller frees out->arena whatever the result. */
sl_status sl__plugin_message_parse(struct sl__plugin_message *out, sl_bytes line);

/* Fail as a message's `error` says. */
sl_status sl__plugin_error(const struct sl__value *error, const char *const *secrets,
                           sl_error *err);

/* "KEY=VALUE" pairs as an object, and strings as an array. */
void sl__put_pairs(struct sl__json_writer *json, const char *key, const char *const *pairs);
void sl__put_strings(struct sl__json_writer *json, const char *key, const char *const *strings);

/* The members that describe a sandbox. */
void sl__put_order(struct sl__json_writer *json, const sl_driver_order *order);

/* A list's items, or a map's members as "KEY=VALUE", in `arena`. NULL `value` gives an empty list.
 * Returns NULL if it is not of that kind, if an item is not text, or if the arena has failed. */
const char *const *sl__strings_of(const struct sl__value *value, enum sl__value_kind kind,
                                  struct sl__arena *arena);

#endif
