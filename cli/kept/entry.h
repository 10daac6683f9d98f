/* What the `sandloop kept` commands share. */
#ifndef SL_CLI_KEPT_ENTRY_H
#define SL_CLI_KEPT_ENTRY_H

#include "cli/cli.h"

#include <sandloop/keep.h>

typedef sl_status (*sl__kept_work_fn)(struct sl__cli *cli, sl_kept *kept, sl_error *err);

/* Do `work` on the entry that the first operand names. Waits. */
sl_status sl__with_kept(struct sl__cli *cli, sl__kept_work_fn work, sl_error *err);

#endif
