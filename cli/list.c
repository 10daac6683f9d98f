/* sandloop list */
#include "cli/census.h"
#include "cli/commands.h"
#include "cli/options.h"

static sl_status list(struct sl__cli *cli, sl_error *err)
{
    return sl__census(cli, &(struct sl__census_rules){.when_empty = "No sandboxes."}, err);
}

const struct sl__subcommand sl__list_command = {
    .name = "list",
    .operands = "",
    .summary = "List live sandboxes and their owners",
    .details = "An owner is alive, dead, or a stranger: of another machine or user. A kept\n"
               "sandbox needs none, and shows as kept.\n"
               "Without --provider it asks all that keep a list, and skips with a note one\n"
               "that is not configured or cannot be reached. A kubeconfig alone does not\n"
               "configure kubernetes: name it.\n",
    .flags = (const struct sl__flag *const[]){&sl__census_provider_flag, &sl__json_flag, NULL},
    .run = list,
};
