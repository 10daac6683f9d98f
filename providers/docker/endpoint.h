/* Finding the engine, in the order that the docker and podman commands do. */
#ifndef SL_PROVIDERS_DOCKER_ENDPOINT_H
#define SL_PROVIDERS_DOCKER_ENDPOINT_H

#include "net/http.h"
#include "sandbox/settings.h"

/* The tables of the two drivers. Each has "host", "config" (the folder of config.json),
 * "guest_delivery" and "cache". */
extern const struct sl__setting sl__docker_settings[];
extern const struct sl__setting sl__podman_settings[];

/* A driver's `discover`: it leaves the endpoint in "host", with where that came from. */
sl_status sl__docker_discover(struct sl__settings *settings, sl_error *err);
sl_status sl__podman_discover(struct sl__settings *settings, sl_error *err);

/* Set base_url and tls from settings that have been discovered. The strings live in `arena`. */
sl_status sl__endpoint_options(struct sl__http_opts *opts, const struct sl__settings *settings,
                               struct sl__arena *arena, sl_error *err);

#endif
