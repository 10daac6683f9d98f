/* One watch that follows all the pods of an open provider. It outlasts cuts and expired versions.
 */
#ifndef SL_PROVIDERS_KUBERNETES_WATCH_H
#define SL_PROVIDERS_KUBERNETES_WATCH_H

#include "providers/kubernetes/client.h"
#include "providers/kubernetes/pod_status.h"
#include "runtime/task.h"

/* Set `name`, and zero the rest. */
struct sl__watched_pod {
    char name[64];
    enum sl__pod_stage stage;
    sl_error why;      /* as in pod_status.h */
    sl_deadline since; /* when it reached its stage */
    bool is_gone;
    struct sl__waiters changed;

    struct sl__link link;
    uint64_t known_in; /* the latest listing during or after which it is known to have existed */
};

/* Set `client`, and zero the rest. */
struct sl__watch {
    struct sl__kube_client *client;
    sl_error failure; /* of its latest try */

    sl_scope *scope;
    struct sl__buffer target;
    struct sl__buffer version; /* empty when it must list */
    uint64_t listing;
    struct sl__list pods[1024]; /* by the hash of their names */
};

/* Follow the pods of `collection` that `selector` picks, unless it does already. Does not wait. */
sl_status sl__watch_start(struct sl__watch *watch, const char *collection, const char *selector,
                          sl_error *err);

/* Its pods must have been removed. Waits. */
void sl__watch_close(struct sl__watch *watch);

/* Add a pod before it is asked for, and confirm it once the server has made it. */
void sl__watch_add(struct sl__watch *watch, struct sl__watched_pod *pod);
void sl__watch_confirm(const struct sl__watch *watch, struct sl__watched_pod *pod);
void sl__watch_remove(struct sl__watch *watch, struct sl__watched_pod *pod);

/* Whether it has failed in a way that trying again will not mend. Pods are woken to see that. */
bool sl__watch_is_broken(const struct sl__watch *watch);

#endif
