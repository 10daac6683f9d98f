/* Where a sandbox's ports can be reached. */
#include "runtime/error.h"
#include "sandbox/handles.h"

struct sl__lent_address {
    const char *text;
    const struct sl__lent_address *earlier;
};

struct lookup {
    sl_sandbox *box;
    uint16_t port;
    sl_deadline deadline;
    struct sl__buffer found;
};

static sl_status look_up(void *context, sl_error *err)
{
    struct lookup *lookup = context;

    return lookup->box->provider->driver->address(&lookup->found, lookup->box->box, lookup->port,
                                                  lookup->deadline, err);
}

/* Each lasts as long as the sandbox, so one that is asked for again is not stored again. */
static sl_status lend(const char **out, sl_sandbox *box, const char *text, sl_error *err)
{
    for (const struct sl__lent_address *lent = box->addresses; lent; lent = lent->earlier) {
        if (sl__same(lent->text, text)) {
            *out = lent->text;
            return SL_OK;
        }
    }

    struct sl__lent_address *lent = sl__arena_alloc(&box->arena, 1, sizeof *lent);
    if (!lent || !(*out = sl__arena_string(&box->arena, text)))
        return sl__no_memory(err);
    *lent = (struct sl__lent_address){*out, box->addresses};
    box->addresses = lent;
    return SL_OK;
}

sl_status sl_sandbox_address(const char **out, sl_sandbox *box, uint16_t port, sl_deadline deadline,
                             sl_error *err)
{
    struct lookup lookup = {box, port, deadline};

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_status rc = sl__require_box(box, err);
    if (rc == SL_OK)
        rc = sl__require_capability(box, SL_CAN_PORTS, err);
    if (rc == SL_OK)
        rc = sl__retry_in(box, look_up, &lookup, deadline, err);
    if (rc == SL_OK)
        rc = lend(out, box, lookup.found.data, err);
    sl__buffer_free(&lookup.found);
    return rc;
}
