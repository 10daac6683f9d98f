/* The JSON that a provider's service answers with. Nothing here waits. A reply that does not parse
 * is SL_EPROTOCOL, and ambiguous. */
#ifndef SL_PROVIDERS_JSON_REPLY_H
#define SL_PROVIDERS_JSON_REPLY_H

#include "formats/json_reader.h"
#include "net/http.h"

/* A reply that is one JSON object. A zeroed one is empty. */
struct sl__json_reply {
    const struct sl__value *value;
    struct sl__arena arena;
};

/* Hand over an object, or each object of an array. */
sl_status sl__json_reply_rows(sl_bytes json, sl__row_fn on_row, void *context, sl_error *err);

/* Parse one object. The caller frees out->arena whatever the result. */
sl_status sl__json_reply_parse(struct sl__json_reply *out, sl_bytes json, sl_error *err);

/* As sl__http_check(). The server's words are the body's "message", that of its "error", or else
 * the whole body. Words that repeat `secret`, which may be NULL, are left out. */
sl_status sl__json_reply_check(const struct sl__http_response *response, const char *secret,
                               sl_error *err);

/* A member's text as written ("true", "7"), or "" if it or `object` is missing or null. */
const char *sl__member(const struct sl__value *object, const char *key);

#endif
