/* Registry logins from config.json and its helpers, as header values for the engine.
 *
 * These calls wait. They leave `out` empty if there is no login. A helper that fails is reported
 * through the sink and counts as having none, since the image may be public. No error, event or
 * argument list gets a secret. */
#ifndef SL_PROVIDERS_DOCKER_CREDENTIALS_H
#define SL_PROVIDERS_DOCKER_CREDENTIALS_H

#include "providers/docker/fetch.h"

/* X-Registry-Auth: the login for one registry, or for the engine's default if `registry` is "". */
sl_status sl__credentials_for(struct sl__buffer *out, const struct sl__fetch *fetch,
                              const char *registry, sl_error *err);

/* X-Registry-Config: every login, since only the engine knows where a build's FROM leads. */
sl_status sl__credentials_all(struct sl__buffer *out, const struct sl__fetch *fetch, sl_error *err);

#endif
