/* What the files of the Kubernetes provider share. */
#ifndef SL_PROVIDERS_KUBERNETES_H
#define SL_PROVIDERS_KUBERNETES_H

#include "providers/kubernetes/watch.h"
#include "providers/labels.h"

/* Users' network policies select by this label, which is "none" or "all". */
#define SL__LABEL_NETWORK SL__LABEL_PREFIX "network"
#define SL__POD_PREFIX "sandloop-"
#define SL__POD_GUEST_FOLDER "/.sandloop"
#define SL__POD_GUEST_KEY "guest"
#define SL__POD_GUEST SL__POD_GUEST_FOLDER "/" SL__POD_GUEST_KEY

struct sl__kubernetes {
    struct sl__cloud cloud;
    struct sl__kube_client client;
    struct sl__watch watch;
    uint64_t lease_ms; /* kept by the pods themselves, so it is not among the terms */
    uint64_t policy_ms;
    uint64_t create_ms;
    uint64_t longest_life_ms;

    const char *pods; /* the path of the namespace's pods */
    uint64_t pods_made;
    sl_error open_network; /* why `network: none` is refused, if it is */

    char guest_map[48]; /* the ConfigMap that holds the guest; empty until it is known to */
    sl_semaphore *storing_guest;

    const char *facts[6];
    struct sl__arena strings;
};

/* One connection to a pod. */
struct sl__pod_exec {
    struct sl__websocket *socket;
    char channel;         /* of the message that is being read */
    char last_words[256]; /* of its stderr and its status */
};

struct sl__pod {
    struct sl__box box;
    struct sl__kubernetes *kube;
    struct sl__watched_pod watched;
    struct sl__tether tether;
    struct sl__pod_exec exec;
};

/* exec.c: the context of these is a struct sl__pod. */
extern const struct sl__tether_ops sl__pod_exec_ops;

/* guest_map.c: see to it that kube->guest_map is set. Waits. */
sl_status sl__kubernetes_store_guest(struct sl__kubernetes *kube, sl_deadline deadline,
                                     sl_error *err);

/* policies.c: set kube->open_network from the namespace's network policies. Waits. */
sl_status sl__kubernetes_read_policies(struct sl__kubernetes *kube, sl_deadline deadline,
                                       sl_error *err);

/* spec.c */
extern const char *const sl__kubernetes_options[];
sl_status sl__kubernetes_check(void *state, const sl_sandbox_opts *opts, sl_error *err);
void sl__pod_spec(struct sl__buffer *out, const struct sl__kubernetes *kube, const char *name,
                  const struct sl__order *order);

/* pod.c: the driver's functions for one sandbox. */
sl_status sl__pod_create(struct sl__box **out, void *state, const struct sl__order *order,
                         sl_deadline deadline, sl_error *err);
sl_status sl__pod_destroy(struct sl__box *box, sl_deadline deadline, sl_error *err);
sl_status sl__pod_remove(void *state, const char *name, sl_deadline deadline, sl_error *err);

#endif
