#include "providers/local/parents.h"

#include "guest/warm_rules.h"
#include "runtime/error.h"

#include <stdlib.h>

enum {
    MOST_IDLE = 8
};

struct parent {
    struct sl__link link;
    uint64_t number;
    struct sl__buffer kind; /* the fields of the sandboxes that it serves */
    struct sl__box *box;    /* NULL if it cannot start */
    sl_error failure;       /* and then why */
};

sl_status sl__parents_check(const sl_sandbox_opts *opts, sl_error *err)
{
    size_t count;
    const char *obstacle = sl__warm_split(&count, opts->warm_argv);

    if (obstacle && opts->warm == SL_WARM_REQUIRED)
        return sl_fail(err, SL_EUNSUPPORTED, "the command cannot run warm: %s", obstacle);
    return SL_OK;
}

static void forget(struct sl__parents *parents, struct parent *parent)
{
    sl__list_remove(&parents->known, &parent->link);
    sl__launched_discard(parent->box);
    sl__buffer_free(&parent->kind);
    free(parent);
}

static bool has_died(const struct parent *parent)
{
    return parent->box && !sl__launched_is_alive(parent->box);
}

static void forget_unwanted(struct sl__parents *parents)
{
    size_t idle = 0;

    for (struct sl__link *link = parents->known.last; link;) {
        struct parent *parent = SL_CONTAINER(link, struct parent, link);

        link = link->previous;
        if (parent->box && sl__launched_is_held(parent->box))
            continue;
        if (has_died(parent) || ++idle > MOST_IDLE)
            forget(parents, parent);
    }
}

static struct parent *find(struct sl__parents *parents, sl_bytes kind)
{
    SL_LIST_EACH (link, &parents->known) {
        struct parent *parent = SL_CONTAINER(link, struct parent, link);

        if (sl__bytes_equal(sl__buffer_bytes(&parent->kind), kind) && !has_died(parent)) {
            sl__list_remove(&parents->known, link);
            sl__list_append(&parents->known, link);
            return parent;
        }
    }
    return NULL;
}

static sl_status launch_parent(struct parent *parent, struct sl__launcher *launcher,
                               const struct sl__launch *child, sl_bytes filter,
                               sl_deadline deadline)
{
    struct sl__launch launch = {.filter = filter, .workdir = child->workdir};

    sl__buffer_append(&launch.fields, child->fields.data, child->fields.size);
    sl__buffer_append(&launch.setup, child->setup.data, child->setup.size);
    sl__field_number(&launch.fields, SL__LAUNCH_PARENT, parent->number);

    sl_error *err = &parent->failure;
    sl_status rc = sl__launch_begin(&parent->box, launcher, &launch, "parent", deadline, err);
    if (rc == SL_OK)
        rc = sl__launch_finish(parent->box, &launch, NULL, deadline, err);
    if (rc != SL_OK) {
        sl__launched_discard(parent->box);
        parent->box = NULL;
        sl__error_wrap(err, "start the warm parent");
    }
    sl__launch_free(&launch);
    return rc;
}

/* One that the options keep from starting is remembered, so that it is tried only once. *kind is
 * taken over. */
static sl_status add(struct parent **out, struct sl__parents *parents, struct sl__buffer *kind,
                     const struct sl__launch *child, sl_bytes filter, sl_deadline deadline,
                     sl_error *err)
{
    forget_unwanted(parents);

    struct parent *parent = calloc(1, sizeof *parent);
    if (!parent)
        return sl__no_memory(err);
    parent->number = ++parents->last_number;
    parent->kind = *kind;
    *kind = (struct sl__buffer){0};
    sl__list_append(&parents->known, &parent->link);

    sl_status rc = launch_parent(parent, parents->launcher, child, filter, deadline);
    if (rc == SL_OK || rc == SL_EPROVIDER_CONFIG) {
        *out = parent;
        return SL_OK;
    }
    sl__error_copy(err, &parent->failure);
    forget(parents, parent);
    return rc;
}

static void describe(struct sl__buffer *setup, const sl_sandbox_opts *opts, size_t words)
{
    for (size_t i = 0; i < words; i++)
        sl__field(setup, SL__SETUP_WARM_ARG, opts->warm_argv[i]);
    for (const char *const *pair = opts->warm_env; pair && *pair; pair++)
        sl__field(setup, SL__SETUP_WARM_ENV, *pair);
    for (const char *const *module = opts->preload; module && *module; module++)
        sl__field(setup, SL__SETUP_PRELOAD, *module);
}

static sl_status join_in_turn(struct sl__parents *parents, struct sl__launch *launch,
                              sl_bytes filter, const struct sl__order *order, sl_deadline deadline,
                              sl_error *err)
{
    struct sl__buffer kind = {0};

    sl__buffer_append(&kind, launch->fields.data, launch->fields.size);
    sl__buffer_append(&kind, launch->setup.data, launch->setup.size);

    bool complete = !kind.status && !launch->fields.status && !launch->setup.status;
    struct parent *parent = complete ? find(parents, sl__buffer_bytes(&kind)) : NULL;
    bool is_new = !parent;
    sl_status rc = complete ? SL_OK : sl__no_memory(err);
    if (complete && is_new)
        rc = add(&parent, parents, &kind, launch, filter, deadline, err);
    sl__buffer_free(&kind);
    if (!parent)
        return rc;

    if (parent->box) {
        sl__field_number(&launch->fields, SL__LAUNCH_CHILD_OF, parent->number);
        sl__launch_inside(launch, parent->box);
    } else if (order->opts.warm == SL_WARM_REQUIRED) {
        return sl__error_copy(err, &parent->failure);
    } else if (is_new) {
        sl__warn(&order->origin, "warm", "running cold: could not %s", parent->failure.message);
    }
    return SL_OK;
}

sl_status sl__parents_join(struct sl__parents *parents, struct sl__launch *launch, sl_bytes filter,
                           const struct sl__order *order, sl_deadline deadline, sl_error *err)
{
    size_t words;

    if (order->opts.warm == SL_WARM_OFF || sl__warm_split(&words, order->opts.warm_argv))
        return SL_OK;
    describe(&launch->setup, &order->opts, words);

    sl_status rc = sl__explain(err, sl_semaphore_acquire(parents->turn, deadline));
    if (rc == SL_OK) {
        rc = join_in_turn(parents, launch, filter, order, deadline, err);
        sl_semaphore_release(parents->turn);
    }
    return rc;
}

void sl__parents_free(struct sl__parents *parents)
{
    SL_LIST_EACH (link, &parents->known)
        forget(parents, SL_CONTAINER(link, struct parent, link));
    sl_semaphore_close(parents->turn);
}
