/* The providers that come with the library. */
#ifndef SL_PROVIDERS_BUILTIN_H
#define SL_PROVIDERS_BUILTIN_H

#include "sandbox/driver.h"

extern const struct sl__driver sl__local_driver;
extern const struct sl__driver sl__host_driver;
extern const struct sl__driver sl__docker_driver;
extern const struct sl__driver sl__podman_driver;
extern const struct sl__driver sl__e2b_driver;
extern const struct sl__driver sl__vercel_driver;
extern const struct sl__driver sl__daytona_driver;
extern const struct sl__driver sl__kubernetes_driver;

/* By name, in any letter case. NULL means the default. */
sl_status sl__driver_find(const struct sl__driver **out, const char *name, sl_error *err);

#endif
