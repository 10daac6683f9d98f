/* Sandboxes that are built ahead of need, once a caller keeps asking for the same kind. Building
 * one has waits in it that leave a core idle, and so these overlap with the running of others. */
#ifndef SL_PROVIDERS_LOCAL_SPARES_H
#define SL_PROVIDERS_LOCAL_SPARES_H

#include "providers/launcher.h"

enum {
    SL__MOST_SPARES = 16
};

/* Set `most`, up to SL__MOST_SPARES, and zero the rest. */
struct sl__spares {
    size_t most;
    struct sl__buffer kind;
    size_t streak; /* how many of that kind have been asked for in a row */
    size_t count;
    struct sl__spare {
        struct sl__box *box;
        sl_deadline stale;
    } ready[SL__MOST_SPARES]; /* the oldest first */
};

/* A sandbox that was begun with the same fields as `launch`, or NULL. The caller owns it. Waits. */
struct sl__box *sl__spares_take(struct sl__spares *spares, const struct sl__launch *launch);

/* Whether another like `launch` would be of use. */
bool sl__spares_want(const struct sl__spares *spares, const struct sl__launch *launch);

/* Takes over `box`, which was begun with `launch`. Waits. */
void sl__spares_put(struct sl__spares *spares, const struct sl__launch *launch,
                    struct sl__box *box);

/* Destroy them, and want no more. Waits. */
void sl__spares_stop(struct sl__spares *spares);

#endif
