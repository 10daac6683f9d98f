/* What `list` and `gc` share: asking providers for their sandboxes, and showing those. */
#ifndef SL_CLI_CENSUS_H
#define SL_CLI_CENSUS_H

#include "cli/cli.h"
#include "sandbox/inventory.h"

extern const struct sl__flag sl__census_provider_flag;

struct sl__census_rules {
    const char *when_empty; /* the line that stands for an empty table */
    /* Optional: work on each provider's sandboxes before they are shown. */
    sl_status (*act)(struct sl__inventory *inventory, sl_provider *provider, sl_deadline deadline,
                     sl_error *err);
    /* Optional: what became of a sandbox, or NULL to leave it out. */
    const char *(*outcome)(const struct sl__inventory_item *item);
};

/* Go through the picked providers and print their sandboxes. One that fails does not stop the
 * others, and the first failure is returned. Waits. */
sl_status sl__census(struct sl__cli *cli, const struct sl__census_rules *rules, sl_error *err);

#endif
