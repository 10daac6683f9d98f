#include "cli/kept/entry.h"

sl_status sl__with_kept(struct sl__cli *cli, sl__kept_work_fn work, sl_error *err)
{
    sl_registry *registry;
    sl_kept *kept = NULL;
    sl_status rc = sl_registry_open(&registry, NULL, err);

    if (rc == SL_OK)
        rc = sl_kept_open(&kept, registry, cli->args.operands[0], err);
    if (rc == SL_OK)
        rc = work(cli, kept, err);
    sl_kept_close(kept);
    sl_registry_close(registry);
    return rc;
}
