/* --keep, for the commands that run attempts. */
#ifndef SL_CLI_KEEP_OPTION_H
#define SL_CLI_KEEP_OPTION_H

#include "cli/args.h"

#include <sandloop/keep.h>

extern const struct sl__flag sl__keep_flag;

/* Without the flag, *policy is SL_KEEP_NONE and *registry is NULL. With it, the user's registry is
 * open and known to be writable, and the caller closes it. Waits. */
sl_status sl__option_keep(sl_keep_policy *policy, sl_registry **registry,
                          const struct sl__args *args, sl_error *err);

#endif
