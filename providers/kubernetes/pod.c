/* One sandbox's life as a pod. It takes three calls: a create, an exec and a delete. */
#include "net/fault.h"
#include "net/url.h"
#include "providers/gateway.h"
#include "providers/kubernetes/kubernetes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    STUCK_DELAYS = 35,      /* a node tries again after 10 s, and 20 s after that */
    LEAVING_MS = 10 * 1000, /* longer, and its node is out of reach */
};

static sl_status follow_batch(struct sl__kubernetes *kube, const char *batch, sl_error *err)
{
    char selector[96];

    snprintf(selector, sizeof selector, SL__LABEL_BATCH "=%s", batch);
    return sl__watch_start(&kube->watch, kube->pods, selector, err);
}

/* It is shielded: to hear the answer is the quickest way to know what there is to destroy. */
static sl_status order_pod(struct sl__pod *pod, const struct sl__order *order, sl_deadline deadline,
                           sl_error *err)
{
    struct sl__kubernetes *kube = pod->kube;
    struct sl__buffer body = {0};

    sl__pod_spec(&body, kube, pod->watched.name, order);
    sl_shield_enter();
    sl_status rc = sl__kube_call(
        NULL, &kube->client, (struct sl__api_request){"POST", kube->pods, &body}, deadline, err);
    sl_shield_leave();
    sl__buffer_free(&body);
    return rc;
}

static sl_status await_start(struct sl__pod *pod, sl_deadline deadline, sl_error *err)
{
    const struct sl__watch *watch = &pod->kube->watch;
    struct sl__watched_pod *watched = &pod->watched;
    sl_status rc = SL_OK;

    while (rc == SL_OK && watched->stage < SL__POD_RUNNING && !sl__watch_is_broken(watch)) {
        sl_deadline hopeless = watched->since + STUCK_DELAYS * pod->kube->cloud.delay_ms;

        rc = sl__wait(&watched->changed,
                      watched->stage == SL__POD_STUCK ? SL_MIN(deadline, hopeless) : deadline);
    }
    if (rc == SL_ECANCELED)
        return sl__explain(err, rc);
    if (watched->stage == SL__POD_RUNNING)
        return SL_OK;

    bool is_unseen = watched->stage == SL__POD_STARTING && watch->failure.status != SL_OK;
    return sl__error_copy(err, is_unseen ? &watch->failure : &watched->why);
}

static sl_status boot(struct sl__pod *pod, const struct sl__order *order, sl_deadline deadline,
                      sl_error *err)
{
    sl_status rc = await_start(pod, deadline, err);

    if (rc == SL_ETIMEDOUT) /* it may be waiting for a ConfigMap that someone has deleted */
        pod->kube->guest_map[0] = '\0';
    if (rc == SL_OK)
        rc = sl__cloud_boot(&pod->box, &pod->tether, &pod->kube->cloud, order, deadline, err);
    if (rc == SL_OK)
        rc = sl__gateway_open(pod->box.self, order, deadline, err);
    if (rc != SL_ECRASHED && rc != SL_EFILE_NO_SPACE)
        return rc;
    sl__error_recode(err, SL_ECREATE); /* no code has run that could be blamed */
    return SL_ECREATE;
}

sl_status sl__pod_create(struct sl__box **out, void *state, const struct sl__order *order,
                         sl_deadline deadline, sl_error *err)
{
    struct sl__kubernetes *kube = state;
    sl_status rc = sl__kubernetes_store_guest(kube, deadline, err);

    *out = NULL;
    if (rc == SL_OK)
        rc = follow_batch(kube, order->batch, err);
    if (rc != SL_OK)
        return rc;

    struct sl__pod *pod = malloc(sizeof *pod);
    if (!pod)
        return sl__no_memory(err);
    *pod = (struct sl__pod){sl__cloud_box(&kube->cloud, order, SL__CLOUD_ANY_USER), kube,
                            .tether = {&sl__pod_exec_ops, pod}};
    pod->box.id = pod->watched.name;
    /* Each try has a name of its own, since the last one's pod may still be on its way out. */
    snprintf(pod->watched.name, sizeof pod->watched.name, SL__POD_PREFIX "%s-%" PRIu64,
             order->token, ++kube->pods_made);
    sl__watch_add(&kube->watch, &pod->watched);

    rc = order_pod(pod, order, deadline, err);
    if (rc != SL_OK) {
        sl__watch_remove(&kube->watch, &pod->watched);
        free(pod);
        return rc;
    }
    sl__watch_confirm(&kube->watch, &pod->watched);
    *out = &pod->box;
    return boot(pod, order, deadline, err);
}

sl_status sl__pod_remove(void *state, const char *name, sl_deadline deadline, sl_error *err)
{
    struct sl__kubernetes *kube = state;
    struct sl__buffer target = {0};

    sl__buffer_printf(&target, "%s/", kube->pods);
    sl__url_escape(&target, sl__text(name));

    struct sl__api_request request = {"DELETE", sl__api_target(&target)};
    sl_status rc = sl__kube_call(NULL, &kube->client, request, deadline, err);
    sl__buffer_free(&target);
    return rc == SL_EPROVIDER_RESOURCE ? SL_OK : rc;
}

/* Until it has gone, a pod takes up room in the quota that the next one is about to ask for. */
static void await_leaving(struct sl__pod *pod, sl_deadline deadline)
{
    sl_deadline enough = sl_after_ms(LEAVING_MS);

    while (!pod->watched.is_gone && !sl__watch_is_broken(&pod->kube->watch) &&
           sl__wait(&pod->watched.changed, SL_MIN(deadline, enough)) == SL_OK)
        continue;
}

sl_status sl__pod_destroy(struct sl__box *box, sl_deadline deadline, sl_error *err)
{
    struct sl__pod *pod = SL_CONTAINER(box, struct sl__pod, box);

    sl__cloud_unplug(box, &pod->tether);

    sl_status rc = sl__pod_remove(pod->kube, pod->watched.name, deadline, err);
    if (rc == SL_OK)
        await_leaving(pod, deadline);
    sl__watch_remove(&pod->kube->watch, &pod->watched);
    free(pod);
    return rc;
}
