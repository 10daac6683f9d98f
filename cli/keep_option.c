#include "cli/keep_option.h"

#include "runtime/error.h"
#include "runtime/task.h"
#include "sandbox/keep/registry.h"

#include <strings.h>

const struct sl__flag sl__keep_flag = {"--keep", .value = "failed|all",
                                       .help = "keep those sandboxes, for `sandloop kept enter`"};

sl_status sl__option_keep(sl_keep_policy *policy, sl_registry **registry,
                          const struct sl__args *args, sl_error *err)
{
    const char *value = sl__args_value(args, &sl__keep_flag);

    *policy = SL_KEEP_NONE;
    *registry = NULL;
    if (!value)
        return SL_OK;
    if (strcasecmp(value, "failed") != 0 && strcasecmp(value, "all") != 0) {
        sl_fail(err, SL_EINVAL, "--keep: `%s` is neither failed nor all", value);
        sl__error_suggest(err, "For example: --keep failed");
        return SL_EINVAL;
    }
    *policy = strcasecmp(value, "all") == 0 ? SL_KEEP_ALL : SL_KEEP_FAILED;

    sl_status rc = sl_registry_open(registry, NULL, err);
    if (rc == SL_OK)
        rc = sl__offload_status(sl__registry_prepare, *registry, err);
    if (rc != SL_OK) {
        sl_registry_close(*registry);
        *registry = NULL;
    }
    return rc;
}
