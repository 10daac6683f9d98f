/* A job's `sandbox` key. */
#ifndef SL_SWEEP_SANDBOX_KEYS_H
#define SL_SWEEP_SANDBOX_KEYS_H

#include "sweep/keys.h"

#include <sandloop/sandbox.h>

struct sl__sandbox_choice {
    const char *provider; /* never NULL */
    sl_sandbox_opts opts;
    bool names_provider;
};

/* A NULL `value` gives the defaults. */
struct sl__sandbox_choice sl__key_sandbox(struct sl__keys *keys, const struct sl__value *value);

#endif
