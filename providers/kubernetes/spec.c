/* What a sandbox's options mean as a pod. */
#include "net/ascii.h"
#include "providers/gateway.h"
#include "providers/kubernetes/kubernetes.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <inttypes.h>
#include <stdio.h>

#define LEAST_MEMORY (16 * SL_MIB)
#define LEAST_CPUS 0.01
#define DEFAULT_CPUS 1.0

#ifdef __aarch64__
#define OWN_ARCHITECTURE "arm64"
#else
#define OWN_ARCHITECTURE "amd64"
#endif

/* Root with what it takes to start commands as any user, and to kill them. */
#define SECURITY_CONTEXT                                                                           \
    "{\"runAsUser\":0,\"runAsGroup\":0,\"allowPrivilegeEscalation\":false,"                        \
    "\"seccompProfile\":{\"type\":\"RuntimeDefault\"},\"capabilities\":{\"drop\":[\"ALL\"],"       \
    "\"add\":[\"CHOWN\",\"DAC_OVERRIDE\",\"FOWNER\",\"KILL\",\"SETGID\",\"SETUID\"]}}"

const char *const sl__kubernetes_options[] = {"node_selector", "pull_secret", "tolerate", NULL};

/* The next of "a, b=c", and its value if it has one. False at the end. */
static bool next_item(sl_bytes *key, sl_bytes *value, sl_bytes *list)
{
    while (sl__ascii_skip(list, ",") || sl__ascii_skip(list, " "))
        continue;
    if (list->size == 0)
        return false;
    *key = sl__ascii_take(list, "=, ");
    *value = sl__ascii_skip(list, "=") ? sl__ascii_take(list, ", ") : (sl_bytes){0};
    return true;
}

static sl_bytes option(const sl_sandbox_opts *opts, const char *key)
{
    const char *value = sl__pairs_get(opts->options, key);

    return sl__text(value ? value : "");
}

/* An item without a key would tolerate every taint. */
static bool is_list(sl_bytes list, bool needs_values)
{
    for (sl_bytes key, value; next_item(&key, &value, &list);) {
        if (key.size == 0 || (needs_values && !value.data))
            return false;
    }
    return true;
}

sl_status sl__kubernetes_check(void *state, const sl_sandbox_opts *opts, sl_error *err)
{
    const struct sl__kubernetes *kube = state;

    if (sl__same(opts->exec, "engine"))
        return sl_fail(err, SL_EPROVIDER_FEATURE, "the kubernetes provider has only exec: guest");
    if (!opts->image || !*opts->image) {
        sl_fail(err, SL_EPROVIDER_CONFIG, "no image is named");
        sl__error_suggest(err, "Give --image NAME, or set sandbox.image.");
        return SL_EPROVIDER_CONFIG;
    }
    if (opts->memory_bytes && opts->memory_bytes < LEAST_MEMORY)
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "memory must be at least 16M (a bare number is bytes)");
    if (opts->cpus > 0 && opts->cpus < LEAST_CPUS)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "cpus must be at least 0.01");
    if (!is_list(option(opts, "node_selector"), true) || !is_list(option(opts, "tolerate"), false))
        return sl_fail(err, SL_EPROVIDER_CONFIG,
                       "node_selector and tolerate must be like \"pool=sandboxes, disk=ssd\"");
    if (opts->network != SL_NETWORK_ALL && kube->open_network.status != SL_OK)
        return sl__error_copy(err, &kube->open_network);

    sl_status rc = sl__gateway_check(opts, err);
    return rc == SL_OK ? sl__labels_check(opts, err) : rc;
}

/* A label's value has few characters and is short, so labels are only what pods are selected by. */
static void write_metadata(struct sl__json_writer *json, const char *name,
                           const struct sl__order *order)
{
    sl__json_begin_object(json, "metadata");
    sl__json_string(json, "name", name);
    sl__json_begin_object(json, "labels");
    sl__json_string(json, SL__LABEL_TOKEN, order->token);
    sl__json_string(json, SL__LABEL_BATCH, order->batch);
    sl__json_string(json, SL__LABEL_NETWORK,
                    order->opts.network == SL_NETWORK_ALL ? "all" : "none");
    sl__json_end_object(json);
    sl__labels_write(json, "annotations", order, order->opts.image);
    sl__json_end_object(json);
}

static void write_quantity(struct sl__json_writer *json, const char *key, uint64_t number,
                           const char *unit)
{
    char text[32];

    snprintf(text, sizeof text, "%" PRIu64 "%s", number, unit);
    sl__json_string(json, key, text);
}

static void write_resources(struct sl__json_writer *json, const char *key,
                            const sl_sandbox_opts *opts)
{
    uint64_t memory = opts->memory_bytes ? opts->memory_bytes : SL__DEFAULT_MEMORY;
    double cpus = opts->cpus > 0 ? opts->cpus : DEFAULT_CPUS;

    sl__json_begin_object(json, key);
    write_quantity(json, "cpu", (uint64_t)(1000 * cpus + 0.5), "m");
    if (memory < SL__NO_REAL_LIMIT)
        write_quantity(json, "memory", memory, "");
    sl__json_end_object(json);
}

static void write_container(struct sl__json_writer *json, const struct sl__kubernetes *kube,
                            const struct sl__order *order)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "name", SL__POD_CONTAINER);
    sl__json_string(json, "image", order->opts.image);
    sl__json_string(json, "imagePullPolicy", "IfNotPresent");
    sl__json_string(json, "workingDir", "/");
    sl__json_begin_array(json, "command");
    sl__json_string(json, NULL, SL__POD_GUEST);
    sl__json_string(json, NULL, "reside");
    sl__json_string(json, NULL, order->token);
    write_quantity(json, NULL, kube->lease_ms, "");
    write_quantity(json, NULL, order->opts.network == SL_NETWORK_ALL ? 0 : kube->policy_ms, "");
    sl__json_end_array(json);
    /* A pod is given all that it may use, so that its neighbours cannot change its score. */
    sl__json_begin_object(json, "resources");
    write_resources(json, "requests", &order->opts);
    write_resources(json, "limits", &order->opts);
    sl__json_end_object(json);
    sl__json_raw(json, "securityContext", sl__text(SECURITY_CONTEXT));
    sl__json_raw(json, "volumeMounts",
                 sl__text("[{\"name\":\"guest\",\"mountPath\":\"" SL__POD_GUEST_FOLDER
                          "\",\"readOnly\":true}]"));
    sl__json_end_object(json);
}

static void write_placement(struct sl__json_writer *json, const sl_sandbox_opts *opts)
{
    sl_bytes key;
    sl_bytes value;

    sl__json_begin_object(json, "nodeSelector");
    sl__json_string(json, "kubernetes.io/os", "linux");
    sl__json_string(json, "kubernetes.io/arch", OWN_ARCHITECTURE); /* the guest's */
    for (sl_bytes list = option(opts, "node_selector"); next_item(&key, &value, &list);) {
        sl__json_key(json, key);
        sl__json_bytes(json, NULL, value);
    }
    sl__json_end_object(json);

    sl__json_begin_array(json, "tolerations");
    for (sl_bytes list = option(opts, "tolerate"); next_item(&key, &value, &list);) {
        sl__json_begin_object(json, NULL);
        sl__json_bytes(json, "key", key);
        sl__json_string(json, "operator", value.data ? "Equal" : "Exists");
        if (value.data)
            sl__json_bytes(json, "value", value);
        sl__json_end_object(json);
    }
    sl__json_end_array(json);
    if (opts->runtime)
        sl__json_string(json, "runtimeClassName", opts->runtime);
}

static void write_sources(struct sl__json_writer *json, const struct sl__kubernetes *kube,
                          const sl_sandbox_opts *opts)
{
    sl__json_begin_array(json, "volumes");
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "name", "guest");
    sl__json_begin_object(json, "configMap");
    sl__json_string(json, "name", kube->guest_map);
    sl__json_uint(json, "defaultMode", 0555);
    sl__json_end_object(json);
    sl__json_end_object(json);
    sl__json_end_array(json);

    if (option(opts, "pull_secret").size == 0)
        return;
    sl__json_begin_array(json, "imagePullSecrets");
    sl__json_begin_object(json, NULL);
    sl__json_bytes(json, "name", option(opts, "pull_secret"));
    sl__json_end_object(json);
    sl__json_end_array(json);
}

/* The guest keeps a ttl exactly. The node's clock starts before the pull, and is a backstop. */
static uint64_t deadline_seconds(const struct sl__kubernetes *kube, uint64_t ttl_ms)
{
    uint64_t life_ms = ttl_ms ? ttl_ms : kube->longest_life_ms;

    return SL_MIN(life_ms / 1000 + kube->create_ms / 1000 + 2, (uint64_t)INT32_MAX);
}

void sl__pod_spec(struct sl__buffer *out, const struct sl__kubernetes *kube, const char *name,
                  const struct sl__order *order)
{
    struct sl__json_writer json = {.out = out};

    sl__json_begin_object(&json, NULL);
    write_metadata(&json, name, order);
    sl__json_begin_object(&json, "spec");
    sl__json_string(&json, "restartPolicy", "Never");
    sl__json_uint(&json, "activeDeadlineSeconds", deadline_seconds(kube, order->opts.ttl_ms));
    sl__json_uint(&json, "terminationGracePeriodSeconds", 1);
    sl__json_bool(&json, "automountServiceAccountToken", false);
    sl__json_bool(&json, "enableServiceLinks", false);
    sl__json_string(&json, "hostname", "sandbox");
    if (order->opts.network != SL_NETWORK_ALL) { /* so that a look-up fails at once */
        sl__json_string(&json, "dnsPolicy", "None");
        sl__json_raw(&json, "dnsConfig", sl__text("{\"nameservers\":[\"127.0.0.1\"]}"));
    }
    write_placement(&json, &order->opts);
    write_sources(&json, kube, &order->opts);
    sl__json_begin_array(&json, "containers");
    write_container(&json, kube, order);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
    sl__json_end_object(&json);
}
