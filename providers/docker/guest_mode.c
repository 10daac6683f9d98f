/* `exec: guest`: the guest is the container's first process, and its channel is the attach stream.
 */
#include "guest/image.h"
#include "guest/unpack.h"
#include "net/fault.h"
#include "net/url.h"
#include "providers/docker/engine_mode.h"
#include "providers/gateway.h"
#include "runtime/map.h"
#include "runtime/task.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    INQUEST_MS = 5000
};

struct inquest {
    bool killed_from_outside;
    bool died_badly;
};

static bool holds_guest(const char *path)
{
    sl_bytes guest = sl__guest_image();
    char *copy = malloc(guest.size + 1);
    FILE *file = copy ? fopen(path, "re") : NULL;
    bool same =
        file && sl__bytes_equal((sl_bytes){copy, fread(copy, 1, guest.size + 1, file)}, guest);

    if (file)
        fclose(file);
    free(copy);
    return same;
}

/* By rename, since other runs may be mounting it or doing the same. */
static sl_status store_guest(void *context, sl_error *err)
{
    const char *path = context;
    sl_bytes guest = sl__guest_image();
    char draft[SL__TREE_PATH];

    if (holds_guest(path))
        return SL_OK;
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    sl__make_parents(path);

    int fd = mkostemp(draft, O_CLOEXEC);
    bool written = fd >= 0 && write(fd, guest.data, guest.size) == (ssize_t)guest.size &&
                   fchmod(fd, 0555) == 0;
    if (fd >= 0 && close(fd) == 0 && written && rename(draft, path) == 0)
        return SL_OK;
    sl__fail_errno(err, SL_EPROVIDER_CONFIG, errno, "store the guest as %s", path);
    if (fd >= 0)
        unlink(draft);
    return SL_EPROVIDER_CONFIG;
}

static bool has_selinux(const struct sl__docker *docker)
{
    SL_VALUE_EACH (option, sl__value_get(docker->info.value, "SecurityOptions")) {
        if (sl__value_has_text(option) && strstr(option->text.data, "selinux"))
            return true;
    }
    return false;
}

/* A mount is free, and a copy costs a quarter of a start. But only an engine on this machine can
 * mount our file, and SELinux would not let a container run it. */
sl_status sl__choose_guest_delivery(struct sl__docker *docker, sl_error *err)
{
    const char *choice = sl__settings_get(docker->settings, "guest_delivery");
    const char *cache = sl__settings_get(docker->settings, "cache");
    bool is_near = strncmp(sl__settings_get(docker->settings, "host"), "unix:", 5) == 0;
    bool has_cache = cache && *cache == '/';

    docker->may_copy_guest = sl__same(choice, "auto");
    if (sl__same(choice, "copy") ||
        (docker->may_copy_guest && (!is_near || !has_cache || has_selinux(docker))))
        return SL_OK;
    if (!docker->may_copy_guest && !(sl__same(choice, "mount") && has_cache))
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "guest_delivery must be auto, copy or, given a cache folder, mount");

    char *path = sl__arena_printf(&docker->strings, "%s/sandloop-guest-%016" PRIx64, cache,
                                  sl__hash(sl__guest_image()));
    sl_status rc = path ? sl__offload_status(store_guest, path, err) : sl__no_memory(err);
    docker->guest_file = rc == SL_OK ? path : NULL;
    return docker->may_copy_guest ? SL_OK : rc;
}

/* A kept container outlasts the cache and this release, so each start copies the guest in. */
bool sl__mounts_guest(const struct sl__docker *docker, const sl_sandbox_opts *opts)
{
    return docker->guest_file && !sl__uses_engine_exec(opts) && !opts->registry;
}

static sl_status copy_guest_in(struct sl__container *container, sl_deadline deadline, sl_error *err)
{
    sl_bytes guest = sl__guest_image();
    struct sl__upload *upload;
    const struct sl__tree_event events[] = {
        {SL__TREE_ENTRY, {SL__TREE_FILE, 0555, guest.size, .path = ""}},
        {SL__TREE_DATA, .data = guest},
        {SL__TREE_END},
    };
    sl_status rc = sl__upload_open(&upload, container, "/", &SL__GUEST_IN_CONTAINER[1],
                                   &(struct sl__account){0}, deadline, err);

    for (size_t i = 0; i < SL_COUNT(events) && rc == SL_OK; i++)
        rc = sl__upload_take(upload, &events[i], err);
    sl__upload_close(upload);
    return rc;
}

static sl_status read_guest(sl_bytes *out, void *context, sl_error *err)
{
    struct sl__container *container = context;
    struct sl__docker_piece piece;
    sl_status rc;

    while ((rc = sl__hijack_read(&piece, &container->attached, SL_FOREVER, err)) == SL_OK &&
           piece.stream == SL__DOCKER_STDERR) {
        size_t used = strlen(container->last_words);

        snprintf(container->last_words + used, sizeof container->last_words - used, "%.*s",
                 (int)piece.bytes.size, piece.bytes.data);
    }
    *out = piece.bytes;
    return rc;
}

static sl_status write_guest(void *context, sl_bytes bytes, sl_error *err)
{
    const struct sl__container *container = context;

    return sl__conn_write(container->attached.conn, bytes, SL_FOREVER, err);
}

static sl_status hear_event(void *context, const struct sl__value *event,
                            struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    struct inquest *inquest = context;
    const char *action = sl__member(event, "Action");
    const char *exit_code =
        sl__member(sl__value_get(sl__value_get(event, "Actor"), "Attributes"), "exitCode");

    inquest->killed_from_outside |= sl__same(action, "kill") || sl__same(action, "stop");
    if (!sl__same(action, "die") && !sl__same(action, "died"))
        return SL_OK;
    inquest->died_badly = *exit_code && !sl__same(exit_code, "0");
    return sl__explain(err, SL_ECLOSED); /* we have heard enough */
}

/* The container has gone by now, but its events are replayed. A guest that merely lost its stream
 * exits with 0, and a stop or removal by someone else shows as a kill. */
static bool guest_died(void *context)
{
    const struct sl__container *container = context;
    struct sl__engine_request request = {.target = sl__engine_path("/events?since=1")};
    sl_deadline deadline = sl_after_ms(INQUEST_MS);
    struct sl__http_stream *events;
    struct inquest inquest = {0};
    sl_error ignored;
    char filters[128];

    /* Podman's record of a kill is not sure to come before that of the death. */
    if (container->docker->engine.is_podman) {
        sl__buffer_free(&request.target.text);
        return false;
    }
    snprintf(filters, sizeof filters, "{\"container\":[\"%s\"]}", container->id);
    sl__url_add_query(&request.target.text, "filters", filters);
    if (sl__engine_start(&events, &container->docker->engine, request, deadline, &ignored) ==
            SL_OK &&
        sl__api_await(&container->docker->engine.api, events, deadline, &ignored) == SL_OK)
        sl__api_read_rows(events, hear_event, &inquest, deadline, &ignored);
    sl__http_stream_close(events);
    return inquest.died_badly && !inquest.killed_from_outside;
}

static sl_status open_channel(struct sl__container *container, sl_deadline deadline, sl_error *err)
{
    struct sl__transport transport = {read_guest, write_guest, guest_died, container};
    struct sl__buffer setup = {0};

    sl__field(&setup, SL__SETUP_WORKDIR, container->box.workdir);
    sl__field(&setup, SL__SETUP_USER, container->box.user);
    if (sl__takes_image_defaults(&container->order->opts))
        sl__field(&setup, SL__SETUP_SPARE_WORKDIR, "");

    sl_status rc = sl__explain(err, setup.status);
    if (rc == SL_OK)
        rc = sl__channel_open(&container->channel, transport, sl__buffer_bytes(&setup),
                              container->order->opts.ttl_ms, deadline, err);
    if (rc == SL_OK)
        rc = sl__gateway_open(container->channel, container->order, deadline, err);
    if (rc != SL_OK && *container->last_words)
        sl__error_wrap(err, "%.*s", (int)strcspn(container->last_words, "\n"),
                       container->last_words);
    container->box.ops = &sl__channel_ops;
    container->box.self = container->channel;
    sl__buffer_free(&setup);
    return rc;
}

sl_status sl__guest_mode_boot(struct sl__container *container, const struct sl__image *image,
                              sl_deadline deadline, sl_error *err)
{
    static const char *const entrypoint[] = {SL__GUEST_IN_CONTAINER, "serve", NULL};
    struct sl__docker *docker = container->docker;
    bool mounted = image && sl__mounts_guest(docker, &container->order->opts);
    sl_status rc =
        image ? sl__container_create(container, image, entrypoint, deadline, err) : SL_OK;

    if (rc == SL_OK && !mounted)
        rc = copy_guest_in(container, deadline, err);
    if (rc == SL_OK)
        rc = sl__container_start(container, deadline, err);
    if (rc == SL_OK)
        rc = open_channel(container, deadline, err);

    /* The socket is here, but the engine's files are not: we are in a container, say. */
    if (rc != SL_OK && mounted && docker->may_copy_guest &&
        strstr(err->message, "sandloop-guest")) {
        docker->guest_file = NULL;
        sl__error_classify(err, SL_FAULT_REJECTED);
        sl__error_wrap(err, "the guest cannot be mounted, so it will be copied");
    }
    return rc;
}
