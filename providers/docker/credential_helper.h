/* Asking a docker-credential-NAME program for a login. */
#ifndef SL_PROVIDERS_DOCKER_CREDENTIAL_HELPER_H
#define SL_PROVIDERS_DOCKER_CREDENTIAL_HELPER_H

#include "providers/docker/engine.h"

/* Waits. out->value has "Username" and "Secret", or is NULL if the helper has no login for `key`.
 * No error quotes what it printed. The caller frees out->arena whatever the result. */
sl_status sl__credential_helper_get(struct sl__json_reply *out, const char *name, const char *key,
                                    sl_error *err);

#endif
