/* sandloop gc */
#include "cli/census.h"
#include "cli/commands.h"
#include "cli/options.h"

#include <sandloop/keep.h>

static const struct sl__flag dry_run_flag = {"--dry-run", .help = "only say what would be removed"};

static const char *forecast(const struct sl__inventory_item *item)
{
    return item->owner_state == SL__OWNER_DEAD ? "would_remove" : NULL;
}

static const char *fate(const struct sl__inventory_item *item)
{
    if (item->owner_state != SL__OWNER_DEAD)
        return NULL;
    return item->removed ? "removed" : "survived";
}

/* To open it is to clear it of what was half written when a process died. */
static void tidy_registry(void)
{
    sl_registry *registry;

    sl_registry_open(&registry, NULL, NULL);
    sl_registry_close(registry);
}

static sl_status gc(struct sl__cli *cli, sl_error *err)
{
    bool dry_run = sl__args_value(&cli->args, &dry_run_flag) != NULL;
    struct sl__census_rules rules = {
        .when_empty = "Nothing to remove.",
        .act = dry_run ? NULL : sl__inventory_collect,
        .outcome = dry_run ? forecast : fate,
    };

    if (!dry_run)
        tidy_registry();
    return sl__census(cli, &rules, err);
}

const struct sl__subcommand sl__gc_command = {
    .name = "gc",
    .operands = "",
    .summary = "Remove the sandboxes whose owner is dead",
    .details = "It leaves kept ones, those of live runs, and those of other machines and users.\n"
               "It asks the same providers as `sandloop list`, and fails if a sandbox survives.\n",
    .flags = (const struct sl__flag *const[]){&dry_run_flag, &sl__census_provider_flag,
                                              &sl__json_flag, NULL},
    .run = gc,
};
