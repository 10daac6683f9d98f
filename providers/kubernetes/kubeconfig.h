/* Which cluster, and as whom: from kubeconfig files, or else from the pod that we run in. */
#ifndef SL_PROVIDERS_KUBERNETES_KUBECONFIG_H
#define SL_PROVIDERS_KUBERNETES_KUBECONFIG_H

#include "formats/value.h"
#include "net/tls.h"
#include "sandbox/settings.h"

/* A string that is not given is NULL. Paths in the files have been resolved. */
struct sl__kubeconfig {
    const char *context;
    const char *namespace;
    const char *server;
    const char *proxy_url;
    struct sl__tls_opts tls;

    const char *token;
    const char *token_file;
    const struct sl__value *exec; /* a plugin that gives credentials */
    const char *exec_command;
    const struct sl__value *cluster; /* which such a plugin may ask to see */

    struct sl__arena arena;
};

/* A driver's `discover`: it fills in the setting `kubeconfig` if there is one in the usual place.
 */
sl_status sl__kubeconfig_discover(struct sl__settings *settings, sl_error *err);

/* Waits. With nothing configured it is SL_EAUTH_MISSING. The caller frees out->arena either way. */
sl_status sl__kubeconfig_load(struct sl__kubeconfig *out, const struct sl__settings *settings,
                              sl_error *err);

/* A small file's first word, as a service account's token and namespace are stored. Waits. The
 * caller frees *out, which starts empty, either way. */
sl_status sl__kubeconfig_read_word(struct sl__buffer *out, const char *path, sl_error *err);

#endif
