#include "providers/api.h"

#include "net/lines.h"
#include "runtime/error.h"

#define WHITE_SPACE " \t\r\n"

enum {
    OWN_HEADERS = 2,
    MOST_HEADERS = OWN_HEADERS + 8,
};

/* A request in HTTP's terms, with the storage that this takes. */
struct outgoing {
    struct sl__http_request request;
    struct sl__http_header headers[MOST_HEADERS + 1];
};

static sl_status translate(struct outgoing *out, const struct sl__api *api,
                           const struct sl__api_request *request, sl_error *err)
{
    const char *usual_type = request->body ? "application/json" : NULL;
    size_t count = 0;

    *out = (struct outgoing){
        .request = {
            .method = request->method,
            .target = request->target,
            .headers = out->headers,
            .body = request->body ? sl__buffer_bytes(request->body) : (sl_bytes){0},
            .max_reply = api->max_reply,
            .slow = request->slow,
            .upload = request->upload,
        }};
    if (request->status)
        *request->status = 0;
    if (api->credential.name)
        out->headers[count++] = api->credential;
    out->headers[count++] =
        (struct sl__http_header){"Content-Type", request->type ? request->type : usual_type};
    for (const struct sl__http_header *more = request->headers; more && more->name; more++) {
        if (count == MOST_HEADERS)
            return sl__explain(err, SL_ELIMIT);
        out->headers[count++] = *more;
    }
    if (!request->target)
        return sl__no_memory(err);
    return sl__explain(err, request->body ? request->body->status : SL_OK);
}

static sl_deadline patience(const struct sl__api *api, bool slow, sl_deadline deadline)
{
    sl_deadline usual = slow || !api->request_ms ? SL_FOREVER : sl_after_ms(api->request_ms);

    return SL_MIN(deadline, usual);
}

sl_status sl__api_check(const struct sl__api *api, const struct sl__http_response *response,
                        sl_error *err)
{
    sl_error failure;

    if (sl__json_reply_check(response, api->secret, &failure) == SL_OK)
        return SL_OK;
    if (api->refine)
        api->refine(response, &failure);
    return sl__error_copy(err, &failure);
}

bool sl__api_mentions(const struct sl__http_response *response, const char *words)
{
    return strstr(sl__buffer_bytes(&response->body).data, words) != NULL;
}

sl_status sl__api_exchange(struct sl__http_response *out, const struct sl__api *api,
                           struct sl__api_request request, sl_deadline deadline, sl_error *err)
{
    struct outgoing outgoing;
    sl_status rc = translate(&outgoing, api, &request, err);

    *out = (struct sl__http_response){0};
    if (rc == SL_OK)
        rc = sl__http_call(out, api->http, &outgoing.request, patience(api, request.slow, deadline),
                           err);
    if (request.status)
        *request.status = out->status;
    return rc == SL_OK ? sl__api_check(api, out, err) : rc;
}

sl_status sl__api_call(struct sl__json_reply *out, const struct sl__api *api,
                       struct sl__api_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__http_response response;
    sl_status rc = sl__api_exchange(&response, api, request, deadline, err);

    if (out)
        *out = (struct sl__json_reply){0};
    if (out && rc == SL_OK)
        rc = sl__json_reply_parse(out, sl__buffer_bytes(&response.body), err);
    sl__http_response_free(&response);
    return rc;
}

sl_status sl__api_start(struct sl__http_stream **out, const struct sl__api *api,
                        struct sl__api_request request, sl_deadline deadline, sl_error *err)
{
    struct outgoing outgoing;
    sl_status rc = translate(&outgoing, api, &request, err);

    *out = NULL;
    if (rc != SL_OK)
        return rc;
    return sl__http_start(out, api->http, &outgoing.request, patience(api, request.slow, deadline),
                          err);
}

sl_status sl__api_await(const struct sl__api *api, struct sl__http_stream *stream,
                        sl_deadline deadline, sl_error *err)
{
    const struct sl__http_response *response;
    sl_status rc = sl__http_await(&response, stream, deadline, err);

    if (rc != SL_OK)
        return rc;
    if (response->status >= 300) /* without its words, the status still tells */
        sl__http_read_all(stream, patience(api, false, deadline), err);
    return sl__api_check(api, response, err);
}

static sl_status take_lines(struct sl__json_lines *lines, sl_bytes piece, sl__row_fn on_row,
                            void *context, sl_error *err)
{
    for (;;) {
        sl_bytes line;
        sl_status rc = sl__explain(err, sl__json_lines_next(&line, lines, &piece));

        if (rc != SL_OK || line.size == 0)
            return rc;
        rc = sl__json_reply_rows(line, on_row, context, err);
        if (rc != SL_OK)
            return rc;
    }
}

sl_status sl__api_read_rows(struct sl__http_stream *stream, sl__row_fn on_row, void *context,
                            sl_deadline deadline, sl_error *err)
{
    struct sl__json_lines lines = {0};
    sl_bytes piece;
    sl_status rc;

    do {
        rc = sl__http_read(&piece, stream, deadline, err);
        if (rc == SL_OK)
            rc = take_lines(&lines, piece, on_row, context, err);
    } while (rc == SL_OK && piece.size > 0);
    if (rc == SL_OK)
        rc = sl__json_reply_rows(sl__json_lines_rest(&lines), on_row, context, err);
    sl__json_lines_free(&lines);
    return rc;
}

static const char *variable_of(const struct sl__settings *settings, const char *key)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (sl__same(settings->items[i].key, key) && settings->items[i].variable)
            return settings->items[i].variable;
    }
    return "an option";
}

sl_status sl__api_read_secret(const char **out, const struct sl__settings *settings,
                              const char *key, struct sl__arena *strings, sl_error *err)
{
    const char *given = sl__settings_get(settings, key);
    sl_bytes secret = sl__text(given ? given + strspn(given, WHITE_SPACE) : "");

    while (secret.size > 0 && strchr(WHITE_SPACE, secret.data[secret.size - 1]))
        secret.size--;
    if (secret.size == 0)
        return sl_fail(err, SL_EAUTH_MISSING, "%s is not set: %s supplies it", key,
                       variable_of(settings, key));
    for (size_t i = 0; i < secret.size; i++) {
        if (secret.data[i] <= ' ' || secret.data[i] > '~')
            return sl_fail(err, SL_EAUTH_KEY, "%s (%s) has a character that no key has", key,
                           variable_of(settings, key));
    }
    *out = sl__arena_bytes(strings, secret);
    return *out ? SL_OK : sl__no_memory(err);
}
