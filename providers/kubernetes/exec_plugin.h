/* A kubeconfig's `exec`: the program that hands out credentials. */
#ifndef SL_PROVIDERS_KUBERNETES_EXEC_PLUGIN_H
#define SL_PROVIDERS_KUBERNETES_EXEC_PLUGIN_H

#include "providers/json_reply.h"
#include "providers/kubernetes/kubeconfig.h"

/* Run it. Waits. out->value is the `status` of its answer, with a token or a certificate. The
 * caller frees out->arena either way. */
sl_status sl__exec_plugin_run(struct sl__json_reply *out, const struct sl__kubeconfig *config,
                              sl_error *err);

#endif
