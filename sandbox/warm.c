#include "guest/warm_rules.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/process.h"

#include <sandloop/warm.h>

sl_status sl_warm_check(const sl_provider *provider, const sl_sandbox_opts *opts,
                        const char *const *argv, const char *const *env, sl_error *err)
{
    sl_sandbox_opts known;
    sl_status rc = sl__opts_read(&known, sizeof known, opts, err);

    if (rc != SL_OK)
        return rc;
    if (!provider)
        return sl__missing(err, "provider");
    if (sl__pairs_malformed(env) || sl__pairs_malformed(known.warm_env))
        return sl_fail(err, SL_EINVAL, "each item of env and warm_env must be KEY=VALUE");
    if (!(provider->info.capabilities & SL_CAN_WARM))
        return sl_fail(err, SL_EUNSUPPORTED, "the %s provider has no warm interpreters",
                       provider->info.name);
    if (known.warm == SL_WARM_OFF)
        return sl_fail(err, SL_EUNSUPPORTED, "the sandbox asks for no warm interpreter");

    const char *obstacle = sl__warm_argv_obstacle(known.warm_argv, argv);
    if (obstacle)
        return sl_fail(err, SL_EUNSUPPORTED, "%s", obstacle);

    const char *pair = sl__warm_env_obstacle(known.warm_env, env);
    if (pair)
        return sl_fail(err, SL_EUNSUPPORTED, "its %.*s is not the one that Python starts with",
                       (int)strcspn(pair, "="), pair);
    return SL_OK;
}

void sl__warn_if_cold(const sl_process *process)
{
    const sl_sandbox_opts *opts = &process->box->order.opts;
    const struct sl__command *command = &process->command;
    sl_ending ending = process->end.ending;
    bool ran =
        ending != SL_ENDED_NOT_STARTED && ending != SL_ENDED_CRASHED && ending != SL_ENDED_LOST;

    if (opts->warm == SL_WARM_REQUIRED && ran && !process->end.was_warm &&
        sl_warm_check(process->box->provider, opts, command->argv, command->env, NULL) == SL_OK)
        sl__warn(&process->outlet.origin, "warm.cold",
                 "%s started cold, since a fork would have been wrong or late: see docs/warm.md",
                 command->argv[0]);
}
