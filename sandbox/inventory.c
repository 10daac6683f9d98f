#include "sandbox/inventory.h"

#include "runtime/error.h"
#include "sandbox/handles.h"
#include "sandbox/keep/registry.h"

enum {
    REMOVERS = 8,
    NAMED_SURVIVORS = 6, /* more would leave the message no room for the cause */
};

struct survey {
    sl_provider *provider;
    struct sl__inventory *inventory;
    struct sl__query query;
    sl_deadline deadline;
};

struct purge {
    sl_provider *provider;
    struct sl__inventory *inventory;
    bool only_abandoned;
    sl_deadline deadline;
    size_t next;
    size_t failures;
    struct sl__buffer survivors;
    sl_error failure;
};

struct removal {
    const struct purge *purge;
    const char *id;
};

void sl__inventory_free(struct sl__inventory *inventory)
{
    sl__buffer_free(&inventory->storage);
    sl__arena_free(&inventory->strings);
    *inventory = (struct sl__inventory){0};
}

static sl_status add_record(void *context, const struct sl__record *record, sl_error *err)
{
    struct sl__inventory *inventory = context;
    struct sl__inventory_item item = {.record = *record};
    const char **strings[] = {&item.record.id,      &item.record.token, &item.record.owner,
                              &item.record.attempt, &item.record.image, &item.record.state,
                              &item.record.registry};

    for (size_t i = 0; i < SL_COUNT(strings); i++)
        *strings[i] = sl__arena_string(&inventory->strings, *strings[i]);
    if (inventory->strings.failed ||
        sl__buffer_append(&inventory->storage, &item, sizeof item) != SL_OK)
        return sl__no_memory(err);
    inventory->items = (struct sl__inventory_item *)inventory->storage.data;
    inventory->count++;
    return SL_OK;
}

static sl_status list_once(void *context, sl_error *err)
{
    struct survey *survey = context;

    sl__inventory_free(survey->inventory);
    survey->query.visit = add_record;
    survey->query.context = survey->inventory;
    return survey->provider->driver->list(survey->provider->state, &survey->query, survey->deadline,
                                          err);
}

/* Another boot may be that of a cloned machine with our name. What a dead owner leaves stops by
 * itself, so one that runs is left alone. */
static bool may_be_a_twins(const struct sl__record *record, const struct sl__owner *self)
{
    struct sl__owner owner;

    return sl__same(record->state, "running") && sl__owner_parse(&owner, record->owner) &&
           !sl__same(owner.boot, self->boot);
}

static bool is_kept(const struct sl__record *record)
{
    return record->registry && *record->registry &&
           sl__registry_keeps(record->registry, record->token);
}

static void spot_kept(void *context)
{
    const struct sl__inventory *inventory = context;

    for (size_t i = 0; i < inventory->count; i++) {
        if (is_kept(&inventory->items[i].record))
            inventory->items[i].owner_state = SL__OWNER_KEPT;
    }
}

static void judge_owners(void *context)
{
    const struct survey *survey = context;

    for (size_t i = 0; i < survey->inventory->count; i++) {
        struct sl__inventory_item *item = &survey->inventory->items[i];

        item->owner_state = sl__owner_judge(&survey->provider->owner, item->record.owner);
        if (item->owner_state == SL__OWNER_DEAD &&
            may_be_a_twins(&item->record, &survey->provider->owner))
            item->owner_state = SL__OWNER_STRANGER;
        /* In this order, since an owner may keep its sandbox and die in between. */
        if (item->owner_state != SL__OWNER_STRANGER && is_kept(&item->record))
            item->owner_state = SL__OWNER_KEPT;
    }
}

sl_status sl__inventory_take(struct sl__inventory *out, sl_provider *provider, sl_deadline deadline,
                             sl_error *err)
{
    struct survey survey = {.provider = provider, .inventory = out, .deadline = deadline};

    *out = (struct sl__inventory){0};
    if (!(provider->info.capabilities & SL_CAN_RECONCILE))
        return SL_OK;

    sl_status rc = sl__retry_patiently(provider, list_once, &survey, deadline, err);
    if (rc == SL_OK)
        sl__offload(judge_owners, &survey);
    return rc;
}

static sl_status remove_once(void *context, sl_error *err)
{
    const struct removal *removal = context;
    const sl_provider *provider = removal->purge->provider;

    return provider->driver->remove(provider->state, removal->id, removal->purge->deadline, err);
}

/* One failure must not stop the rest, so it is noted rather than returned. */
static sl_status remove_items(void *context, sl_error *err)
{
    struct purge *purge = context;

    while (purge->next < purge->inventory->count) {
        struct sl__inventory_item *item = &purge->inventory->items[purge->next++];
        struct removal removal = {purge, item->record.id};

        if (item->owner_state == SL__OWNER_KEPT ||
            (purge->only_abandoned && item->owner_state != SL__OWNER_DEAD))
            continue;
        item->removed = sl__retry_patiently(purge->provider, remove_once, &removal, purge->deadline,
                                            err) == SL_OK;
        if (!item->removed) {
            purge->failure = *err;
            if (++purge->failures <= NAMED_SURVIVORS)
                sl__buffer_printf(&purge->survivors, " %s", item->record.id);
        }
    }
    return SL_OK;
}

static sl_status run_purge(struct purge *purge, sl_error *err)
{
    sl_scope *helpers = NULL;
    sl_error scratch;

    /* Helpers that cannot be started only make it slower. */
    if (purge->inventory->count > 1 && sl_scope_open(&helpers, NULL) == SL_OK) {
        for (size_t i = 1; i < SL_MIN(purge->inventory->count, (size_t)REMOVERS); i++)
            sl_scope_spawn(helpers, remove_items, purge, NULL);
    }
    remove_items(purge, &scratch);
    sl_scope_close(helpers, NULL);
    if (purge->failures > NAMED_SURVIVORS)
        sl__buffer_printf(&purge->survivors, " and %zu more", purge->failures - NAMED_SURVIVORS);
    if (purge->failure.status != SL_OK)
        sl__error_wrap(&purge->failure, "remove%s", sl__buffer_bytes(&purge->survivors).data);
    sl__buffer_free(&purge->survivors);
    return sl__error_copy(err, &purge->failure);
}

sl_status sl__inventory_collect(struct sl__inventory *inventory, sl_provider *provider,
                                sl_deadline deadline, sl_error *err)
{
    return run_purge(&(struct purge){provider, inventory, true, deadline}, err);
}

sl_status sl__reconcile(size_t *count, sl_provider *provider, const char *token,
                        sl_deadline deadline, sl_error *err)
{
    struct sl__inventory found = {0};
    struct survey survey = {provider, &found, {token, provider->batch.text}, deadline};
    sl_status rc = sl__retry_patiently(provider, list_once, &survey, deadline, err);

    if (rc == SL_OK && !token)
        sl__offload(spot_kept, &found);
    if (rc == SL_OK)
        rc = run_purge(&(struct purge){provider, &found, false, deadline}, err);
    if (count)
        *count = rc == SL_OK ? found.count : 0;
    sl__inventory_free(&found);
    return rc;
}
