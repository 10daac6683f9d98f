/* Calls to a service that speaks JSON over HTTP. They wait, and make one try.
 *
 * A reply that is not 2xx is an error with the service's own words, unless they repeat the secret.
 * Its code, fault and Retry-After are as sl__http_check() has them, and then as `refine` does. */
#ifndef SL_PROVIDERS_API_H
#define SL_PROVIDERS_API_H

#include "providers/json_reply.h"
#include "sandbox/settings.h"

/* Its user sets what it needs and zeroes the rest. All is borrowed, and may change between calls.
 */
struct sl__api {
    struct sl__http *http;
    struct sl__http_header credential; /* goes with every call, so never name a stranger's URL */
    const char *secret;
    uint64_t request_ms; /* the longest that a call which is not `slow` may take */
    size_t max_reply;    /* as in net/http.h */
    /* Correct the code or fault of an error reply, where its status does not tell enough. */
    void (*refine)(const struct sl__http_response *response, sl_error *err);
};

struct sl__api_request {
    const char *method;            /* default GET */
    const char *target;            /* "/path?query", escaped with net/url.h; NULL is SL_ENOMEM */
    const struct sl__buffer *body; /* if there is one; its status is checked */
    bool slow;                     /* only the deadline bounds it, and it queues apart */
    int *status;                   /* receives the HTTP status, or 0 */
    const char *type;              /* of the body; default application/json */
    const struct sl__http_header *headers; /* at most eight more */
    enum sl__http_upload upload;           /* for sl__api_start() */
};

/* A target that was built in a buffer, or NULL if that failed. */
static inline const char *sl__api_target(const struct sl__buffer *target)
{
    return target->status == SL_OK ? target->data : NULL;
}

/* For a reply that is one object. `out` may be NULL. The caller frees out->arena either way. */
sl_status sl__api_call(struct sl__json_reply *out, const struct sl__api *api,
                       struct sl__api_request request, sl_deadline deadline, sl_error *err);

/* The same, for a caller that wants the headers or an array. The caller frees *out either way. */
sl_status sl__api_exchange(struct sl__http_response *out, const struct sl__api *api,
                           struct sl__api_request request, sl_deadline deadline, sl_error *err);

/* Send the head of a streamed call. The caller owns *out. */
sl_status sl__api_start(struct sl__http_stream **out, const struct sl__api *api,
                        struct sl__api_request request, sl_deadline deadline, sl_error *err);

/* Wait for a streamed call's status, and read the body too if that is an error. */
sl_status sl__api_await(const struct sl__api *api, struct sl__http_stream *stream,
                        sl_deadline deadline, sl_error *err);

/* Read a body of JSON lines, and hand over each as soon as it is whole. `on_row` may wait. */
sl_status sl__api_read_rows(struct sl__http_stream *stream, sl__row_fn on_row, void *context,
                            sl_deadline deadline, sl_error *err);

/* Judge a reply that came some other way, such as the refusal of an upgrade. Does not wait. */
sl_status sl__api_check(const struct sl__api *api, const struct sl__http_response *response,
                        sl_error *err);

/* Whether a reply's body has these words. For a `refine` that has nothing better to go by. */
bool sl__api_mentions(const struct sl__http_response *response, const char *words);

/* The setting `key` as a secret that fits in a header, without the white space that pasting leaves
 * around it. One that is unset is SL_EAUTH_MISSING. *out lives in `strings`. */
sl_status sl__api_read_secret(const char **out, const struct sl__settings *settings,
                              const char *key, struct sl__arena *strings, sl_error *err);

#endif
