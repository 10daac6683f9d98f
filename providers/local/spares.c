#include "providers/local/spares.h"

#include <sandloop/runtime.h>

enum {
    FRESH_MS = 30 * 1000, /* a guest that hears nothing ends after twice that */
    ASKED_FOR_EACH = 4,
};

static bool is_of_kind(const struct sl__spares *spares, const struct sl__launch *launch)
{
    return sl__bytes_equal(sl__buffer_bytes(&spares->kind), sl__buffer_bytes(&launch->fields));
}

static struct sl__spare pop(struct sl__spares *spares)
{
    struct sl__spare oldest = spares->ready[0];

    memmove(spares->ready, spares->ready + 1, --spares->count * sizeof oldest);
    return oldest;
}

/* All is changed before the first wait, since other tasks may come meanwhile. */
static void change_kind(struct sl__spares *spares, sl_bytes kind)
{
    struct sl__spares old = *spares;

    *spares = (struct sl__spares){.most = old.most};
    if (kind.size > 0)
        sl__buffer_append(&spares->kind, kind.data, kind.size);
    sl__buffer_free(&old.kind);
    while (old.count > 0)
        sl__launched_discard(pop(&old).box);
}

struct sl__box *sl__spares_take(struct sl__spares *spares, const struct sl__launch *launch)
{
    if (spares->most == 0)
        return NULL;
    if (!is_of_kind(spares, launch))
        change_kind(spares, sl__buffer_bytes(&launch->fields));
    spares->streak++;
    while (spares->count > 0 && is_of_kind(spares, launch)) {
        struct sl__spare spare = pop(spares);

        if (sl_now() < spare.stale && sl__launched_is_alive(spare.box))
            return spare.box;
        sl__launched_discard(spare.box);
    }
    return NULL;
}

bool sl__spares_want(const struct sl__spares *spares, const struct sl__launch *launch)
{
    return spares->count < SL_MIN(spares->most, spares->streak / ASKED_FOR_EACH) &&
           is_of_kind(spares, launch);
}

void sl__spares_put(struct sl__spares *spares, const struct sl__launch *launch, struct sl__box *box)
{
    if (sl__spares_want(spares, launch))
        spares->ready[spares->count++] = (struct sl__spare){box, sl_after_ms(FRESH_MS)};
    else
        sl__launched_discard(box);
}

void sl__spares_stop(struct sl__spares *spares)
{
    spares->most = 0;
    change_kind(spares, (sl_bytes){0});
}
