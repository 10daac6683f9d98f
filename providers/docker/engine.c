#include "providers/docker/engine.h"

#include "net/fault.h"
#include "net/lines.h"
#include "providers/docker/endpoint.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The versions of the API that we speak: Docker 19.03 and Podman 3 onward. */
enum {
    OLDEST_MINOR = 40,
    NEWEST_MINOR = 52
};

#define LARGEST_REPLY (256 * SL_MIB) /* a list of containers has no paging */

static const struct sl__http_header json_headers[] = {{"Content-Type", "application/json"}, {NULL}};

/* A request in HTTP's terms, with the storage that this takes. */
struct outgoing {
    struct sl__http_request request;
    struct sl__buffer target;
};

struct sl__engine_target sl__engine_path(const char *format, ...)
{
    struct sl__engine_target target = {0};
    char text[512];
    va_list args;

    va_start(args, format);
    size_t size = (size_t)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    sl__buffer_puts(&target.text, text);
    if (size >= sizeof text)
        target.text.status = SL_ELIMIT;
    return target;
}

static sl_status translate(struct outgoing *out, const struct sl__engine *engine,
                           struct sl__engine_request *request, sl_error *err)
{
    sl_status rc = request->target.text.status;

    *out = (struct outgoing){0};
    if (request->status)
        *request->status = 0;
    if (engine->api_minor)
        sl__buffer_printf(&out->target, "/v1.%u", engine->api_minor);
    sl__buffer_append(&out->target, request->target.text.data, request->target.text.size);
    sl__buffer_free(&request->target.text);

    out->request = (struct sl__http_request){
        .method = request->method,
        .target = out->target.data,
        .headers = request->headers || !request->json ? request->headers : json_headers,
        .body = request->json ? sl__buffer_bytes(request->json) : (sl_bytes){0},
        .upload = request->upload,
        .max_reply = LARGEST_REPLY,
        .slow = request->slow,
    };
    if (rc == SL_OK && request->json)
        rc = request->json->status;
    return sl__explain(err, rc == SL_OK ? out->target.status : rc);
}

sl_status sl__engine_exchange(struct sl__http_response *out, const struct sl__engine *engine,
                              struct sl__engine_request request, sl_deadline deadline,
                              sl_error *err)
{
    struct outgoing outgoing;
    sl_status rc = translate(&outgoing, engine, &request, err);

    *out = (struct sl__http_response){0};
    if (rc == SL_OK)
        rc = sl__http_call(out, engine->http, &outgoing.request, deadline, err);
    sl__buffer_free(&outgoing.target);
    if (request.status)
        *request.status = out->status;
    return rc == SL_OK ? sl__json_reply_check(out, NULL, err) : rc;
}

sl_status sl__engine_call(struct sl__json_reply *out, const struct sl__engine *engine,
                          struct sl__engine_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__http_response response;
    sl_status rc = sl__engine_exchange(&response, engine, request, deadline, err);

    if (out)
        *out = (struct sl__json_reply){0};
    if (out && rc == SL_OK)
        rc = sl__json_reply_parse(out, sl__buffer_bytes(&response.body), err);
    sl__http_response_free(&response);
    return rc;
}

sl_status sl__engine_start(struct sl__http_stream **out, const struct sl__engine *engine,
                           struct sl__engine_request request, sl_deadline deadline, sl_error *err)
{
    struct outgoing outgoing;
    sl_status rc = translate(&outgoing, engine, &request, err);

    *out = NULL;
    if (rc == SL_OK)
        rc = sl__http_start(out, engine->http, &outgoing.request, deadline, err);
    sl__buffer_free(&outgoing.target);
    return rc;
}

sl_status sl__engine_await(struct sl__http_stream *stream, sl_deadline deadline, sl_error *err)
{
    const struct sl__http_response *response;
    sl_status rc = sl__http_await(&response, stream, deadline, err);

    if (rc != SL_OK)
        return rc;
    if (response->status >= 300)
        sl__http_read_all(stream, deadline, err); /* without its words, the status still tells */
    return sl__json_reply_check(response, NULL, err);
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

sl_status sl__engine_read_rows(struct sl__http_stream *stream, sl__row_fn on_row, void *context,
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

sl_status sl__engine_hijack(struct sl__conn **out, const struct sl__engine *engine,
                            struct sl__engine_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__http_response response = {0};
    struct outgoing outgoing;
    sl_status rc = translate(&outgoing, engine, &request, err);

    *out = NULL;
    if (rc == SL_OK)
        rc =
            sl__http_upgrade(out, &response, engine->http, &outgoing.request, "tcp", deadline, err);
    if (rc == SL_OK && !*out && (rc = sl__json_reply_check(&response, NULL, err)) == SL_OK)
        rc =
            sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                           sl_fail(err, SL_EPROTOCOL, "the engine did not switch to a raw stream"));
    if (request.status)
        *request.status = response.status;
    sl__http_response_free(&response);
    sl__buffer_free(&outgoing.target);
    return rc;
}

/* 0 for text that is not "1.NN". A later major version counts as very new. */
static unsigned minor_of(const char *version)
{
    char *rest;
    unsigned long major = version ? strtoul(version, &rest, 10) : 0;

    if (major == 0 || *rest != '.')
        return 0;
    unsigned long minor = strtoul(rest + 1, NULL, 10);
    return major == 1 && minor < UINT_MAX ? (unsigned)minor : UINT_MAX;
}

static sl_status choose_version(struct sl__engine *engine, const char *oldest, const char *newest,
                                sl_error *err)
{
    engine->api_minor = SL_MIN(minor_of(newest), (unsigned)NEWEST_MINOR);
    if (engine->api_minor >= OLDEST_MINOR && engine->api_minor >= minor_of(oldest))
        return SL_OK;
    return sl_fail(err, SL_EPROVIDER_VERSION,
                   "the engine speaks API %s to %s, and sandloop speaks 1.%d to 1.%d",
                   *oldest ? oldest : "?", newest, OLDEST_MINOR, NEWEST_MINOR);
}

static sl_status negotiate(struct sl__engine *engine, sl_deadline deadline, sl_error *err)
{
    struct sl__http_response pong;
    struct sl__json_reply range = {0};
    sl_status rc = sl__engine_exchange(
        &pong, engine, (struct sl__engine_request){.target = sl__engine_path("/_ping")}, deadline,
        err);
    const char *newest = rc == SL_OK ? sl__http_header(&pong, "Api-Version") : NULL;
    unsigned minor = minor_of(newest);

    if (rc == SL_OK && minor == 0)
        rc = sl_fail(err, SL_EPROTOCOL, "it answers, but not as a container engine does");
    /* An engine whose newest version we know accepts that one. Otherwise its oldest matters. */
    if (rc == SL_OK && (minor < OLDEST_MINOR || minor > NEWEST_MINOR))
        rc = sl__engine_call(&range, engine,
                             (struct sl__engine_request){.target = sl__engine_path("/version")},
                             deadline, err);
    if (rc == SL_OK) {
        engine->is_podman = sl__http_header(&pong, "Libpod-API-Version") != NULL;
        rc = choose_version(engine, sl__member(range.value, "MinAPIVersion"), newest, err);
    }
    sl__arena_free(&range.arena);
    sl__http_response_free(&pong);
    return rc;
}

sl_status sl__engine_open(struct sl__engine *engine, const struct sl__settings *settings,
                          sl_deadline deadline, sl_error *err)
{
    struct sl__http_opts opts = {.env = (const char *const *)environ};
    struct sl__arena strings = {0};
    sl_status rc = sl__endpoint_options(&opts, settings, &strings, err);

    *engine = (struct sl__engine){0};
    if (rc == SL_OK)
        rc = sl__http_open(&engine->http, &opts, err);
    sl__arena_free(&strings);
    if (rc == SL_OK)
        rc = negotiate(engine, deadline, err);
    if (rc == SL_ECONNECT) { /* an engine that is not there at all is not worth waiting for */
        sl__error_classify(err, SL_FAULT_PERMANENT);
        sl__error_suggest(err, "Start the engine, and check that you may use its socket. "
                               "`sandloop config` shows where its address came from.");
    }
    return rc;
}

void sl__engine_close(struct sl__engine *engine)
{
    sl__http_close(engine->http);
    engine->http = NULL;
}
