/* The `docker` and `podman` providers. They differ only in where they look for the engine. */
#include "providers/docker/docker.h"

#include "net/url.h"
#include "providers/builtin.h"
#include "providers/docker/endpoint.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define CAPABILITIES                                                                               \
    (SL_CAN_SHELL | SL_CAN_FILES | SL_CAN_CODE | SL_CAN_PORTS | SL_CAN_USERS | SL_CAN_MOUNTS |     \
     SL_CAN_RECONCILE | SL_CAN_IMAGE | SL_CAN_DOCKERFILE | SL_CAN_WORKDIR | SL_CAN_USER |          \
     SL_CAN_LIMIT_MEMORY | SL_CAN_LIMIT_CPUS | SL_CAN_LIMIT_PROCESSES | SL_CAN_LIMIT_CPU_TIME |    \
     SL_CAN_BLOCK_NETWORK | SL_CAN_ALLOW_HOSTS | SL_CAN_SIGNALS | SL_CAN_TERMINAL)

static void close_docker(void *state)
{
    struct sl__docker *docker = state;

    sl__images_close(docker->images);
    sl__engine_close(&docker->engine);
    sl__arena_free(&docker->info.arena);
    sl__arena_free(&docker->strings);
    free(docker);
}

bool sl__engine_enforces(const struct sl__docker *docker, const char *limit)
{
    const struct sl__value *info = docker->info.value;

    /* Podman answers these two from the files of cgroup v1 alone. */
    if (docker->engine.is_podman && sl__same(sl__member(info, "CgroupVersion"), "2") &&
        (sl__same(limit, "CpuCfsQuota") || sl__same(limit, "SwapLimit")))
        limit = "MemoryLimit";
    return sl__same(sl__member(info, limit), "true");
}

/* An engine accepts a limit that it cannot enforce, so ask it first. */
static uint64_t missing_capabilities(const struct sl__docker *docker)
{
    static const struct {
        const char *member;
        sl_capability capability;
    } limits[] = {
        {"MemoryLimit", SL_CAN_LIMIT_MEMORY},
        {"CpuCfsQuota", SL_CAN_LIMIT_CPUS},
        {"PidsLimit", SL_CAN_LIMIT_PROCESSES},
    };
    uint64_t missing = docker->engine.is_podman ? SL_CAN_RUNTIME : 0; /* its API ignores that */

    for (size_t i = 0; i < SL_COUNT(limits); i++) {
        if (!sl__engine_enforces(docker, limits[i].member))
            missing |= limits[i].capability;
    }
    return missing;
}

static void describe(sl_provider_info *info, struct sl__docker *docker)
{
    const struct sl__value *engine = docker->info.value;
    size_t cores = strtoul(sl__member(engine, "NCPU"), NULL, 10);
    const char **fact = docker->facts;

    *fact++ = "isolation=container";
    *fact++ = sl__arena_printf(&docker->strings, "engine=%s %s",
                               docker->engine.is_podman ? "Podman" : "Docker",
                               sl__member(engine, "ServerVersion"));
    *fact++ = sl__arena_printf(&docker->strings, "api=1.%u", docker->engine.api_minor);
    *fact++ = sl__arena_printf(&docker->strings, "kernel=%s", sl__member(engine, "KernelVersion"));
    *fact = sl__arena_printf(&docker->strings, "storage=%s", sl__member(engine, "Driver"));

    info->facts = docker->facts;
    info->capabilities &= ~missing_capabilities(docker);
    /* An attempt spends much of its time waiting for the engine. */
    info->default_jobs = 2 * SL_MIN(SL_MAX(cores, (size_t)1), (size_t)256);
    docker->capabilities = info->capabilities;
}

/* Less than the HTTP client allows, which leaves some for pulls, copies and waits. */
static size_t count_streams(void)
{
    struct rlimit descriptors;

    getrlimit(RLIMIT_NOFILE, &descriptors);
    return (size_t)SL_MIN(descriptors.rlim_cur, (rlim_t)1 << 24) * 5 / 8;
}

static sl_status open_docker(void **state, sl_provider_info *info,
                             const struct sl__settings *settings, sl_deadline deadline,
                             sl_error *err)
{
    struct sl__docker *docker = calloc(1, sizeof *docker);

    if (!docker)
        return sl__no_memory(err);
    docker->settings = settings;
    docker->spare_streams = count_streams();

    sl_status rc = sl__engine_open(&docker->engine, settings, deadline, err);
    if (rc == SL_OK)
        rc = sl__engine_call(&docker->info, &docker->engine,
                             (struct sl__engine_request){.target = sl__engine_path("/info")},
                             deadline, err);
    if (rc == SL_OK)
        rc = sl__images_open(&docker->images, &docker->engine, settings, err);
    if (rc == SL_OK)
        rc = sl__choose_guest_delivery(docker, err);
    if (rc == SL_OK) {
        describe(info, docker);
        rc = docker->strings.failed ? sl__no_memory(err) : SL_OK;
    }
    if (rc != SL_OK) {
        close_docker(docker);
        return rc;
    }
    *state = docker;
    return SL_OK;
}

static sl_status prepare(void *state, const struct sl__order *order, sl_deadline deadline,
                         sl_error *err)
{
    const struct sl__docker *docker = state;

    if (sl__pairs_get(order->opts.options, "container"))
        return SL_OK;
    return sl__images_prepare(docker->images, order, deadline, err);
}

/* An image that was committed from a sandbox hands its labels on to strangers' containers.
 * Only one of ours is named after its token as well. */
static bool is_sandbox(const struct sl__value *row, const char *token)
{
    SL_VALUE_EACH (name, sl__value_get(row, "Names")) {
        sl_bytes prefix = sl__text("/" SL__CONTAINER_PREFIX);

        if (name->text.size > prefix.size &&
            memcmp(name->text.data, prefix.data, prefix.size) == 0 &&
            sl__same(name->text.data + prefix.size, token))
            return true;
    }
    return false;
}

static sl_status visit_row(void *context, const struct sl__value *row,
                           struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    const struct sl__query *query = context;
    const struct sl__value *labels = sl__value_get(row, "Labels");
    char id[72];
    struct sl__record record = {
        .id = id,
        .state = sl__member(row, "State"),
        .created = strtoll(sl__member(row, "Created"), NULL, 10),
    };

    if (!sl__labels_read(&record, labels, query) || !is_sandbox(row, record.token))
        return SL_OK;

    sl_status rc = sl__take_id(id, row, err);
    return rc == SL_OK ? query->visit(query->context, &record, err) : rc;
}

static sl_status list(void *state, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err)
{
    const struct sl__docker *docker = state;
    struct sl__engine_request request = {.target = sl__engine_path("/containers/json?all=1")};
    const char *label = query->batch && !query->token ? SL__LABEL_BATCH : SL__LABEL_TOKEN;
    const char *value = query->token ? query->token : query->batch;
    struct sl__http_response response;
    char filters[128];

    snprintf(filters, sizeof filters, "{\"label\":[\"%s%s%s\"]}", label, value ? "=" : "",
             value ? value : "");
    sl__url_add_query(&request.target.text, "filters", filters);

    sl_status rc = sl__engine_exchange(&response, &docker->engine, request, deadline, err);
    if (rc == SL_OK)
        rc = sl__json_reply_rows(sl__buffer_bytes(&response.body), visit_row, (void *)query, err);
    sl__http_response_free(&response);
    return rc;
}

static const char *const place[] = {"host", NULL};

#define SHARED_FUNCTIONS                                                                           \
    .options = sl__docker_options, .open = open_docker, .close = close_docker,                     \
    .check = sl__docker_check, .prepare = prepare, .create = sl__container_open,                   \
    .destroy = sl__container_close, .address = sl__container_address, .list = list,                \
    .remove = sl__container_remove, .place = place, .let_go = sl__container_let_go,                \
    .suspend = sl__container_stop, .revive = sl__container_revive

const struct sl__driver sl__docker_driver = {
    .info = {"docker", "Containers on a Docker engine", CAPABILITIES | SL_CAN_RUNTIME},
    .settings = sl__docker_settings,
    .discover = sl__docker_discover,
    SHARED_FUNCTIONS,
};

const struct sl__driver sl__podman_driver = {
    .info = {"podman", "Containers on Podman's API service", CAPABILITIES},
    .settings = sl__podman_settings,
    .discover = sl__podman_discover,
    SHARED_FUNCTIONS,
};
