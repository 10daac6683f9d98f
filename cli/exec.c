/* sandloop exec */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/relay.h"
#include "cli/terminal.h"
#include "formats/units.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

static const struct sl__flag timeout_flag = {
    "--timeout", .value = "TIME", .help = "kill it after TIME, such as 30s (default: never)"};
static const struct sl__flag idle_flag = {"--idle-timeout", .value = "TIME",
                                          .help = "kill it after TIME without output"};
static const struct sl__flag env_flag = {"--env", "-e", "KEY=VALUE", "set a variable",
                                         .repeats = true};
static const struct sl__flag copy_flag = {"--copy", .value = "SRC:DST", .repeats = true,
                                          .help = "copy a file or folder in, as DST"};
static const struct sl__flag root_flag = {"--root", .help = "be root in the sandbox"};
static const struct sl__flag tty_flag = {"--tty", "-t", .help = "give it a terminal"};

static sl_status refuse_value(const struct sl__flag *flag, const char *value, const char *example,
                              sl_error *err)
{
    sl_fail(err, SL_EINVAL, "%s: `%s` is not %s", flag->name, value, flag->value);
    sl__error_suggest(err, "For example: %s %s", flag->name, example);
    return SL_EINVAL;
}

static sl_status read_flags(const char *const **copies, struct sl__relay *relay, sl_error *err)
{
    struct sl__cli *cli = relay->cli;
    sl_exec_opts *opts = &relay->opts;

    opts->argv = cli->args.operands;
    opts->timeout_ms = SL_UNLIMITED;
    opts->env = sl__args_values(&cli->args, &env_flag, 0, &cli->arena);
    *copies = sl__args_values(&cli->args, &copy_flag, 0, &cli->arena);
    if (!opts->env || !*copies)
        return sl__no_memory(err);

    const char *malformed = sl__pairs_malformed(opts->env);
    if (malformed)
        return refuse_value(&env_flag, malformed, "\"LANG=$LANG\"", err);
    for (const char *const *copy = *copies; *copy; copy++) {
        const char *colon = strrchr(*copy, ':');

        if (!colon || colon == *copy || !colon[1])
            return refuse_value(&copy_flag, *copy, "src/main.py:main.py", err);
    }
    sl_status rc =
        sl__option_amount(&opts->timeout_ms, &cli->args, &timeout_flag, sl__duration_parse, err);
    if (rc != SL_OK)
        return rc;
    return sl__option_amount(&opts->idle_timeout_ms, &cli->args, &idle_flag, sl__duration_parse,
                             err);
}

static sl_status copy_in(struct sl__cli *cli, const char *const *copies, sl_sandbox *box,
                         sl_error *err)
{
    sl_status rc = SL_OK;

    for (const char *const *copy = copies; rc == SL_OK && *copy; copy++) {
        const char *colon = strrchr(*copy, ':');
        const char *source =
            sl__arena_bytes(&cli->arena, (sl_bytes){*copy, (size_t)(colon - *copy)});

        rc =
            source ? sl_copy_in(box, source, colon + 1, NULL, SL_FOREVER, err) : sl__no_memory(err);
    }
    return rc;
}

static sl_status run_in_sandbox(struct sl__relay *relay, const char *const *copies, sl_error *err)
{
    struct sl__cli *cli = relay->cli;
    struct sl__sandbox_choice choice;
    sl_provider *provider = NULL;
    sl_sandbox *box = NULL;

    sl_status rc = sl__option_sandbox(&choice, cli, NULL, err);
    if (sl__args_value(&cli->args, &root_flag))
        choice.opts.user = "root";
    if (rc == SL_OK)
        rc = sl__cli_open_provider(&provider, cli, choice.provider, err);
    if (rc == SL_OK)
        rc = sl_sandbox_open(&box, provider, &choice.opts, sl_after_ms(SL_CLI_CREATE_MS), err);
    if (rc == SL_OK)
        rc = copy_in(cli, copies, box, err);
    if (rc == SL_OK)
        rc = sl__args_value(&cli->args, &tty_flag) ? sl__terminal_relay(relay, box, err)
                                                   : sl__relay_run(relay, box, err);

    sl_sandbox_close(box, NULL); /* if that fails the provider tries again, and reports it */
    return sl__cli_close_provider(cli, provider, rc, err);
}

static sl_status exec(struct sl__cli *cli, sl_error *err)
{
    struct sl__relay relay = sl__relay_for(cli, (sl_exec_opts)SL_EXEC_OPTS_INIT);
    const char *const *copies;
    sl_status rc = read_flags(&copies, &relay, err);

    return rc == SL_OK ? sl__relay_conclude(&relay, run_in_sandbox(&relay, copies, err), err) : rc;
}

const struct sl__subcommand sl__exec_command = {
    .name = "exec",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run one command in a fresh sandbox",
    .details = "stdin, stdout and stderr pass through, unless --json captures the output. The\n"
               "exit status is the command's, or 128 + a signal, 124 timed out, 125 sandloop\n"
               "failed, 126 not runnable, 127 not found. --set takes only keys under `sandbox`.\n"
               "\n"
               "Examples:\n"
               "  sandloop exec --copy main.py:main.py --timeout 10s -- python3 main.py\n"
               "  sandloop exec -t bash\n",
    .flags =
        (const struct sl__flag *const[]){&timeout_flag, &idle_flag, &env_flag, &copy_flag,
                                         &root_flag, &tty_flag, &sl__set_flag, &sl__provider_flag,
                                         &sl__image_flag, &sl__profile_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .wraps_a_program = true,
    .run = exec,
};
