/* The flags that several commands take, and what they come to. */
#ifndef SL_CLI_OPTIONS_H
#define SL_CLI_OPTIONS_H

#include "cli/cli.h"
#include "sweep/job.h"

/* The time that a command allows a sandbox to start, which may include pulling its image. */
#define SL_CLI_CREATE_MS (10 * 60 * 1000)

extern const struct sl__flag sl__provider_flag;
extern const struct sl__flag sl__image_flag;
extern const struct sl__flag sl__set_flag;
extern const struct sl__flag sl__profile_flag;
extern const struct sl__flag sl__json_flag;

/* The profile that was named or, also after a failure, the one that suits stderr. */
sl_status sl__option_profile(enum sl__profile_kind *out, const struct sl__args *args,
                             sl_error *err);

/* The flag's value, which must be above zero, as `parse` reads it. Without the flag, *out stays. */
sl_status sl__option_amount(uint64_t *out, const struct sl__args *args, const struct sl__flag *flag,
                            sl_status (*parse)(uint64_t *, const char *, sl_error *),
                            sl_error *err);

/* --set, then --image and `provider` (or --provider, if that is NULL), as overrides of job keys.
 * NULL means out of memory. */
const char *const *sl__option_overrides(struct sl__cli *cli, const char *provider);

/* The sandbox that the same overrides ask for, for a command that has no job. */
sl_status sl__option_sandbox(struct sl__sandbox_choice *out, struct sl__cli *cli,
                             const char *provider, sl_error *err);

/* Open a provider that reports to the console. Waits. */
sl_status sl__cli_open_provider(sl_provider **out, struct sl__cli *cli, const char *name,
                                sl_error *err);

/* Close it, and return `rc` or else its own failure. One behind an `rc` becomes a warning. */
sl_status sl__cli_close_provider(struct sl__cli *cli, sl_provider *provider, sl_status rc,
                                 sl_error *err);

#endif
