/* A container's life, whichever way commands get into it. */
#include "net/fault.h"
#include "providers/docker/docker.h"
#include "runtime/pairs.h"

#include <stdio.h>
#include <stdlib.h>

#define STRINGIFY(text) #text
#define ID_PAIR(id) STRINGIFY(id) ":" STRINGIFY(id)

enum {
    NOT_MODIFIED = 304,
    BAD_REQUEST = 400,
    NOT_FOUND = 404,
    CONFLICT = 409
};

sl_status sl__take_id(char out[72], const struct sl__value *reply, sl_error *err)
{
    const char *id = sl__member(reply, "Id");
    size_t length = strspn(id, "0123456789abcdef");

    if (length == 0 || length > 64 || id[length])
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                              sl_fail(err, SL_EPROTOCOL, "the engine's reply has no id"));
    memcpy(out, id, length + 1);
    return SL_OK;
}

/* The engine drops a limit that it cannot enforce, and says so only here. */
static sl_status check_warnings(const struct sl__container *container,
                                const struct sl__value *reply, sl_error *err)
{
    const sl_sandbox_opts *opts = &container->order->opts;
    bool has_limits = opts->memory_bytes || opts->processes || opts->cpus > 0;

    SL_VALUE_EACH (warning, sl__value_get(reply, "Warnings")) {
        const char *text = sl__value_has_text(warning) ? warning->text.data : "";

        if (has_limits && strcasestr(text, "discarded"))
            return sl_fail(err, SL_EUNSUPPORTED, "the engine dropped a limit: %s", text);
        sl__warn(&container->order->origin, text, "the engine warns: %s", text);
    }
    return SL_OK;
}

static sl_status explain_refusal(struct sl__container *container, int status, sl_error *err)
{
    if (status == NOT_FOUND) { /* the image was removed since it was prepared */
        sl__images_forget(container->docker->images, &container->order->opts);
        return sl__with_fault(err, SL_FAULT_REJECTED,
                              sl_fail(err, SL_EIMAGE_NOT_FOUND, "%s", err->message));
    }
    if (status == BAD_REQUEST)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s", err->message);
    if (status == CONFLICT) /* an earlier try has landed after all */
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
    return err->status;
}

sl_status sl__container_create(struct sl__container *container, const struct sl__image *image,
                               const char *const *entrypoint, sl_deadline deadline, sl_error *err)
{
    struct sl__json_reply reply;
    struct sl__buffer body = {0};
    int status;
    /* Every try uses one name, so the engine itself refuses an attempt a second container. */
    struct sl__engine_request request = {
        "POST",
        sl__engine_path("/containers/create?name=" SL__CONTAINER_PREFIX "%s",
                        container->order->token),
        &body,
        .status = &status,
    };

    sl__write_create_body(&body, container, image, entrypoint);
    /* Hanging up would not stop the engine, and would leave us without the id. */
    sl_shield_enter();
    sl_status rc = sl__engine_call(&reply, &container->docker->engine, request, deadline, err);
    sl_shield_leave();

    rc = rc == SL_OK ? sl__take_id(container->id, reply.value, err)
                     : explain_refusal(container, status, err);
    container->is_ours = rc == SL_OK;
    if (rc == SL_OK)
        rc = check_warnings(container, reply.value, err);
    sl__arena_free(&reply.arena);
    sl__buffer_free(&body);
    return rc;
}

/* Attaching first loses no output, and ties the container's life to ours from its first moment. */
sl_status sl__container_start(struct sl__container *container, sl_deadline deadline, sl_error *err)
{
    const struct sl__engine *engine = &container->docker->engine;
    int status;
    struct sl__engine_request request = {
        "POST",
        sl__engine_path("/containers/%s/attach?stream=1&stdin=1&stdout=%d&stderr=1%s",
                        container->id, !sl__uses_engine_exec(&container->order->opts),
                        engine->is_podman ? "&detachKeys=" : ""),
        .status = &status,
    };
    sl_status rc = sl__engine_hijack(&container->attached.conn, engine, request, deadline, err);

    if (rc != SL_OK)
        return rc;
    request.target = sl__engine_path("/containers/%s/start", container->id);
    rc = sl__engine_call(NULL, engine, request, deadline, err);
    if (status == BAD_REQUEST)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s", err->message);
    return status == NOT_MODIFIED ? SL_OK : rc;
}

/* The image's user if it has one, since its files are laid out for that user; but not root. */
static const char *default_user(const struct sl__image *image, const sl_sandbox_opts *opts)
{
    if (sl__takes_image_defaults(opts))
        return *image->user ? image->user : "root";

    size_t length = strcspn(image->user, ":");
    sl_bytes name = {image->user, length};
    bool is_root = length == 0 || sl__bytes_equal(name, sl__text("root")) ||
                   sl__bytes_equal(name, sl__text("0"));

    return is_root ? ID_PAIR(SL__SANDBOX_ID) : image->user;
}

static const char *default_workdir(const struct sl__image *image, const sl_sandbox_opts *opts)
{
    if (sl__takes_image_defaults(opts))
        return *image->workdir == '/' ? image->workdir : "/";
    return SL__DEFAULT_WORKDIR;
}

static sl_status boot(struct sl__container *container, sl_deadline deadline, sl_error *err)
{
    const sl_sandbox_opts *opts = &container->order->opts;
    const struct sl__image *image = NULL;

    container->box = (struct sl__box){
        .id = container->id,
        .workdir = opts->workdir,
        .user = opts->user,
    };
    if (!container->is_ours && !sl__pairs_get(opts->options, "container")) {
        image = sl__images_find(container->docker->images, opts);
        if (!image)
            return sl__with_fault(err, SL_FAULT_REJECTED,
                                  sl_fail(err, SL_EIMAGE_NOT_FOUND, "the image has been removed"));
        container->box.workdir = opts->workdir ? opts->workdir : default_workdir(image, opts);
        container->box.user = opts->user ? opts->user : default_user(image, opts);
    }
    return sl__uses_engine_exec(opts) ? sl__engine_mode_boot(container, image, deadline, err)
                                      : sl__guest_mode_boot(container, image, deadline, err);
}

/* The engine chooses the host's ports, and a user of the command has no other way to learn them. */
static void announce_ports(struct sl__container *container, sl_deadline deadline)
{
    const char *list = sl__pairs_get(container->order->opts.options, "ports");
    sl_error ignored;

    for (struct sl__port_pair pair; sl__ports_next(&pair, &list);) {
        struct sl__buffer address = {0};

        if (pair.host == 0 && sl__container_address(&address, &container->box, pair.container,
                                                    deadline, &ignored) == SL_OK)
            sl__warn(&container->order->origin, address.data, "port %u is published at %s",
                     pair.container, address.data);
        sl__buffer_free(&address);
    }
}

/* Under `exec: engine`, a command and the script that kills it each need one besides the attach. */
static size_t streams_needed(const struct sl__order *order)
{
    return sl__uses_engine_exec(&order->opts) ? 3 : 1;
}

static void free_container(struct sl__container *container)
{
    container->docker->spare_streams += streams_needed(container->order);
    sl__channel_close(container->channel);
    sl__conn_close(container->attached.conn);
    sl_semaphore_close(container->mirror_turn);
    sl__arena_free(&container->strings);
    free(container);
}

/* `kept_id` names a stopped container of ours, or is NULL. */
static sl_status open_container(struct sl__box **out, struct sl__docker *docker,
                                const struct sl__order *order, const char *kept_id,
                                sl_deadline deadline, sl_error *err)
{
    if (docker->spare_streams < streams_needed(order)) {
        sl_fail(err, SL_EQUOTA, "the limit on descriptors allows no more containers at once");
        sl__error_suggest(err, "Raise `ulimit -n`, or lower --jobs.");
        return sl__with_fault(err, SL_FAULT_RATE_LIMIT, SL_EQUOTA);
    }

    struct sl__container *container = calloc(1, sizeof *container);
    if (!container)
        return sl__no_memory(err);
    docker->spare_streams -= streams_needed(order);
    container->docker = docker;
    container->order = order;
    container->is_ours = kept_id != NULL;
    snprintf(container->id, sizeof container->id, "%s", kept_id ? kept_id : "");

    sl_status rc = boot(container, deadline, err);
    if (rc == SL_OK)
        announce_ports(container, deadline);
    if (rc == SL_OK || container->is_ours)
        *out = &container->box;
    else
        free_container(container);
    return rc;
}

sl_status sl__container_open(struct sl__box **out, void *state, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err)
{
    return open_container(out, state, order, NULL, deadline, err);
}

void sl__container_let_go(struct sl__box *box)
{
    free_container(SL_CONTAINER(box, struct sl__container, box));
}

sl_status sl__container_stop(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    const struct sl__docker *docker = state;
    int status;
    struct sl__engine_request request = {"POST", sl__engine_path("/containers/%s/stop?t=0", id),
                                         .slow = true, .status = &status};
    sl_status rc = sl__engine_call(NULL, &docker->engine, request, deadline, err);

    if (status == NOT_FOUND)
        return sl_fail(err, SL_ESANDBOX_NOT_FOUND, "the engine has no container %.12s", id);
    return status == NOT_MODIFIED ? SL_OK : rc;
}

/* One whose last holder was killed may still be on its way down. */
sl_status sl__container_revive(struct sl__box **out, void *state, const struct sl__order *order,
                               const char *id, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__container_stop(state, id, deadline, err);

    return rc == SL_OK ? open_container(out, state, order, id, deadline, err) : rc;
}

static sl_status delete_once(int *status, const struct sl__docker *docker, const char *id,
                             sl_deadline deadline, sl_error *err)
{
    struct sl__engine_request request = {"DELETE",
                                         sl__engine_path("/containers/%s?force=1&v=1", id)};

    request.status = status;
    sl_status rc = sl__engine_call(NULL, &docker->engine, request, deadline, err);
    return *status == NOT_FOUND ? SL_OK : rc;
}

sl_status sl__container_remove(void *state, const char *id, sl_deadline deadline, sl_error *err)
{
    const struct sl__docker *docker = state;
    int status;
    sl_status rc = delete_once(&status, docker, id, deadline, err);

    if (status != CONFLICT)
        return rc;
    /* It has exited, and the engine is removing it already. The wait also ends if that fails. */
    struct sl__engine_request request = {
        "POST", sl__engine_path("/containers/%s/wait?condition=removed", id), .slow = true};
    sl__engine_call(NULL, &docker->engine, request, deadline, err);
    return delete_once(&status, docker, id, deadline, err);
}

sl_status sl__container_close(struct sl__box *box, sl_deadline deadline, sl_error *err)
{
    struct sl__container *container = SL_CONTAINER(box, struct sl__container, box);

    sl__channel_close(container->channel);
    container->channel = NULL;

    sl_status rc = container->is_ours
                       ? sl__container_remove(container->docker, container->id, deadline, err)
                       : SL_OK;
    free_container(container);
    return rc;
}

sl_status sl__container_address(struct sl__buffer *out, struct sl__box *box, uint16_t port,
                                sl_deadline deadline, sl_error *err)
{
    struct sl__container *container = SL_CONTAINER(box, struct sl__container, box);
    struct sl__engine_request request = {.target = sl__engine_path("/containers/%s/json", box->id)};
    struct sl__json_reply reply;
    sl_status rc = sl__engine_call(&reply, &container->docker->engine, request, deadline, err);
    char key[16];

    snprintf(key, sizeof key, "%u/tcp", port);
    const struct sl__value *ports =
        sl__value_get(sl__value_get(reply.value, "NetworkSettings"), "Ports");
    const struct sl__value *bindings = sl__value_get(ports, key);

    if (rc == SL_OK && bindings && bindings->first) {
        const char *host = sl__member(bindings->first, "HostIp");

        if (!*host || sl__same(host, "0.0.0.0"))
            host = "127.0.0.1";
        rc = sl__explain(
            err, sl__buffer_printf(out, "%s:%s", host, sl__member(bindings->first, "HostPort")));
    } else if (rc == SL_OK) {
        rc = sl_fail(err, SL_EPROVIDER_RESOURCE, "port %u is not published", port);
        sl__error_suggest(err, "List it in sandbox.options.ports, and set network: all.");
    }
    sl__arena_free(&reply.arena);
    return rc;
}
