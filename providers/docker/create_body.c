/* The body of POST /containers/create. The engine ignores a misspelt key, so tests read it back. */
#include "providers/docker/docker.h"
#include "runtime/pairs.h"

#include <stdio.h>
#include <strings.h>

/* What it takes to start commands as any user, and to kill them. Only root's commands keep it. */
static const char *const capabilities[] = {"CHOWN",  "DAC_OVERRIDE", "FOWNER", "KILL",
                                           "SETGID", "SETUID",       NULL};

static void write_strings(struct sl__json_writer *json, const char *key, const char *const *list)
{
    sl__json_begin_array(json, key);
    for (; *list; list++)
        sl__json_string(json, NULL, *list);
    sl__json_end_array(json);
}

static void write_ports(struct sl__json_writer *json, const sl_sandbox_opts *opts, bool bindings)
{
    const char *list = sl__pairs_get(opts->options, "ports");
    char text[16];

    sl__json_begin_object(json, bindings ? "PortBindings" : "ExposedPorts");
    for (struct sl__port_pair pair; sl__ports_next(&pair, &list);) {
        snprintf(text, sizeof text, "%u/tcp", pair.container);
        if (!bindings) {
            sl__json_raw(json, text, sl__text("{}"));
            continue;
        }
        sl__json_begin_array(json, text);
        sl__json_begin_object(json, NULL);
        snprintf(text, sizeof text, "%.0u", pair.host); /* empty for 0 */
        sl__json_string(json, "HostIp", "127.0.0.1");
        sl__json_string(json, "HostPort", text);
        sl__json_end_object(json);
        sl__json_end_array(json);
    }
    sl__json_end_object(json);
}

static void write_limits(struct sl__json_writer *json, const struct sl__docker *docker,
                         const sl_sandbox_opts *opts)
{
    uint64_t memory = opts->memory_bytes ? opts->memory_bytes : SL__DEFAULT_MEMORY;
    uint64_t processes = opts->processes ? opts->processes : SL__DEFAULT_PROCESSES;

    if ((docker->capabilities & SL_CAN_LIMIT_MEMORY) && memory < SL__NO_REAL_LIMIT) {
        sl__json_uint(json, "Memory", memory);
        if (sl__engine_enforces(docker, "SwapLimit"))
            sl__json_uint(json, "MemorySwap", memory); /* the two together, so no swap */
    }
    if ((docker->capabilities & SL_CAN_LIMIT_PROCESSES) && processes < SL__NO_REAL_LIMIT)
        sl__json_uint(json, "PidsLimit", processes + SL__OWN_PROCESSES);
    if (opts->cpus > 0)
        sl__json_uint(json, "NanoCpus", (uint64_t)(opts->cpus * 1e9));
}

/* Only "Binds" can relabel, and only "Mounts" refuses a source that is missing. */
static void write_mount(struct sl__json_writer *json, const sl_mount *mount, const char *label)
{
    bool writable = mount->flags & SL_MOUNT_WRITABLE;
    struct sl__buffer text = {0};

    if (label) {
        sl__buffer_printf(&text, "%s:%s:%s,%s", mount->source, mount->target,
                          writable ? "rw" : "ro", strcasecmp(label, "shared") == 0 ? "z" : "Z");
        sl__json_bytes(json, NULL, sl__buffer_bytes(&text));
    } else {
        sl__json_begin_object(json, NULL);
        sl__json_string(json, "Type", "bind");
        sl__json_string(json, "Source", mount->source);
        sl__json_string(json, "Target", mount->target);
        sl__json_bool(json, "ReadOnly", !writable);
        sl__json_end_object(json);
    }
    if (text.status != SL_OK)
        json->out->status = text.status;
    sl__buffer_free(&text);
}

static void write_mounts(struct sl__json_writer *json, const struct sl__docker *docker,
                         const sl_sandbox_opts *opts)
{
    const char *label = sl__pairs_get(opts->options, "selinux_label");

    sl__json_begin_array(json, "Mounts");
    if (sl__mounts_guest(docker, opts))
        write_mount(json, &(sl_mount){docker->guest_file, SL__GUEST_IN_CONTAINER}, NULL);
    if (label) {
        sl__json_end_array(json);
        sl__json_begin_array(json, "Binds");
    }
    for (size_t i = 0; i < opts->mount_count; i++)
        write_mount(json, &opts->mounts[i], label);
    sl__json_end_array(json);
}

static void write_host_config(struct sl__json_writer *json, const struct sl__docker *docker,
                              const sl_sandbox_opts *opts)
{
    sl__json_begin_object(json, "HostConfig");
    sl__json_bool(json, "AutoRemove", !opts->registry);
    sl__json_bool(json, "Init", false); /* which an engine may have as its default */
    write_strings(json, "CapDrop", (const char *[]){"ALL", NULL});
    write_strings(json, "CapAdd", capabilities);
    write_strings(json, "SecurityOpt", (const char *[]){"no-new-privileges", NULL});
    if (!sl__mirrors_logs(opts))
        sl__json_raw(json, "LogConfig", sl__text("{\"Type\":\"none\"}"));
    if (opts->runtime)
        sl__json_string(json, "Runtime", opts->runtime);
    sl__json_string(json, "NetworkMode", opts->network == SL_NETWORK_ALL ? "bridge" : "none");
    if (opts->network == SL_NETWORK_ALL) {
        write_ports(json, opts, true);
        if (!docker->engine.is_podman) /* which has the name already, and not this keyword */
            write_strings(json, "ExtraHosts",
                          (const char *[]){"host.docker.internal:host-gateway", NULL});
    }
    write_limits(json, docker, opts);
    write_mounts(json, docker, opts);
    sl__json_end_object(json);
}

void sl__write_create_body(struct sl__buffer *out, const struct sl__container *container,
                           const struct sl__image *image, const char *const *entrypoint)
{
    const sl_sandbox_opts *opts = &container->order->opts;
    struct sl__json_writer json = {.out = out};

    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "Image", image->id);
    write_strings(&json, "Entrypoint", entrypoint);
    sl__json_string(&json, "User", "0:0");
    sl__json_string(&json, "WorkingDir", "/");
    sl__json_string(&json, "Hostname", "sandbox");
    sl__json_raw(&json, "Healthcheck", sl__text("{\"Test\":[\"NONE\"]}"));
    sl__json_uint(&json, "StopTimeout", 0); /* Podman waits it out even in a forced removal */
    /* These stop the container when its owner's connection ends, and AutoRemove does the rest. */
    sl__json_bool(&json, "OpenStdin", true);
    sl__json_bool(&json, "StdinOnce", true);
    /* This skips the engine's network set-up, which is half the cost of a start. */
    sl__json_bool(&json, "NetworkDisabled", opts->network != SL_NETWORK_ALL);
    write_ports(&json, opts, false);
    sl__labels_write(&json, "Labels", container->order, image->name);
    write_host_config(&json, container->docker, opts);
    sl__json_end_object(&json);
}
