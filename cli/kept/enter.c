/* sandloop kept enter */
#include "cli/commands.h"
#include "cli/kept/entry.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "feedback/sink.h"
#include "runtime/error.h"

#include <unistd.h>

/* Not a login shell, whose profile would replace the image's PATH. */
static const char *const shell[] = {"/bin/sh", "-c",
                                    "command -v bash >/dev/null && exec bash; exec /bin/sh", NULL};

static sl_status run_inside(struct sl__relay *relay, sl_sandbox *box, sl_error *err)
{
    struct sl__console *console = &relay->cli->console;
    struct sl__origin origin = {.sink = sl__profile_sink(console->profile)};

    if (console->json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return sl__relay_run(relay, box, err);
    if (sl_sandbox_capabilities(box) & SL_CAN_TERMINAL)
        return sl__terminal_relay(relay, box, err);
    if (relay->opts.argv == shell)
        sl__warn(&origin, "kept.terminal",
                 "this sandbox has no terminal, so no prompt: type commands, and Ctrl-D to leave");
    return sl__relay_run(relay, box, err);
}

/* Lost changes must be told of, whatever else has gone wrong. */
static sl_status leave(struct sl__cli *cli, sl_kept *kept, sl_status rc, sl_error *err)
{
    struct sl__origin origin = {.sink = sl__profile_sink(cli->console.profile)};
    sl_error failure;

    if (sl_kept_leave(kept, &failure) == SL_OK)
        return rc;
    if (rc == SL_OK && !sl_cancelled())
        return sl__error_copy(err, &failure);
    sl__warn(&origin, "kept.leave", "%s", failure.message);
    return rc;
}

static sl_status visit(struct sl__cli *cli, sl_kept *kept, sl_error *err)
{
    const sl_kept_info *info = sl_kept_describe(kept);
    const char *const *command = cli->args.operands + 1;
    struct sl__relay relay = sl__relay_for(cli, (sl_exec_opts){
                                                    .size = sizeof(sl_exec_opts),
                                                    .argv = *command ? command : shell,
                                                    .env = info->env,
                                                    .timeout_ms = SL_UNLIMITED,
                                                });
    sl_provider *provider = NULL;
    sl_sandbox *box;

    sl_status rc =
        info->problem ? SL_OK : sl__cli_open_provider(&provider, cli, info->provider, err);
    if (rc == SL_OK)
        rc = sl_kept_enter(&box, kept, provider, sl_after_ms(SL_CLI_CREATE_MS), err);
    if (rc == SL_OK)
        rc = leave(cli, kept, run_inside(&relay, box, err), err);
    return sl__relay_conclude(&relay, sl__cli_close_provider(cli, provider, rc, err), err);
}

static sl_status enter(struct sl__cli *cli, sl_error *err)
{
    return sl__with_kept(cli, visit, err);
}

const struct sl__subcommand sl__kept_enter_command = {
    .name = "kept enter",
    .operands = "ID [-- PROGRAM [ARGUMENT...]]",
    .summary = "Open a shell in a kept sandbox, or run a command there",
    .details = "It has a terminal if you do. When it ends, the sandbox is put away again with\n"
               "your changes. The exit status is the command's, as for `sandloop exec`.\n"
               "\n"
               "Example:\n"
               "  sandloop kept enter 3f2a -- python3 main.py\n",
    .flags = (const struct sl__flag *const[]){&sl__profile_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = enter,
};
