/* The `kubernetes` provider. */
#include "providers/kubernetes/kubernetes.h"

#include "net/ascii.h"
#include "net/url.h"
#include "providers/builtin.h"
#include "providers/cloud_values.h"
#include "runtime/error.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_JOBS = 32
};

static const struct sl__setting settings_table[] = {
    {"kubeconfig", "KUBECONFIG"},
    {"context", "SANDLOOP_KUBERNETES_CONTEXT"},
    {"namespace", "SANDLOOP_KUBERNETES_NAMESPACE"},
    {"account_folder", "SANDLOOP_KUBERNETES_ACCOUNT_FOLDER",
     "/var/run/secrets/kubernetes.io/serviceaccount"},
    {"policy_timeout", "SANDLOOP_KUBERNETES_POLICY_TIMEOUT", "30s"},
    {"longest_life", "SANDLOOP_KUBERNETES_LONGEST_LIFE", "7d"},
    SL__CLOUD_SETTINGS("KUBERNETES", "60s"), /* what an API server allows a request */
    {NULL},
};

static void close_kubernetes(void *state)
{
    struct sl__kubernetes *kube = state;

    sl__watch_close(&kube->watch);
    sl__kube_client_close(&kube->client);
    sl_semaphore_close(kube->storing_guest);
    sl__arena_free(&kube->strings);
    free(kube);
}

static sl_status read_settings(struct sl__kubernetes *kube, const struct sl__settings *settings,
                               sl_error *err)
{
    sl_status rc = sl__cloud_read(&kube->cloud, settings, err);

    kube->lease_ms = kube->cloud.terms.lease_ms;
    kube->cloud.terms.lease_ms = 0;
    if (rc == SL_OK)
        rc = sl__settings_duration(&kube->policy_ms, settings, "policy_timeout", err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&kube->longest_life_ms, settings, "longest_life", err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&kube->create_ms, settings, "create_timeout", err);
    return rc;
}

static sl_status describe(struct sl__kubernetes *kube, sl_deadline deadline, sl_error *err)
{
    const struct sl__kubeconfig *config = &kube->client.config;
    const char **fact = kube->facts;
    struct sl__json_reply version;
    sl_status rc = sl__kube_call(&version, &kube->client,
                                 (struct sl__api_request){.target = "/version"}, deadline, err);

    *fact++ = "isolation=container";
    *fact++ =
        sl__arena_printf(&kube->strings, "kubernetes=%s", sl__member(version.value, "gitVersion"));
    *fact++ = sl__arena_printf(&kube->strings, "context=%s", config->context);
    *fact = sl__arena_printf(&kube->strings, "namespace=%s", config->namespace);
    kube->pods = sl__arena_printf(&kube->strings, "/api/v1/namespaces/%s/pods", config->namespace);
    sl__arena_free(&version.arena);
    return rc == SL_OK && kube->strings.failed ? sl__no_memory(err) : rc;
}

static sl_status open_kubernetes(void **state, sl_provider_info *info,
                                 const struct sl__settings *settings, sl_deadline deadline,
                                 sl_error *err)
{
    struct sl__kubernetes *kube = calloc(1, sizeof *kube);

    if (!kube)
        return sl__no_memory(err);
    kube->watch.client = &kube->client;

    sl_status rc = read_settings(kube, settings, err);
    if (rc == SL_OK)
        rc = sl_semaphore_open(&kube->storing_guest, 1, err);
    if (rc == SL_OK)
        rc = sl__kube_client_open(&kube->client, &kube->cloud, settings, err);
    if (rc == SL_OK)
        rc = describe(kube, deadline, err);
    if (rc == SL_OK)
        rc = sl__kubernetes_read_policies(kube, deadline, err);
    if (rc != SL_OK) {
        close_kubernetes(kube);
        return rc;
    }
    info->default_jobs = DEFAULT_JOBS;
    info->facts = kube->facts;
    *state = kube;
    return SL_OK;
}

/* A copy of a pod, such as `kubectl debug` makes, has its annotations but not its name. */
static bool is_named_after(const char *name, const char *token)
{
    sl_bytes rest = sl__text(name);

    return sl__ascii_skip(&rest, SL__POD_PREFIX) && sl__ascii_skip(&rest, token);
}

static sl_status visit_pod(void *context, const struct sl__value *pod,
                           struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    const struct sl__query *query = context;
    const struct sl__value *metadata = sl__value_get(pod, "metadata");
    char phase[16] = "";
    struct sl__record record = {
        .id = sl__member(metadata, "name"),
        .state = sl__value_get(metadata, "deletionTimestamp") ? "terminating" : phase,
        .created = sl__cloud_time(sl__member(metadata, "creationTimestamp")),
    };

    sl__ascii_copy_lower(phase, sizeof phase,
                         sl__text(sl__member(sl__value_get(pod, "status"), "phase")));
    if (!sl__labels_read(&record, sl__value_get(metadata, "annotations"), query) ||
        !is_named_after(record.id, record.token))
        return SL_OK;
    return query->visit(query->context, &record, err);
}

static sl_status list(void *state, const struct sl__query *query, sl_deadline deadline,
                      sl_error *err)
{
    struct sl__kubernetes *kube = state;
    const char *label = query->batch && !query->token ? SL__LABEL_BATCH : SL__LABEL_TOKEN;
    const char *value = query->token ? query->token : query->batch;
    struct sl__buffer target = {0};
    char selector[96];

    snprintf(selector, sizeof selector, "%s%s%s", label, value ? "=" : "", value ? value : "");
    sl__buffer_puts(&target, kube->pods);
    sl__url_add_query(&target, "labelSelector", selector);

    sl_status rc = sl__kube_list(NULL, &kube->client, sl__api_target(&target), visit_pod,
                                 (void *)query, deadline, err);
    sl__buffer_free(&target);
    return rc;
}

const struct sl__driver sl__kubernetes_driver = {
    .info = {"kubernetes", "Pods on a Kubernetes cluster",
             SL__CLOUD_CAPABILITIES | SL_CAN_RUNTIME | SL_CAN_LIMIT_MEMORY | SL_CAN_LIMIT_CPUS},
    .settings = settings_table,
    .options = sl__kubernetes_options,
    .advice_for = SL_CAN_LIMIT_PROCESSES,
    .advice =
        "Kubernetes limits processes for each node, with the kubelet's podPidsLimit. Drop the "
        "limit (--set sandbox.processes=null).",
    .discover = sl__kubeconfig_discover,
    .open = open_kubernetes,
    .close = close_kubernetes,
    .terms = sl__cloud_terms,
    .check = sl__kubernetes_check,
    .create = sl__pod_create,
    .destroy = sl__pod_destroy,
    .list = list,
    .remove = sl__pod_remove,
};
