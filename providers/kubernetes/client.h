/* Calls to the API server, with credentials that are renewed as they expire. They wait, and make
 * one try. Errors are as in providers/api.h, and a full quota is SL_EQUOTA. */
#ifndef SL_PROVIDERS_KUBERNETES_CLIENT_H
#define SL_PROVIDERS_KUBERNETES_CLIENT_H

#include "net/websocket.h"
#include "providers/cloud.h"
#include "providers/kubernetes/kubeconfig.h"

struct sl__kube_client {
    struct sl__kubeconfig config;
    const struct sl__cloud *cloud;
    struct sl__kube_login *login; /* the latest; it leads to those that calls may still be using */
    sl_semaphore *renewal;
};

/* Waits for files, but not for the network. The caller closes `client` whatever the result. */
sl_status sl__kube_client_open(struct sl__kube_client *client, const struct sl__cloud *cloud,
                               const struct sl__settings *settings, sl_error *err);
void sl__kube_client_close(struct sl__kube_client *client);

/* As sl__api_call(). */
sl_status sl__kube_call(struct sl__json_reply *out, struct sl__kube_client *client,
                        struct sl__api_request request, sl_deadline deadline, sl_error *err);

/* Hand over each item of a list, page by page. Its resourceVersion replaces *version, unless that
 * is NULL. `on_item` gets no arena. */
sl_status sl__kube_list(struct sl__buffer *version, struct sl__kube_client *client,
                        const char *target, sl__row_fn on_item, void *context, sl_deadline deadline,
                        sl_error *err);

/* Wait until a streamed reply has begun well. The caller closes *out whatever the result. */
sl_status sl__kube_stream(struct sl__http_stream **out, struct sl__kube_client *client,
                          struct sl__api_request request, sl_error *err);

/* Open a WebSocket, which the caller owns. *status is the HTTP status, or 0. */
sl_status sl__kube_upgrade(struct sl__websocket **out, int *status, struct sl__kube_client *client,
                           const char *target, const char *protocol, sl_error *err);

#endif
