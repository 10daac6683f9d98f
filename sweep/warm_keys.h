/* A job's `warm` and `preload` keys. */
#ifndef SL_SWEEP_WARM_KEYS_H
#define SL_SWEEP_WARM_KEYS_H

#include "feedback/sink.h"
#include "sweep/keys.h"

#include <sandloop/sandbox.h>

/* Set the warm options, from those keys and from `run` and `env`. Where the job itself rules a warm
 * run out, `true` fails, and `auto` returns the reason; else it returns NULL. */
const char *sl__key_warm(sl_sandbox_opts *opts, struct sl__keys *keys, const struct sl__value *job);

/* Tell the user if `auto` is going to run cold. `obstacle` is what sl__key_warm() returned. */
void sl__warm_announce(const struct sl__origin *origin, const sl_provider *provider,
                       const sl_sandbox_opts *opts, const char *obstacle);

#endif
