/* The toolbox, which is the server in each sandbox, as the carrier of a tether. A session is a
 * shell that runs one command at a time, so each connection has its own. */
#include "guest/image.h"
#include "net/fault.h"
#include "providers/daytona/daytona.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* The toolbox runs as the image's user. These lines suit sh, bash and zsh. */
#define AS_ROOT                                                                                    \
    "if [ \"$(id -u)\" != 0 ] && sudo -nE true 2>/dev/null; "                                      \
    "then set -- sudo -nE env \"PATH=$PATH\"; else set --; fi; "

#define PROBE "/tmp/.sandloop-room"

/* The proxy has no status of its own for a sandbox that is gone, so the control plane is asked. */
static sl_status diagnose(const struct sl__daytona_box *box, sl_status status, sl_error *err)
{
    struct sl__json_reply reply;
    sl_error failure;

    if (status != SL_EPROVIDER && status != SL_EPROVIDER_RESOURCE && status != SL_EAUTH_KEY)
        return status;

    sl_status rc = sl__daytona_get(&reply, box->daytona, box->id.text, SL_FOREVER, &failure);
    bool is_gone = rc == SL_OK ? !sl__same(sl__member(reply.value, "state"), "started")
                               : rc == SL_EPROVIDER_RESOURCE;
    sl__arena_free(&reply.arena);
    if (is_gone)
        return sl_fail(err, SL_ELOST, "the sandbox was stopped, or its lifetime ended");
    if (rc == SL_EAUTH_KEY)
        return sl__error_copy(err, &failure);
    sl__error_wrap(err, "toolbox");
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, status);
}

static sl_status call(struct sl__json_reply *out, const struct sl__daytona_box *box,
                      struct sl__api_request request, sl_error *err, const char *format, ...)
    SL_PRINTF(5, 6);

static sl_status call(struct sl__json_reply *out, const struct sl__daytona_box *box,
                      struct sl__api_request request, sl_error *err, const char *format, ...)
{
    struct sl__buffer target = {0};
    char path[256];
    va_list args;

    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    sl__buffer_printf(&target, "%s%s", box->toolbox.data, path);
    request.target = sl__api_target(&target);

    sl_status rc = sl__api_call(out, &box->daytona->api, request, SL_FOREVER, err);
    sl__buffer_free(&target);
    return rc;
}

static sl_status upload(void *context, const char *path, sl_error *err)
{
    const struct sl__buffer guest = {(char *)sl__guest_image().data, sl__guest_image().size};
    struct sl__api_request request = {"POST", .body = &guest, .type = "application/octet-stream"};

    return diagnose(context, call(NULL, context, request, err, "/files/upload-v2?path=%s", path),
                    err);
}

/* To delete the one before frees its log. If that fails, the log goes with the sandbox. */
static sl_status open_session(struct sl__daytona_box *box, sl_error *err)
{
    struct sl__buffer body = {0};

    if (*box->session.text)
        call(NULL, box, (struct sl__api_request){"DELETE"}, err, "/process/session/%s",
             box->session.text);
    snprintf(box->session.text, sizeof box->session.text, "%s-%" PRIu64, box->text.tether.name,
             ++box->sessions);
    sl__buffer_printf(&body, "{\"sessionId\":\"%s\"}", box->session.text);

    sl_status rc =
        call(NULL, box, (struct sl__api_request){"POST", .body = &body}, err, "/process/session");
    sl__buffer_free(&body);
    return rc;
}

static sl_status run(struct sl__daytona_box *box, const char *const *argv, sl_error *err)
{
    struct sl__buffer line = {0};
    struct sl__buffer body = {0};
    struct sl__json_writer json = {.out = &body};
    struct sl__json_reply reply = {0};

    /* An upload cannot set a mode. */
    sl__buffer_printf(&line, AS_ROOT "chmod 700 %s && \"$@\"", argv[0]);
    for (; *argv; argv++)
        sl__buffer_printf(&line, " %s", *argv);
    sl__json_begin_object(&json, NULL);
    sl__json_bytes(&json, "command", sl__buffer_bytes(&line));
    sl__json_bool(&json, "runAsync", true);
    sl__json_bool(&json, "suppressInputEcho", true);
    sl__json_end_object(&json);

    sl_status rc = sl__explain(err, line.status);
    if (rc == SL_OK)
        rc = call(&reply, box, (struct sl__api_request){"POST", .body = &body}, err,
                  "/process/session/%s/exec", box->session.text);
    if (rc == SL_OK)
        rc = sl__cloud_take_id(&box->command, reply.value, "cmdId", err);
    sl__arena_free(&reply.arena);
    sl__buffer_free(&line);
    sl__buffer_free(&body);
    return rc;
}

static sl_status follow_log(struct sl__daytona_box *box, sl_error *err)
{
    const struct sl__api *api = &box->daytona->api;
    struct sl__http_response refusal = {0};
    struct sl__buffer target = {0};
    sl_status rc = sl__explain(
        err, sl__buffer_printf(&target, "%s/process/session/%s/command/%s/logs?follow=true",
                               box->toolbox.data, box->session.text, box->command.text));
    struct sl__websocket_request request = {target.data, api->credential,
                                            .quiet_ms = 3 * api->request_ms / 2};

    if (rc == SL_OK)
        rc = sl__websocket_open(&box->log, &refusal, api->http, &request,
                                sl_after_ms(api->request_ms), err);
    if (rc == SL_OK && !box->log)
        rc = sl__api_check(api, &refusal, err);
    sl__http_response_free(&refusal);
    sl__buffer_free(&target);
    return rc;
}

static sl_status start(void *context, const char *const *argv, sl_error *err)
{
    sl_status rc = open_session(context, err);

    if (rc == SL_OK)
        rc = run(context, argv, err);
    if (rc == SL_OK)
        rc = follow_log(context, err);
    return diagnose(context, rc, err);
}

/* The socket notices its own silence. A pong shows only that the toolbox is alive. */
static sl_status read_output(sl_bytes *out, void *context, sl_deadline deadline SL_UNUSED,
                             sl_error *err)
{
    const struct sl__daytona_box *box = context;
    struct sl__websocket_piece piece;
    sl_status rc = sl__websocket_read(&piece, box->log, err);

    *out = sl__text("");
    if (rc == SL_OK && piece.opcode != SL__WEBSOCKET_PONG)
        *out = piece.bytes;
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc);
}

static sl_status send_input(void *context, sl_bytes text, sl_error *err)
{
    const struct sl__daytona_box *box = context;
    struct sl__buffer body = {0};

    /* The line needs no escapes, and the toolbox puts its newline back. */
    sl__buffer_puts(&body, "{\"data\":\"");
    sl__buffer_append(&body, text.data, text.size - 1);
    sl__buffer_puts(&body, "\"}");

    sl_status rc =
        call(NULL, box, (struct sl__api_request){"POST", .body = &body}, err,
             "/process/session/%s/command/%s/input", box->session.text, box->command.text);
    sl__buffer_free(&body);
    return rc;
}

static void cut(void *context)
{
    sl__websocket_cut(((struct sl__daytona_box *)context)->log);
}

static void stop(void *context)
{
    struct sl__daytona_box *box = context;

    sl__websocket_close(box->log);
    box->log = NULL;
}

/* A session's output goes through a file on that disk, and this call's does not. */
static bool is_disk_full(void *context)
{
    static const char probe[] = "{\"command\":\"(set -C; LC_ALL=C head -c 65536 /dev/zero >" PROBE
                                ") 2>&1; rm -f " PROBE "\"}";
    const struct sl__buffer body = {(char *)probe, sizeof probe - 1};
    struct sl__json_reply reply;
    sl_error ignored;

    call(&reply, context, (struct sl__api_request){"POST", .body = &body}, &ignored,
         "/process/execute");

    const char *words = sl__member(reply.value, "result");
    bool is_full = strcasestr(words, "no space left") || strcasestr(words, "quota exceeded");
    sl__arena_free(&reply.arena);
    return is_full;
}

const struct sl__text_ops sl__daytona_toolbox = {upload, start, read_output, send_input,
                                                 cut,    stop,  is_disk_full};
