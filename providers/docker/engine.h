/* Calls to a Docker or Podman engine. They wait, and make one try.
 *
 * A reply that is not 2xx is an error with the engine's own words: 404 is SL_EPROVIDER_RESOURCE,
 * and the rest are as sl__http_check() has them. */
#ifndef SL_PROVIDERS_DOCKER_ENGINE_H
#define SL_PROVIDERS_DOCKER_ENGINE_H

#include "providers/api.h"

struct sl__engine {
    struct sl__api api;
    unsigned api_minor; /* of version 1 */
    bool is_podman;
};

/* A path and query, without the version. The call that is given one frees it. */
struct sl__engine_target {
    struct sl__buffer text;
};

/* The arguments are not escaped: use net/url.h on `text` for whatever a user wrote. */
struct sl__engine_target sl__engine_path(const char *format, ...) SL_PRINTF(1, 2);

struct sl__engine_request {
    const char *method; /* default GET */
    struct sl__engine_target target;
    const struct sl__buffer *json; /* the body, if there is one; its status is checked */
    const char *type;              /* of a streamed body */
    const struct sl__http_header *headers;
    enum sl__http_upload upload; /* for sl__engine_start() */
    bool slow;                   /* as in net/http.h */
    int *status;                 /* receives the HTTP status, or 0 */
};

/* Connect, and agree on a version. The caller closes it whatever the result. */
sl_status sl__engine_open(struct sl__engine *engine, const struct sl__settings *settings,
                          sl_deadline deadline, sl_error *err);
void sl__engine_close(struct sl__engine *engine);

/* `out` may be NULL. The caller frees out->arena whatever the result. */
sl_status sl__engine_call(struct sl__json_reply *out, const struct sl__engine *engine,
                          struct sl__engine_request request, sl_deadline deadline, sl_error *err);

/* The same, for a caller that wants the headers or an array. It frees *out whatever the result. */
sl_status sl__engine_exchange(struct sl__http_response *out, const struct sl__engine *engine,
                              struct sl__engine_request request, sl_deadline deadline,
                              sl_error *err);

/* Send the head of a streamed call, which goes on as in api.h. The caller owns *out. */
sl_status sl__engine_start(struct sl__http_stream **out, const struct sl__engine *engine,
                           struct sl__engine_request request, sl_deadline deadline, sl_error *err);

/* Hijack a connection, for attach or exec. The caller owns *out. */
sl_status sl__engine_hijack(struct sl__conn **out, const struct sl__engine *engine,
                            struct sl__engine_request request, sl_deadline deadline, sl_error *err);

#endif
