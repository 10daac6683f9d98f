#include "cli/census.h"

#include "cli/options.h"
#include "cli/picks.h"
#include "cli/table.h"
#include "feedback/sink.h"
#include "formats/units.h"
#include "providers/preferences.h"
#include "runtime/error.h"
#include "runtime/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    LIST_MS = 60 * 1000,
    ACT_MS = 10 * 60 * 1000,
    WIDEST_CELL = 48,
    DIGEST_LENGTH = 64, /* an id this long is shown by its start, which engines accept */
    SHORT_ID_LENGTH = 12,
};

const struct sl__flag sl__census_provider_flag = {"--provider", .value = "NAME", .repeats = true,
                                                  .help = "ask only this provider"};

static const char *const headings[] = {"PROVIDER", "ID",   "STATE", "AGE",   "IMAGE",
                                       "ATTEMPT",  "HOST", "PID",   "OWNER", "OUTCOME"};

static const char *const owner_states[] = {[SL__OWNER_ALIVE] = "alive",
                                           [SL__OWNER_DEAD] = "dead",
                                           [SL__OWNER_STRANGER] = "stranger",
                                           [SL__OWNER_KEPT] = "kept"};

struct census {
    struct sl__cli *cli;
    const struct sl__census_rules *rules;
    struct sl__json_writer json;
    struct sl__table table;
    struct sl__map seen; /* ids, since DOCKER_HOST often names Podman's socket */
    size_t answered;
};

struct sighting {
    const char *provider;
    const struct sl__inventory_item *item;
    const char *outcome;
    const char *host; /* NULL if the owner's label cannot be read */
    uint64_t pid;
    int64_t age; /* in seconds; negative if it is not known */
};

/* What came of asking one provider. */
struct answer {
    const char *provider;
    sl_error failure;
};

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static void put_json(struct sl__json_writer *json, const struct sighting *sighting)
{
    const struct sl__record *record = &sighting->item->record;

    sl__json_begin_object(json, NULL);
    sl__json_string(json, "provider", sighting->provider);
    sl__json_string(json, "id", record->id);
    sl__json_string(json, "state", unless_empty(record->state));
    if (sighting->age >= 0)
        sl__json_int(json, "age_ms", 1000 * sighting->age);
    else
        sl__json_null(json, "age_ms");
    sl__json_string(json, "image", unless_empty(record->image));
    sl__json_string(json, "attempt", unless_empty(record->attempt));
    sl__json_begin_object(json, "owner");
    sl__json_string(json, "host", sighting->host);
    if (sighting->host)
        sl__json_uint(json, "pid", sighting->pid);
    else
        sl__json_null(json, "pid");
    sl__json_string(json, "state", owner_states[sighting->item->owner_state]);
    sl__json_end_object(json);
    if (sighting->outcome)
        sl__json_string(json, "outcome", sighting->outcome);
    sl__json_end_object(json);
}

static void put_row(struct sl__table *table, const struct sighting *sighting)
{
    const struct sl__record *record = &sighting->item->record;
    struct sl__unit_text age = sl__duration_text(1000 * (uint64_t)SL_MAX(sighting->age, 1));
    char short_id[SHORT_ID_LENGTH + 1];
    char pid[24];

    snprintf(short_id, sizeof short_id, "%.*s", SHORT_ID_LENGTH, record->id);
    snprintf(pid, sizeof pid, "%" PRIu64, sighting->pid);
    sl__table_add(table, (const char *const[]){
                             sighting->provider,
                             strlen(record->id) == DIGEST_LENGTH ? short_id : record->id,
                             record->state,
                             sighting->age >= 0 ? age.text : NULL,
                             record->image,
                             record->attempt,
                             sighting->host,
                             sighting->host ? pid : NULL,
                             owner_states[sighting->item->owner_state],
                             sighting->outcome,
                         });
}

static void show_item(struct census *census, struct sighting sighting)
{
    const struct sl__record *record = &sighting.item->record;
    struct sl__owner owner;

    /* The far side's clock may be ahead of ours. */
    sighting.age = record->created > 0 ? SL_MAX(time(NULL) - record->created, 0) : -1;
    if (record->owner && sl__owner_parse(&owner, record->owner)) {
        owner.machine[strcspn(owner.machine, "+")] = '\0';
        sighting.host = owner.machine;
        sighting.pid = owner.pid;
    }
    if (census->cli->console.json)
        put_json(&census->json, &sighting);
    else
        put_row(&census->table, &sighting);
}

static void show_items(struct census *census, const char *provider,
                       const struct sl__inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        struct sighting sighting = {provider, &inventory->items[i]};
        uint64_t *times_seen = sl__map_put(&census->seen, sl__text(sighting.item->record.id));

        if (times_seen && ++*times_seen > 1)
            continue;
        if (census->rules->outcome)
            sighting.outcome = census->rules->outcome(sighting.item);
        if (sighting.outcome || !census->rules->outcome)
            show_item(census, sighting);
    }
}

static bool is_absent(sl_status status)
{
    return status == SL_EPROVIDER_CONFIG || status == SL_EAUTH_MISSING || status == SL_ECONNECT ||
           status == SL_ENETWORK || status == SL_ETIMEDOUT;
}

/* *absent tells whether it failed for not being configured or within reach. */
static sl_status ask(bool *absent, struct census *census, const char *name, sl_error *err)
{
    struct sl__inventory inventory = {0};
    sl_provider *provider;
    sl_status rc = sl__cli_open_provider(&provider, census->cli, name, err);

    if (rc == SL_OK)
        rc = sl__inventory_take(&inventory, provider, sl_after_ms(LIST_MS), err);
    *absent = is_absent(rc);
    if (rc == SL_OK) {
        census->answered++;
        if (census->rules->act)
            rc = census->rules->act(&inventory, provider, sl_after_ms(ACT_MS), err);
        show_items(census, name, &inventory);
    }
    if (rc != SL_OK && provider)
        sl__error_wrap(err, "provider %s", name);
    sl__inventory_free(&inventory);
    return sl__cli_close_provider(census->cli, provider, rc, err);
}

static bool is_set(const char *variable)
{
    return unless_empty(getenv(variable)) != NULL;
}

/* A kubeconfig is there for other tools. Its current context may be any cluster, and to use it may
 * start a login, so it takes some sign that the user means it for sandloop. */
static bool needs_naming(struct sl__cli *cli, const char *name)
{
    struct sl__setting usual;

    if (!sl__same(name, "kubernetes") || is_set("SANDLOOP_KUBERNETES_CONTEXT") ||
        is_set("SANDLOOP_KUBERNETES_NAMESPACE"))
        return false;
    sl__default_provider(&usual, &cli->arena, NULL);
    return strcasecmp(usual.value, name) != 0;
}

/* Fills `answers`, which ends with a NULL provider. */
static sl_status ask_all(struct answer *answers, struct census *census,
                         const struct sl__driver *const *drivers, sl_error *err)
{
    struct sl__origin origin = {.sink = sl__profile_sink(census->cli->console.profile)};
    bool named = sl__args_value(&census->cli->args, &sl__census_provider_flag) != NULL;
    sl_status rc = SL_OK;

    for (; *drivers && !sl_cancelled(); drivers++) {
        const char *name = (*drivers)->info.name;
        bool absent;

        if (!((*drivers)->info.capabilities & SL_CAN_RECONCILE)) {
            if (named)
                sl__warn(&origin, name, "%s keeps no list: its sandboxes end with their owner",
                         name);
            continue;
        }
        if (!named && needs_naming(census->cli, name)) {
            sl__warn(&origin, name, "skipped: %s is asked only with --provider %s", name, name);
            continue;
        }
        struct answer *answer = answers++;
        answer->provider = name;
        if (ask(&absent, census, name, &answer->failure) == SL_OK)
            continue;
        if (absent && !named)
            sl__warn(&origin, name, "skipped: %s", answer->failure.message);
        else if (rc == SL_OK)
            rc = sl__error_copy(err, &answer->failure);
        else
            sl__warn(&origin, name, "%s", answer->failure.message);
    }
    return sl_cancelled() ? sl__explain(err, SL_ECANCELED) : rc;
}

static void end_json(struct sl__json_writer *json, const struct answer *answers)
{
    sl__json_end_array(json);
    sl__json_begin_array(json, "providers");
    for (; answers->provider; answers++) {
        sl__json_begin_object(json, NULL);
        sl__json_string(json, "name", answers->provider);
        if (answers->failure.status != SL_OK)
            sl__error_json(json, "error", &answers->failure);
        else
            sl__json_null(json, "error");
        sl__json_end_object(json);
    }
    sl__json_end_array(json);
    sl__json_end_object(json);
}

sl_status sl__census(struct sl__cli *cli, const struct sl__census_rules *rules, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct census census = {
        .cli = cli,
        .rules = rules,
        .json = sl__console_json(console),
        .table = {SL_COUNT(headings) - !rules->outcome, WIDEST_CELL},
    };
    const struct sl__driver *const *drivers;
    size_t count = 0;

    sl_status rc = sl__pick_drivers(&drivers, cli, &sl__census_provider_flag, err);
    if (rc != SL_OK)
        return rc;
    while (drivers[count])
        count++;
    struct answer *answers = sl__arena_alloc(&cli->arena, count + 1, sizeof *answers);
    if (!answers)
        return sl__no_memory(err);

    if (console->json) {
        sl__console_begin_object(&census.json);
        sl__json_begin_array(&census.json, "sandboxes");
    } else {
        sl__table_add(&census.table, headings);
    }
    rc = ask_all(answers, &census, drivers, err);
    if (console->json)
        end_json(&census.json, answers);
    else if (census.table.rows > 1)
        sl__table_print(&console->text, &census.table);
    else if (rc == SL_OK)
        sl__buffer_puts(&console->text,
                        census.answered ? rules->when_empty : "No provider answered.");
    sl__table_free(&census.table);
    sl__map_free(&census.seen);

    sl_status printed = sl__console_print(console, rc == SL_OK ? err : NULL);
    return rc == SL_OK ? printed : rc;
}
