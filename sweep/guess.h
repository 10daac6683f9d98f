/* "Did you mean": the known name that is nearest to a wrong one. Set `wrong` and zero the rest. */
#ifndef SL_SWEEP_GUESS_H
#define SL_SWEEP_GUESS_H

#include "formats/value.h"

struct sl__guess {
    sl_bytes wrong;
    const char *best; /* NULL while none is near enough */
    size_t distance;
    char known[320]; /* the names, for as long as they fit */
};

/* `name` is borrowed. */
void sl__guess_try(struct sl__guess *guess, const char *name);

/* Try every key of `map`, which may be NULL. */
void sl__guess_try_keys(struct sl__guess *guess, const struct sl__value *map);

/* Suggest the best name, or else list those that were tried: `kinds` is "keys" or the like. */
void sl__guess_suggest(const struct sl__guess *guess, const char *kinds, sl_error *err);

#endif
