#include "providers/docker/engine.h"

#include "net/fault.h"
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

/* The caller frees `target`, which the result points into. */
static struct sl__api_request with_version(struct sl__buffer *target,
                                           const struct sl__engine *engine,
                                           struct sl__engine_request *request)
{
    *target = (struct sl__buffer){.status = request->target.text.status};
    if (engine->api_minor)
        sl__buffer_printf(target, "/v1.%u", engine->api_minor);
    sl__buffer_append(target, request->target.text.data, request->target.text.size);
    sl__buffer_free(&request->target.text);
    return (struct sl__api_request){
        .method = request->method,
        .target = sl__api_target(target),
        .body = request->json,
        .slow = request->slow,
        .status = request->status,
        .type = request->type,
        .headers = request->headers,
        .upload = request->upload,
    };
}

sl_status sl__engine_exchange(struct sl__http_response *out, const struct sl__engine *engine,
                              struct sl__engine_request request, sl_deadline deadline,
                              sl_error *err)
{
    struct sl__buffer target;
    sl_status rc =
        sl__api_exchange(out, &engine->api, with_version(&target, engine, &request), deadline, err);

    sl__buffer_free(&target);
    return rc;
}

sl_status sl__engine_call(struct sl__json_reply *out, const struct sl__engine *engine,
                          struct sl__engine_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer target;
    sl_status rc =
        sl__api_call(out, &engine->api, with_version(&target, engine, &request), deadline, err);

    sl__buffer_free(&target);
    return rc;
}

sl_status sl__engine_start(struct sl__http_stream **out, const struct sl__engine *engine,
                           struct sl__engine_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__buffer target;
    sl_status rc =
        sl__api_start(out, &engine->api, with_version(&target, engine, &request), deadline, err);

    sl__buffer_free(&target);
    return rc;
}

sl_status sl__engine_hijack(struct sl__conn **out, const struct sl__engine *engine,
                            struct sl__engine_request request, sl_deadline deadline, sl_error *err)
{
    struct sl__http_response response = {0};
    struct sl__buffer target;
    struct sl__http_request upgrade = {
        .method = request.method,
        .target = with_version(&target, engine, &request).target,
        .headers = SL_HTTP_HEADERS({"Content-Type", request.json ? "application/json" : NULL}),
        .body = request.json ? sl__buffer_bytes(request.json) : (sl_bytes){0},
    };
    sl_status rc =
        sl__explain(err, target.status || !request.json ? target.status : request.json->status);

    *out = NULL;
    if (rc == SL_OK)
        rc = sl__http_upgrade(out, &response, engine->api.http, &upgrade, "tcp", deadline, err);
    if (rc == SL_OK && !*out && (rc = sl__api_check(&engine->api, &response, err)) == SL_OK)
        rc =
            sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                           sl_fail(err, SL_EPROTOCOL, "the engine did not switch to a raw stream"));
    if (request.status)
        *request.status = response.status;
    sl__http_response_free(&response);
    sl__buffer_free(&target);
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

    *engine = (struct sl__engine){.api.max_reply = LARGEST_REPLY};
    if (rc == SL_OK)
        rc = sl__http_open(&engine->api.http, &opts, err);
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
    sl__http_close(engine->api.http);
    engine->api.http = NULL;
}
