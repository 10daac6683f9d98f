/* What the user has chosen for all their runs, and where their files are. */
#ifndef SL_PROVIDERS_PREFERENCES_H
#define SL_PROVIDERS_PREFERENCES_H

#include "sandbox/settings.h"

#define SL__USUAL_PROVIDER "local"

struct sl__home {
    const char *variable;
    const char *suffix;
};

/* An absolute path, from the first of `homes` whose variable is set. They end with a NULL variable.
 * NULL if none is, or if the arena has failed. */
const char *sl__home_path(const struct sl__home *homes, struct sl__arena *arena);

/* The provider for whatever names none: from SANDLOOP_PROVIDER, else the config file, else
 * SL__USUAL_PROVIDER. Waits. *out lives in `arena`, and is set even after a failure. */
sl_status sl__default_provider(struct sl__setting *out, struct sl__arena *arena, sl_error *err);

#endif
