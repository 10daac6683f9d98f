/* The guest gets into pods as a ConfigMap that they mount. So it needs no registry and no upload
 * for each pod, an image needs no shell, and no command can change it. */
#include "formats/base64.h"
#include "formats/digest.h"
#include "guest/image.h"
#include "net/fault.h"
#include "providers/kubernetes/kubernetes.h"

#include <stdio.h>

struct guest_map {
    char name[sizeof((struct sl__kubernetes *)NULL)->guest_map];
    struct sl__buffer base64;
    struct sl__buffer target;
};

static sl_status create(struct sl__kubernetes *kube, const struct guest_map *map,
                        sl_deadline deadline, sl_error *err)
{
    struct sl__buffer body = {0};
    int status = 0;

    sl__buffer_printf(&body,
                      "{\"metadata\":{\"name\":\"%s\",\"labels\":{\"" SL__LABEL_PREFIX
                      "guest\":\"true\"}},\"immutable\":true,\"binaryData\":{\"" SL__POD_GUEST_KEY
                      "\":\"%s\"}}",
                      map->name, map->base64.data);

    struct sl__api_request request = {"POST", sl__api_target(&map->target), &body,
                                      .status = &status};
    sl_status rc = sl__kube_call(NULL, &kube->client, request, deadline, err);
    sl__buffer_free(&body);
    return status == 409 && rc != SL_ERATE_LIMIT ? SL_OK : rc; /* another run was quicker */
}

static sl_status find_or_create(struct sl__kubernetes *kube, struct guest_map *map,
                                sl_deadline deadline, sl_error *err)
{
    struct sl__json_reply found;

    sl__buffer_printf(&map->target, "/api/v1/namespaces/%s/configmaps",
                      kube->client.config.namespace);

    size_t collection = map->target.size;
    sl__buffer_printf(&map->target, "/%s", map->name);

    struct sl__api_request request = {.target = sl__api_target(&map->target)};
    sl_status rc = sl__kube_call(&found, &kube->client, request, deadline, err);
    const char *stored = sl__member(sl__value_get(found.value, "binaryData"), SL__POD_GUEST_KEY);
    if (rc == SL_OK && !sl__same(stored, map->base64.data))
        rc = sl_fail(err, SL_EPROVIDER_CONFIG, "it holds something else, and must be deleted");
    sl__arena_free(&found.arena);
    if (rc != SL_EPROVIDER_RESOURCE)
        return rc;
    sl__buffer_truncate(&map->target, collection);
    return create(kube, map, deadline, err);
}

static sl_status store(struct sl__kubernetes *kube, sl_deadline deadline, sl_error *err)
{
    struct guest_map map = {0};
    struct sl__sha256 digest;
    sl_status rc = sl__sha256_of(&digest, sl__guest_image(), err);

    if (rc != SL_OK)
        return rc;
    snprintf(map.name, sizeof map.name, SL__POD_PREFIX "guest-%.20s", digest.text);
    rc = sl__explain(err, sl__base64_encode(&map.base64, sl__guest_image()));
    if (rc == SL_OK)
        rc = find_or_create(kube, &map, deadline, err);
    if (rc == SL_OK)
        memcpy(kube->guest_map, map.name, sizeof map.name);
    else
        sl__error_wrap(err, "store the guest in ConfigMap %s", map.name);
    sl__buffer_free(&map.base64);
    sl__buffer_free(&map.target);
    return rc;
}

sl_status sl__kubernetes_store_guest(struct sl__kubernetes *kube, sl_deadline deadline,
                                     sl_error *err)
{
    sl_status rc = sl__unsent(err, sl_semaphore_acquire(kube->storing_guest, deadline));

    if (rc != SL_OK)
        return rc;
    rc = *kube->guest_map ? SL_OK : store(kube, deadline, err);
    sl_semaphore_release(kube->storing_guest);
    if (rc != SL_OK && err->fault == SL_FAULT_AMBIGUOUS) /* there is no pod to look for */
        sl__error_classify(err, SL_FAULT_REJECTED);
    return rc;
}
