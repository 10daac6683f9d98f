/* The providers that come with the library, and finding any provider by name. */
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

/* Names are in any letter case. This one gives NULL for a name that is not built in. */
const struct sl__driver *sl__builtin_driver(const char *name);

/* That driver or, in `arena`, an installed plugin's `info` and `settings` alone. Waits. */
sl_status sl__driver_describe(const struct sl__driver **out, const char *name,
                              struct sl__arena *arena, sl_error *err);

#endif
