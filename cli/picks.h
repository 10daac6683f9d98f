/* Flags that pick several things, by being repeated or with commas. */
#ifndef SL_CLI_PICKS_H
#define SL_CLI_PICKS_H

#include "cli/cli.h"
#include "sandbox/driver.h"

/* The flag's items, in order and without the spaces around them. An empty one is SL_EINVAL.
 * *out ends with NULL, and is in the command's arena. */
sl_status sl__pick_items(const char *const **out, struct sl__cli *cli, const struct sl__flag *flag,
                         sl_error *err);

/* Likewise the providers that the flag names, each once or, without the flag, all there are. Of a
 * plugin it gives only the `info` and `settings`. Waits. */
sl_status sl__pick_drivers(const struct sl__driver *const **out, struct sl__cli *cli,
                           const struct sl__flag *flag, sl_error *err);

#endif
