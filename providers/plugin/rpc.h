/* One run of a plugin's process, and JSON-RPC 2.0 to it, a message a line. */
#ifndef SL_PROVIDERS_PLUGIN_RPC_H
#define SL_PROVIDERS_PLUGIN_RPC_H

#include "providers/json_reply.h"

struct sl__rpc;

/* All is borrowed until the close. */
struct sl__rpc_spec {
    const char *const *command;
    const char *folder;         /* where it runs */
    const char *log;            /* the file for its stderr, if it fails and has much to say */
    const char *const *secrets; /* as in feedback/mask.h */
    uint64_t grace_ms;          /* from the end of its stdin until it is killed, even if we were */
};

struct sl__rpc_request {
    const char *method;
    sl_bytes params; /* JSON */
    sl_deadline deadline;
    bool lingers; /* the reply is worth a little wait after cancellation */
};

/* The caller closes *out whatever the result. */
sl_status sl__rpc_open(struct sl__rpc **out, const struct sl__rpc_spec *spec, sl_error *err);

/* Waits. out->value is the result, which may be NULL, and the caller frees out->arena whatever
 * happens. A method that the plugin lacks is SL_EPROVIDER_FEATURE. */
sl_status sl__rpc_call(struct sl__json_reply *out, struct sl__rpc *rpc,
                       struct sl__rpc_request request, sl_error *err);

/* Whether it has died, hung or talked nonsense. Calls under way no longer refer to one that has. */
bool sl__rpc_is_broken(const struct sl__rpc *rpc);

/* Waits, even after cancellation. Accepts NULL. */
void sl__rpc_close(struct sl__rpc *rpc);

#endif
