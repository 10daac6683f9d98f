/* A session's files and commands, as the carrier of a tether. */
#include "formats/base64.h"
#include "net/fault.h"
#include "providers/vercel/vercel.h"

#include <stdio.h>

#define LARGEST_RECORD (8 * SL_MIB)

static sl_status lost_if_missing(sl_error *err, sl_status status)
{
    if (status != SL_EPROVIDER_RESOURCE)
        return status;
    return sl_fail(err, SL_ELOST, "the sandbox was deleted");
}

/* An archive names its files, so each is packed anew. */
static sl_status upload(void *context, const char *path, sl_error *err)
{
    const struct sl__vercel_box *box = context;
    struct sl__vercel_target target = sl__vercel_session_target(box, "/fs/write");
    struct sl__buffer archive = {0};
    struct sl__api_request request = {"POST", target.text, &archive, .type = "application/gzip",
                                      .headers = SL_HTTP_HEADERS({"x-cwd", "/"})};
    sl_status rc = sl__pack_guest(&archive, path + 1, err);

    if (rc == SL_OK)
        rc = sl__api_call(NULL, &box->vercel->api, request, SL_FOREVER, err);
    sl__buffer_free(&archive);
    return lost_if_missing(err, rc);
}

static sl_status start(void *context, const char *const *argv, sl_error *err)
{
    struct sl__vercel_box *box = context;
    const struct sl__api *api = &box->vercel->api;
    struct sl__vercel_target target = sl__vercel_session_target(box, "/cmd?wait=true&logs=true");
    struct sl__buffer body = {0};
    struct sl__json_writer json = {.out = &body};

    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "command", argv[0]);
    sl__json_begin_array(&json, "args");
    for (argv++; *argv; argv++)
        sl__json_string(&json, NULL, *argv);
    sl__json_end_array(&json);
    sl__json_string(&json, "cwd", "/");
    sl__json_bool(&json, "sudo", true);
    sl__json_bool(&json, "wait", true);
    sl__json_bool(&json, "logs", true);
    sl__json_bool(&json, "attachStdin", true);
    sl__json_end_object(&json);
    box->records = (struct sl__json_lines){.limit = LARGEST_RECORD};
    box->unread = sl__text("");

    sl_status rc = sl__api_start(
        &box->stream, api, (struct sl__api_request){"POST", target.text, &body}, SL_FOREVER, err);
    sl__buffer_free(&body);
    if (rc == SL_OK)
        rc = sl__api_await(api, box->stream, sl_after_ms(api->request_ms), err);
    return lost_if_missing(err, rc);
}

static sl_status take_record(sl_bytes *out, struct sl__vercel_box *box, sl_error *err)
{
    const struct sl__value *command = sl__value_get(box->record.value, "command");
    const struct sl__value *data = sl__value_get(box->record.value, "data");

    if (sl__value_get(command, "exitCode"))
        return sl__explain(err, SL_ECLOSED);
    if (command)
        return sl__cloud_take_id(&box->command, command, "id", err);
    if (data && data->kind == SL_VALUE_STRING)
        *out = data->text;
    else if (data) /* if the sandbox has stopped, the next call says so */
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                              sl_fail(err, SL_ENETWORK, "Vercel lost its stream to the sandbox"));
    return SL_OK;
}

static sl_status read_output(sl_bytes *out, void *context, sl_deadline deadline, sl_error *err)
{
    struct sl__vercel_box *box = context;
    sl_bytes line;
    sl_status rc = sl__explain(err, sl__json_lines_next(&line, &box->records, &box->unread));

    *out = sl__text("");
    sl__arena_free(&box->record.arena);
    if (rc == SL_OK && line.size > 0) {
        rc = sl__json_reply_parse(&box->record, line, err);
        return rc == SL_OK ? take_record(out, box, err) : rc;
    }
    if (rc == SL_OK)
        rc = sl__http_read(&box->unread, box->stream, deadline, err);
    if (rc == SL_OK && box->unread.size == 0)
        rc = sl_fail(err, SL_ENETWORK, "Vercel's stream ended too soon");
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, rc);
}

/* It gives no offset, since the tether has its own. */
static sl_status send_input(void *context, sl_bytes text, sl_error *err)
{
    const struct sl__vercel_box *box = context;
    char path[sizeof box->command + sizeof "/cmd//stdin"];
    struct sl__buffer body = {0};

    snprintf(path, sizeof path, "/cmd/%s/stdin", box->command.text);
    sl__buffer_puts(&body, "{\"data\":\"");
    sl__base64_encode(&body, text);
    sl__buffer_puts(&body, "\"}");

    struct sl__vercel_target target = sl__vercel_session_target(box, path);
    sl_status rc =
        sl__api_call(NULL, &box->vercel->api, (struct sl__api_request){"POST", target.text, &body},
                     SL_FOREVER, err);
    sl__buffer_free(&body);
    return rc;
}

static void cut(void *context)
{
    const struct sl__vercel_box *box = context;

    if (box->stream)
        sl__http_stream_cut(box->stream);
}

static void stop(void *context)
{
    struct sl__vercel_box *box = context;

    sl__http_stream_close(box->stream);
    box->stream = NULL;
    sl__json_lines_free(&box->records);
    sl__arena_free(&box->record.arena);
}

const struct sl__text_ops sl__vercel_commands = {upload, start, read_output, send_input, cut, stop};
