/* The engine's three calls for running a process: create, start and inspect. */
#include "formats/utf8.h"
#include "net/fault.h"
#include "providers/docker/engine_mode.h"

#include <stdlib.h>

enum {
    EXIT_CODE_MS = 10 * 1000,
    FIRST_PAUSE_MS = 5,
    LONGEST_PAUSE_MS = 500,
    /* Docker records an exit before it ends the stream. Podman does so just after. */
    PODMAN_LAG_MS = 2000,
};

static bool is_all_text(const char *const *list)
{
    for (; list && *list; list++) {
        if (sl__utf8_span(sl__text(*list)) != strlen(*list))
            return false;
    }
    return true;
}

static void write_items(struct sl__json_writer *json, const char *const *list)
{
    for (; list && *list; list++)
        sl__json_string(json, NULL, *list);
}

/* As printf's %b reads them. */
static void write_escaped(struct sl__json_writer *json, const char *const *list)
{
    struct sl__buffer item = {0};

    for (; list && *list && item.status == SL_OK; list++) {
        sl__buffer_truncate(&item, 0);
        for (const unsigned char *byte = (const unsigned char *)*list; *byte; byte++)
            sl__buffer_printf(&item, *byte >= 0x80 || *byte == '\\' ? "\\0%03o" : "%c", *byte);
        sl__json_bytes(json, NULL, sl__buffer_bytes(&item));
    }
    if (item.status != SL_OK)
        json->out->status = item.status;
    sl__buffer_free(&item);
}

static void write_body(struct sl__buffer *out, const struct sl__exec_spec *spec)
{
    struct sl__json_writer json = {.out = out};
    bool is_text = is_all_text(spec->args) && is_all_text(spec->more_args);

    sl__json_begin_object(&json, NULL);
    sl__json_begin_array(&json, "Cmd");
    if (!is_text) /* JSON carries nothing else */
        write_items(&json,
                    (const char *[]){"/bin/sh", "-c", sl__script_unescape, "sandloop", NULL});
    write_items(&json, (const char *[]){"/bin/sh", "-c", spec->script, "sandloop", NULL});
    (is_text ? write_items : write_escaped)(&json, spec->args);
    (is_text ? write_items : write_escaped)(&json, spec->more_args);
    sl__json_end_array(&json);
    sl__json_begin_array(&json, "Env");
    write_items(&json, spec->env);
    write_items(&json, spec->more_env);
    sl__json_end_array(&json);
    sl__json_string(&json, "User", spec->user);
    sl__json_bool(&json, "AttachStdin", spec->has_stdin);
    sl__json_bool(&json, "AttachStdout", true);
    sl__json_bool(&json, "AttachStderr", true);
    sl__json_end_object(&json);
}

static sl_status create(struct sl__exec_call *call, const struct sl__exec_spec *spec,
                        sl_deadline deadline, sl_error *err)
{
    struct sl__buffer body = {0};
    struct sl__json_reply reply;
    int status;
    struct sl__engine_request request = {
        "POST", sl__engine_path("/containers/%s/exec", call->container->id), &body,
        .status = &status};

    write_body(&body, spec);
    sl_status rc =
        sl__engine_call(&reply, &call->container->docker->engine, request, deadline, err);
    if (rc == SL_OK)
        rc = sl__take_id(call->id, reply.value, err);
    else if (status == 404 || status == 409)
        rc = sl_fail(err, SL_ELOST, "%s", err->message);
    sl__arena_free(&reply.arena);
    sl__buffer_free(&body);
    return rc;
}

sl_status sl__exec_call_start(struct sl__exec_call *call, const struct sl__exec_spec *spec,
                              sl_deadline deadline, sl_error *err)
{
    if (call->container->wrecked)
        return sl_fail(err, SL_ECRASHED, "the container was killed, to end a command in it");

    if (!is_all_text(spec->more_env))
        return sl_fail(err, SL_EUNSUPPORTED, "exec: engine takes only variables that are UTF-8");

    sl_status rc = create(call, spec, deadline, err);
    if (rc != SL_OK)
        return rc;

    struct sl__buffer body = {0};
    struct sl__engine_request request = {"POST", sl__engine_path("/exec/%s/start", call->id),
                                         &body};
    sl__buffer_puts(&body, "{\"Detach\":false,\"Tty\":false}");
    rc = sl__engine_hijack(&call->stream.conn, &call->container->docker->engine, request, deadline,
                           err);
    sl__buffer_free(&body);
    return rc;
}

sl_status sl__exec_call_inspect(bool *running, int *exit_code, const struct sl__exec_call *call,
                                sl_deadline deadline, sl_error *err)
{
    struct sl__engine_request request = {.target = sl__engine_path("/exec/%s/json", call->id)};
    struct sl__json_reply reply;
    sl_status rc =
        sl__engine_call(&reply, &call->container->docker->engine, request, deadline, err);
    const char *code = sl__member(reply.value, "ExitCode");

    *running = sl__same(sl__member(reply.value, "Running"), "true");
    *exit_code = !*running && *code >= '0' && *code <= '9' ? (int)strtol(code, NULL, 10) : -1;
    sl__arena_free(&reply.arena);
    return rc;
}

sl_status sl__exec_call_exit_code(int *out, const struct sl__exec_call *call, sl_deadline deadline,
                                  sl_error *err)
{
    sl_deadline give_up = SL_MIN(deadline, sl_after_ms(EXIT_CODE_MS));
    sl_deadline cut_after =
        sl_after_ms(call->container->docker->engine.is_podman ? PODMAN_LAG_MS : 0);

    for (uint64_t pause = FIRST_PAUSE_MS;; pause = SL_MIN(2 * pause, (uint64_t)LONGEST_PAUSE_MS)) {
        bool running;
        sl_status rc = sl__exec_call_inspect(&running, out, call, give_up, err);

        if (rc == SL_OK ? *out >= 0 : err->fault == SL_FAULT_PERMANENT)
            return rc;
        /* Its exit code would come in the end, but without the rest of its output. */
        if (running && sl_now() >= cut_after)
            return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                                  sl_fail(err, SL_ENETWORK, "its stream was cut while it ran"));
        if (sl_now() + pause >= give_up || sl_sleep_until(sl_after_ms(pause)) != SL_OK)
            return rc ? rc : sl_fail(err, SL_ETIMEDOUT, "the engine did not say how it ended");
    }
}

sl_status sl__run_script(struct sl__script_result *out, struct sl__container *container,
                         const struct sl__exec_spec *spec, sl_deadline deadline, sl_error *err)
{
    struct sl__exec_call call = {container};
    struct sl__docker_piece piece = {.bytes.size = 1};
    sl_status rc = sl__exec_call_start(&call, spec, deadline, err);

    *out = (struct sl__script_result){0};
    while (rc == SL_OK && piece.bytes.size > 0) {
        rc = sl__hijack_read(&piece, &call.stream, deadline, err);

        size_t kept = SL_MIN(piece.bytes.size, sizeof out->output - 1 - out->size);
        if (rc == SL_OK && kept > 0) {
            memcpy(out->output + out->size, piece.bytes.data, kept);
            out->size += kept;
        }
    }
    if (rc == SL_OK)
        rc = sl__exec_call_exit_code(&out->exit_code, &call, deadline, err);
    sl__conn_close(call.stream.conn);
    return rc;
}
