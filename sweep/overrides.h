/* Changing a job's tree as --set does. */
#ifndef SL_SWEEP_OVERRIDES_H
#define SL_SWEEP_OVERRIDES_H

#include "formats/value.h"
#include "runtime/arena.h"

/* Apply "KEY=VALUE" to the map `job`. What is added lives in `arena` and has no line. Whether the
 * job knows the key is for its reader to say: a key that is removed stays, with the value null. */
sl_status sl__override(struct sl__value *job, struct sl__arena *arena, const char *setting,
                       sl_error *err);

/* A copy of `job` with a variant's overrides: a map from KEY to its value, or a list of
 * "KEY=VALUE". */
sl_status sl__override_copy(struct sl__value **out, const struct sl__value *job,
                            struct sl__arena *arena, const struct sl__value *overrides,
                            sl_error *err);

/* Set a key at the top to a string, in the name of `source`. Both names are borrowed. */
sl_status sl__override_text(struct sl__value *job, struct sl__arena *arena, const char *key,
                            const char *text, const char *source, sl_error *err);

#endif
