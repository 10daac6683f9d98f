/* A pod's exec, as the carrier of a tether. The first byte of each message names its channel. */
#include "net/fault.h"
#include "net/url.h"
#include "providers/kubernetes/kubernetes.h"

#include <stdio.h>

/* Version 5 adds only a way to close stdin, and the API server has to translate it for the node. */
#define PROTOCOL "v4.channel.k8s.io"

enum channel {
    CHANNEL_STDIN,
    CHANNEL_STDOUT,
};

/* An exec that ends, is refused or hangs does not say why, but the watch does. */
static sl_status check_alive(const struct sl__pod *pod, sl_error *err)
{
    if (pod->watched.stage != SL__POD_ENDED)
        return SL_OK;
    return sl__with_fault(err, SL_FAULT_PERMANENT, sl__error_copy(err, &pod->watched.why));
}

static sl_status attach(void *context, const char *const *args, sl_error *err)
{
    struct sl__pod *pod = context;
    struct sl__buffer target = {0};
    int status;

    if (check_alive(pod, err) != SL_OK)
        return err->status;
    sl__buffer_printf(
        &target, "%s/%s/exec?container=" SL__POD_CONTAINER "&stdin=true&stdout=true&stderr=true",
        pod->kube->pods, pod->watched.name);
    sl__url_add_query(&target, "command", SL__POD_GUEST);
    sl__url_add_query(&target, "command", "visit"); /* in place of "attach" */
    for (args++; *args; args++)
        sl__url_add_query(&target, "command", *args);

    sl_status rc = sl__kube_upgrade(&pod->exec.socket, &status, &pod->kube->client,
                                    sl__api_target(&target), PROTOCOL, err);
    if (status == 400 || status == 404) /* it has ended, and the watch is yet to say so */
        sl__error_classify(err, SL_FAULT_REJECTED);
    sl__buffer_free(&target);
    return rc;
}

/* A pong comes after a silence, which is in order only once the guest has spoken. */
static sl_status take_silence(const struct sl__pod *pod, sl_error *err)
{
    if (pod->tether.tape.greeted)
        return check_alive(pod, err);
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                          sl_fail(err, SL_ETIMEDOUT, "the guest does not answer"));
}

static void take_piece(sl_bytes *out, struct sl__pod_exec *exec, struct sl__websocket_piece piece)
{
    size_t used = strlen(exec->last_words);

    if (piece.opcode != SL__WEBSOCKET_CONTINUATION) {
        exec->channel = piece.bytes.data[0];
        piece.bytes = sl__bytes_after(piece.bytes, 1);
    }
    if (exec->channel == CHANNEL_STDOUT)
        *out = piece.bytes;
    else
        snprintf(exec->last_words + used, sizeof exec->last_words - used, "%.*s",
                 (int)piece.bytes.size, piece.bytes.data);
}

static sl_status read_output(sl_bytes *out, void *context, sl_error *err)
{
    struct sl__pod *pod = context;
    sl_status rc = SL_OK;

    *out = sl__text("");
    while (rc == SL_OK && out->size == 0) {
        struct sl__websocket_piece piece;

        rc = sl__websocket_read(&piece, pod->exec.socket, err);
        if (rc == SL_OK && piece.opcode == SL__WEBSOCKET_PONG)
            rc = take_silence(pod, err);
        else if (rc == SL_OK)
            take_piece(out, &pod->exec, piece);
    }
    if (rc == SL_ECLOSED && *pod->exec.last_words)
        sl__error_wrap(err, "the exec ended with %s", pod->exec.last_words);
    return sl__closed_as(err, SL_ENETWORK, rc);
}

/* Any failure has cut the connection. */
static sl_status send_input(void *context, sl_bytes bytes, sl_error *err)
{
    static const char channel = CHANNEL_STDIN;
    const struct sl__pod *pod = context;
    sl_deadline deadline = sl_after_ms(pod->kube->cloud.request_ms);

    if (!pod->exec.socket)
        return sl__unsent(err, SL_ECLOSED);
    if (sl__websocket_write(pod->exec.socket, (sl_bytes){&channel, 1}, bytes, deadline, err) ==
        SL_OK)
        return SL_OK;
    sl__error_recode(err, SL_ECLOSED);
    return SL_ECLOSED;
}

static void cut(void *context)
{
    sl__websocket_cut(((const struct sl__pod *)context)->exec.socket);
}

static void detach(void *context)
{
    struct sl__pod_exec *exec = &((struct sl__pod *)context)->exec;

    sl__websocket_close(exec->socket);
    *exec = (struct sl__pod_exec){0};
}

const struct sl__tether_ops sl__pod_exec_ops = {attach, read_output, send_input, cut, detach};
