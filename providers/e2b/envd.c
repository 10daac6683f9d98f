/* envd, the daemon in each sandbox, as the carrier of a tether. It is asked for three things: to
 * store the guest, to run it, and to write to its stdin. */
#include "formats/base64.h"
#include "guest/image.h"
#include "net/fault.h"
#include "providers/e2b/e2b.h"
#include "providers/e2b/envelope.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_PING_SECONDS = 50
};

#define GUEST_PATH SL__GUEST_PATH "%s-%u" /* the token, and the number of the upload */
#define AS_ROOT "Basic cm9vdDo="          /* "root:" */
/* An upload cannot set a mode, and a command may have emptied /tmp since. */
#define RUN_UPLOAD "[ -e \"$0\" ] || exit 75; chmod 700 \"$0\" && exec \"$0\" \"$@\""
#define GUEST_IS_GONE 75

struct call {
    const char *path; /* with its query */
    const char *type;
    const char *encoding;
    const struct sl__buffer *body;
};

static sl_deadline call_deadline(const struct sl__e2b_box *box)
{
    return sl_after_ms(box->e2b->api.request_ms);
}

static uint64_t ping_seconds(const struct sl__e2b_box *box)
{
    return SL_MIN(3 * box->e2b->api.request_ms / 1000 + 1, (uint64_t)LONGEST_PING_SECONDS);
}

static sl_status passing(sl_error *err, sl_status status)
{
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, status);
}

/* ---- Calls ---- */

/* E2B's proxy has one answer for a sandbox that is gone, paused, or not yet known to it. */
static sl_status ask_after(const struct sl__e2b_box *box, sl_error *err)
{
    sl_error failure;
    bool paused;

    if (sl__e2b_is_paused(&paused, box->e2b, box->id.text, SL_FOREVER, &failure) ==
        SL_ESANDBOX_NOT_FOUND)
        return sl_fail(err, SL_ELOST, "the sandbox was killed, or its lifetime ended");
    return paused ? sl_fail(err, SL_ELOST, "someone else paused the sandbox") : err->status;
}

static sl_status check(const struct sl__e2b_box *box, const struct sl__http_response *response,
                       sl_error *err)
{
    sl_status rc = sl__json_reply_check(response, box->envd.token, err);

    if (rc == SL_OK)
        return SL_OK;
    if (response->status == 502 && strstr(err->message, "not found"))
        return ask_after(box, err);
    if (response->status == 404 || response->status == 409)
        sl__error_classify(err, SL_FAULT_REJECTED);
    if (response->status == 404)
        rc = SL_ECLOSED;
    else if (rc == SL_EAUTH)
        rc = SL_EGUEST_AUTH;
    sl__error_recode(err, rc);
    sl__error_wrap(err, "envd");
    return rc;
}

/* With `out`, the reply is left for the caller to await. */
static sl_status request(struct sl__http_stream **out, const struct sl__e2b_box *box,
                         struct call call, sl_error *err)
{
    bool is_rpc = strncmp(call.path, "/files", strlen("/files")) != 0;
    struct sl__http_response response = {0};
    struct sl__buffer target = {0};
    char ping[24];

    snprintf(ping, sizeof ping, "%" PRIu64, ping_seconds(box));
    sl__buffer_printf(&target, "%s%s", box->envd.base, call.path);

    struct sl__http_request plain = {
        .method = "POST",
        .target = target.data,
        .headers = SL_HTTP_HEADERS({"E2b-Sandbox-Id", box->id.text}, {"E2b-Sandbox-Port", "49983"},
                                   {"X-Access-Token", box->envd.token}, {"Content-Type", call.type},
                                   {"Content-Encoding", call.encoding},
                                   {"Connect-Protocol-Version", is_rpc ? "1" : NULL},
                                   {"Authorization", out ? AS_ROOT : NULL},
                                   {"Keepalive-Ping-Interval", out ? ping : NULL}),
        .body = sl__buffer_bytes(call.body),
    };
    sl_status rc = sl__explain(err, target.status ? target.status : call.body->status);

    if (rc == SL_OK && out)
        rc = sl__http_start(out, box->e2b->envd, &plain, call_deadline(box), err);
    else if (rc == SL_OK && (rc = sl__http_call(&response, box->e2b->envd, &plain,
                                                call_deadline(box), err)) == SL_OK)
        rc = check(box, &response, err);
    sl__http_response_free(&response);
    sl__buffer_free(&target);
    return rc;
}

/* Each try has a file of its own: one that lands late would make the next "Text file busy". */
static sl_status upload_guest(struct sl__e2b_box *box, sl_error *err)
{
    const char *token = box->tether.name;
    struct sl__buffer form = {0};
    char path[128];
    char type[96];

    snprintf(path, sizeof path, "/files?path=" GUEST_PATH "&username=root", token,
             ++box->envd.uploads);
    if (box->envd.takes_raw_uploads)
        return request(
            NULL, box,
            (struct call){path, "application/octet-stream", "gzip", &box->e2b->packed_guest}, err);

    snprintf(type, sizeof type, "multipart/form-data; boundary=%s", token);
    sl__buffer_printf(
        &form, "--%s\r\nContent-Disposition: form-data; name=\"file\"; filename=\"guest\"\r\n\r\n",
        token);
    sl__buffer_append(&form, sl__guest_image().data, sl__guest_image().size);
    sl__buffer_printf(&form, "\r\n--%s--\r\n", token);

    sl_status rc = request(NULL, box, (struct call){path, type, .body = &form}, err);
    sl__buffer_free(&form);
    return rc;
}

/* It has no Connect-Timeout-Ms, which envd would take as the process's deadline. */
static sl_status start_guest(struct sl__e2b_box *box, const char *const *args, sl_error *err)
{
    struct sl__buffer body = {0};
    struct sl__json_writer json = {.out = &body};
    char path[64];

    snprintf(path, sizeof path, GUEST_PATH, box->tether.name, box->envd.uploads);
    sl__envelope_begin(&body);
    sl__json_begin_object(&json, NULL);
    sl__json_begin_object(&json, "process");
    sl__json_string(&json, "cmd", "/bin/sh");
    sl__json_begin_array(&json, "args");
    sl__json_string(&json, NULL, "-c");
    sl__json_string(&json, NULL, RUN_UPLOAD);
    sl__json_string(&json, NULL, path);
    for (; *args; args++)
        sl__json_string(&json, NULL, *args);
    sl__json_end_array(&json);
    sl__json_string(&json, "cwd", "/");
    sl__json_end_object(&json);
    sl__json_bool(&json, "stdin", true);
    sl__json_end_object(&json);
    sl__envelope_end(&body);

    struct call call = {"/process.Process/Start", "application/connect+json", .body = &body};
    sl_status rc = request(&box->envd.stream, box, call, err);
    sl__buffer_free(&body);
    return rc;
}

static sl_status attach(void *context, const char *const *args, sl_error *err)
{
    struct sl__e2b_box *box = context;
    const struct sl__http_response *response;
    sl_status rc = box->envd.has_guest ? SL_OK : upload_guest(box, err);

    box->envd.has_guest = rc == SL_OK;
    if (rc == SL_OK)
        rc = start_guest(box, args, err);
    if (rc == SL_OK)
        rc = sl__http_await(&response, box->envd.stream, call_deadline(box), err);
    if (rc != SL_OK)
        return rc;
    if (response->status >= 300) /* without its words, the status still tells */
        sl__http_read_all(box->envd.stream, call_deadline(box), err);
    return check(box, response, err);
}

static sl_status send_input(void *context, sl_bytes bytes, sl_error *err)
{
    const struct sl__e2b_box *box = context;
    struct sl__buffer body = {0};

    sl__buffer_printf(&body, "{\"process\":{\"pid\":%" PRIu64 "},\"input\":{\"stdin\":\"",
                      box->envd.pid);
    sl__base64_encode(&body, bytes);
    sl__buffer_puts(&body, "\"}}");

    struct call call = {"/process.Process/SendInput", "application/json", .body = &body};
    sl_status rc = request(NULL, box, call, err);
    sl__buffer_free(&body);
    return rc;
}

/* ---- Events ---- */

static sl_status decode(struct sl__buffer *out, const char *text, sl_error *err)
{
    sl_status rc = sl__base64_decode(out, sl__text(text));

    if (rc == SL_EINVAL)
        return passing(err, sl_fail(err, SL_EPROTOCOL, "envd sent output that is not base64"));
    return sl__explain(err, rc);
}

static sl_status take_data(struct sl__envd *envd, const struct sl__value *data, sl_error *err)
{
    bool is_stdout = *sl__member(data, "stdout");
    sl_status rc = decode(&envd->output, sl__member(data, is_stdout ? "stdout" : "stderr"), err);
    size_t used = strlen(envd->last_words);

    if (rc == SL_OK && !is_stdout) {
        snprintf(envd->last_words + used, sizeof envd->last_words - used, "%s", envd->output.data);
        sl__buffer_truncate(&envd->output, 0);
    }
    return rc;
}

/* A run of `attach` that is replaced exits with 0, and another failure may pass. Other codes
 * are the shell's, which could not run it. */
static sl_status take_end(struct sl__envd *envd, const struct sl__value *end, sl_error *err)
{
    sl_fail(err, SL_EGUEST, "the guest's connection ended with %s%s%.*s", sl__member(end, "status"),
            *envd->last_words ? ": " : "", (int)strcspn(envd->last_words, "\n"), envd->last_words);

    long exit_code = strtol(sl__member(end, "exitCode"), NULL, 10);
    envd->has_guest = exit_code != GUEST_IS_GONE;
    if (exit_code <= 1 || !envd->has_guest)
        return passing(err, SL_EGUEST);
    sl__error_suggest(err,
                      "The template needs /bin/sh, chmod, a /tmp that allows programs, and the "
                      "same architecture as this machine.");
    return SL_EGUEST;
}

static sl_status take_last(const struct sl__value *error, sl_error *err)
{
    const char *code = sl__member(error, "code");

    if (!error)
        return passing(err, sl_fail(err, SL_EGUEST, "envd ended the stream"));
    sl_fail(err, sl__same(code, "unauthenticated") ? SL_EGUEST_AUTH : SL_EGUEST, "envd: %s: %s",
            code, sl__member(error, "message"));
    if (err->status == SL_EGUEST_AUTH || sl__same(code, "invalid_argument"))
        return err->status;
    return passing(err, SL_EGUEST);
}

static sl_status take_envelope(struct sl__envd *envd, const struct sl__envelope *envelope,
                               sl_error *err)
{
    struct sl__json_reply reply;
    sl_status rc = sl__json_reply_parse(&reply, envelope->message, err);
    const struct sl__value *event = sl__value_get(reply.value, "event");

    if (rc == SL_OK && envelope->is_last)
        rc = take_last(sl__value_get(reply.value, "error"), err);
    else if (sl__value_get(event, "start"))
        envd->pid = strtoull(sl__member(sl__value_get(event, "start"), "pid"), NULL, 10);
    else if (sl__value_get(event, "data"))
        rc = take_data(envd, sl__value_get(event, "data"), err);
    else if (sl__value_get(event, "end"))
        rc = take_end(envd, sl__value_get(event, "end"), err);
    sl__arena_free(&reply.arena);
    return rc;
}

/* A stream that misses its ping has died without a word. */
static sl_status read_piece(struct sl__e2b_box *box, sl_error *err)
{
    struct sl__envd *envd = &box->envd;
    uint64_t quiet_ms = box->tether.tape.greeted ? 1000 * ping_seconds(box) : 0;

    if (!envd->piece_due)
        envd->piece_due = call_deadline(box) + quiet_ms;
    sl__allow_rest(box->tether.open);
    sl_status rc = sl__http_read(&envd->unread, envd->stream, envd->piece_due, err);
    sl__allow_rest(false);
    envd->piece_due = 0;
    if (rc == SL_OK && envd->unread.size == 0)
        return passing(err, sl_fail(err, SL_ENETWORK, "envd's stream ended too soon"));
    return rc;
}

static sl_status read_output(sl_bytes *out, void *context, sl_error *err)
{
    struct sl__e2b_box *box = context;
    struct sl__envd *envd = &box->envd;
    sl_status rc = SL_OK;

    sl__buffer_free(&envd->output);
    while (rc == SL_OK && envd->output.size == 0) {
        struct sl__envelope envelope;

        rc = passing(err,
                     sl__explain(err, sl__envelope_next(&envelope, &envd->partial, &envd->unread)));
        if (rc == SL_OK)
            rc = envelope.is_whole ? take_envelope(envd, &envelope, err) : read_piece(box, err);
    }
    *out = sl__buffer_bytes(&envd->output);
    return rc;
}

static void cut(void *context)
{
    const struct sl__e2b_box *box = context;

    if (box->envd.stream)
        sl__http_stream_cut(box->envd.stream);
}

static void detach(void *context)
{
    struct sl__envd *envd = &((struct sl__e2b_box *)context)->envd;

    sl__http_stream_close(envd->stream);
    envd->stream = NULL;
    envd->piece_due = 0;
    envd->unread = sl__text("");
    envd->last_words[0] = '\0';
    sl__buffer_free(&envd->partial);
    sl__buffer_free(&envd->output);
}

const struct sl__tether_ops sl__envd_ops = {attach, read_output, send_input, cut, detach};
