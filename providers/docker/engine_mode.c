/* Getting a container ready for `exec: engine`, and knowing its users. */
#include "providers/docker/engine_mode.h"

#include "net/fault.h"
#include "net/url.h"
#include "runtime/pairs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Nothing can renew it here. It matters only if the owner freezes: its death ends the stream. */
#define DEFAULT_TTL_MS (24ULL * 60 * 60 * 1000)

/* Read "user:UID:GID:LOGIN:HOME" from a script's output. *out stays NULL if UID is empty. */
static sl_status learn_account(const struct sl__account **out, struct sl__container *container,
                               const char *spec, char *output, sl_error *err)
{
    char *line = strstr(output, "user:");
    const char *fields[5] = {0};

    *out = NULL;
    if (line)
        line[strcspn(line, "\n")] = '\0';
    for (size_t i = 0; line && i < SL_COUNT(fields); i++)
        fields[i] = strsep(&line, ":");
    if (!fields[4])
        return sl__with_fault(
            err, SL_FAULT_AMBIGUOUS,
            sl_fail(err, SL_EEXEC, "the container's shell did not answer: %s", output));
    if (!*fields[1])
        return SL_OK;

    struct sl__arena *strings = &container->strings;
    bool is_named = !sl__same(fields[1], "0") && (*spec < '0' || *spec > '9');
    struct sl__account account = {
        .spec = sl__arena_string(strings, spec),
        /* Only a name brings its supplementary groups. */
        .run_as = is_named ? sl__arena_string(strings, spec)
                           : sl__arena_printf(strings, "%s:%s", fields[1], fields[2]),
        .uid = (uint32_t)strtoul(fields[1], NULL, 10),
        .gid = (uint32_t)strtoul(fields[2], NULL, 10),
        .user_variable = sl__arena_printf(strings, "USER=%s", fields[3]),
        .home_variable = sl__arena_printf(strings, "HOME=%s", fields[4]),
    };
    struct sl__account *kept = sl__arena_alloc(strings, 1, sizeof *kept);
    if (!kept || strings->failed)
        return sl__no_memory(err);
    *kept = account;
    sl__list_append(&container->accounts, &kept->link);
    *out = kept;
    return SL_OK;
}

sl_status sl__account_find(const struct sl__account **out, struct sl__container *container,
                           const char *user, sl_deadline deadline, sl_error *err)
{
    const char *spec = user ? user : container->box.user;

    SL_LIST_EACH (link, &container->accounts) {
        *out = SL_CONTAINER(link, struct sl__account, link);
        if (sl__same((*out)->spec, spec))
            return SL_OK;
    }
    *out = NULL;

    struct sl__exec_spec lookup = {sl__script_find_user, (const char *[]){spec, NULL}, .user = "0"};
    struct sl__script_result result;
    sl_status rc = sl__run_script(&result, container, &lookup, deadline, err);
    return rc == SL_OK ? learn_account(out, container, spec, result.output, err) : rc;
}

/* The first process names the user once the folders are made. */
static sl_status await_first_process(const struct sl__account **out,
                                     struct sl__container *container, sl_deadline deadline,
                                     sl_error *err)
{
    char output[1024] = "";

    for (const char *line = NULL; !line || !strchr(line, '\n'); line = strstr(output, "user:")) {
        struct sl__docker_piece piece;
        size_t used = strlen(output);
        sl_status rc = sl__hijack_read(&piece, &container->attached, deadline, err);

        if (rc != SL_OK)
            return rc;
        if (piece.bytes.size == 0 || used == sizeof output - 1)
            break;
        snprintf(output + used, sizeof output - used, "%.*s", (int)piece.bytes.size,
                 piece.bytes.data);
    }
    return learn_account(out, container, container->box.user, output, err);
}

static sl_status start_own(const struct sl__account **out, struct sl__container *container,
                           const struct sl__image *image, sl_deadline deadline, sl_error *err)
{
    const sl_sandbox_opts *opts = &container->order->opts;
    uint64_t ttl_ms = opts->ttl_ms ? opts->ttl_ms : DEFAULT_TTL_MS;
    char seconds[24];
    const char *const entrypoint[] = {"/bin/sh",
                                      "-c",
                                      sl__script_first_process,
                                      "sandloop",
                                      container->box.user,
                                      container->box.workdir,
                                      seconds,
                                      sl__takes_image_defaults(opts) ? "spare" : "",
                                      NULL};

    snprintf(seconds, sizeof seconds, "%" PRIu64,
             SL_MIN(ttl_ms / 1000 + (ttl_ms % 1000 > 0), (uint64_t)INT32_MAX));

    sl_status rc =
        sl__mirrors_logs(opts) ? sl_semaphore_open(&container->mirror_turn, 1, err) : SL_OK;
    if (rc == SL_OK && image)
        rc = sl__container_create(container, image, entrypoint, deadline, err);
    if (rc == SL_OK && (rc = sl__container_start(container, deadline, err)) == SL_EPROVIDER_CONFIG)
        sl__error_suggest(err, "exec: engine needs /bin/sh in the image; exec: guest does not.");
    return rc == SL_OK ? await_first_process(out, container, deadline, err) : rc;
}

static sl_status take_defaults(struct sl__container *container, const struct sl__value *inspected,
                               sl_error *err)
{
    const struct sl__value *config = sl__value_get(inspected, "Config");
    const char *user = sl__member(config, "User");
    const char *workdir = sl__member(config, "WorkingDir");
    struct sl__box *box = &container->box;

    if (!sl__same(sl__member(sl__value_get(inspected, "State"), "Running"), "true"))
        return sl_fail(err, SL_EPROVIDER_CONFIG, "the container is not running");
    if (!box->user)
        box->user = sl__arena_string(&container->strings, *user ? user : "root");
    if (!box->workdir)
        box->workdir = sl__arena_string(&container->strings, *workdir ? workdir : "/");
    return container->strings.failed ? sl__no_memory(err)
                                     : sl__take_id(container->id, inspected, err);
}

static sl_status borrow(const struct sl__account **out, struct sl__container *container,
                        sl_deadline deadline, sl_error *err)
{
    const char *name = sl__pairs_get(container->order->opts.options, "container");
    struct sl__engine_request request = {.target = sl__engine_path("/containers/")};
    struct sl__json_reply reply;

    sl__url_escape(&request.target.text, sl__text(name));
    sl__buffer_puts(&request.target.text, "/json");

    sl_status rc = sl__engine_call(&reply, &container->docker->engine, request, deadline, err);
    if (rc == SL_EPROVIDER_RESOURCE)
        rc = sl_fail(err, SL_ESANDBOX_NOT_FOUND, "there is no container \"%s\"", name);
    if (rc == SL_OK)
        rc = take_defaults(container, reply.value, err);
    sl__arena_free(&reply.arena);
    return rc == SL_OK ? sl__account_find(out, container, NULL, deadline, err) : rc;
}

sl_status sl__engine_mode_boot(struct sl__container *container, const struct sl__image *image,
                               sl_deadline deadline, sl_error *err)
{
    const struct sl__account *account = NULL;

    container->box.ops = &sl__engine_ops;
    container->box.self = container;
    container->box.ruled_out = SL_CAN_LIMIT_CPU_TIME | SL_CAN_SIGNALS | SL_CAN_TERMINAL;
    container->box.has_own_processes = image != NULL;

    sl_status rc = sl__pairs_get(container->order->opts.options, "container")
                       ? borrow(&account, container, deadline, err)
                       : start_own(&account, container, image, deadline, err);
    if (rc == SL_OK && !account)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "the container has no user %s",
                       container->box.user);
    return rc;
}

sl_status sl__container_path(struct sl__buffer *out, const struct sl__container *container,
                             const char *path)
{
    if (*path != '/')
        sl__buffer_printf(out, "%s/",
                          sl__same(container->box.workdir, "/") ? "" : container->box.workdir);
    return sl__buffer_puts(out, path);
}
