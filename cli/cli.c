#include "cli/cli.h"

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/options.h"

#include <signal.h>

enum {
    EXIT_WRAPPER_FAILED = 125
};

static sl_status dispatch(struct sl__cli *cli, sl_error *err)
{
    const struct sl__args *args = &cli->args;
    struct sl__buffer *text = &cli->console.text;

    if (args->command && !args->wants_help)
        return args->command->run(cli, err);

    if (args->wants_version)
        sl__buffer_printf(text, "sandloop %s\n", sl_version());
    else if (args->command)
        sl__help_command(text, args->command);
    else
        sl__help_overview(text, sl__commands);
    if (args->wants_version || args->wants_help)
        return sl__console_print(&cli->console, err);

    sl__console_complain(&cli->console);
    cli->exit_status = sl_status_describe(SL_EINVAL)->exit_status;
    return SL_OK;
}

static void show_error(struct sl__console *console, const sl_error *error)
{
    sl__console_end_progress(console);
    sl__buffer_truncate(&console->text, 0);
    if (console->json) {
        struct sl__json_writer json = {.out = &console->text};

        sl__json_begin_object(&json, NULL);
        sl__error_json(&json, "error", error);
        sl__json_end_object(&json);
    } else {
        sl__buffer_puts(&console->text, "sandloop: ");
        sl__error_lines(&console->text, error);
    }
    sl__console_complain(console);
}

static int conclude(struct sl__cli *cli, sl_status rc, const sl_error *failure)
{
    const struct sl__subcommand *command = cli->args.command;

    if (rc == SL_OK)
        return cli->exit_status;
    /* A reader that has had enough, as `| head` does, is no news to the user. */
    if (rc == SL_ECLOSED && sl__port_flush(cli->console.out, 0) == SL_ECLOSED)
        return 128 + SIGPIPE;
    show_error(&cli->console, failure);
    if (command && command->wraps_a_program && rc != SL_ECANCELED)
        return EXIT_WRAPPER_FAILED;
    return sl_status_describe(rc)->exit_status;
}

sl_status sl__cli_main(int *exit_status, const char *const *words, sl_error *err)
{
    struct sl__cli cli = {0};
    enum sl__profile_kind kind;
    sl_error failure = {0};

    sl_status parsed = sl__args_parse(&cli.args, &cli.arena, sl__commands, words, &failure);
    sl_status chosen = sl__option_profile(&kind, &cli.args, parsed == SL_OK ? &failure : NULL);
    bool json = sl__args_value(&cli.args, &sl__json_flag) != NULL;

    sl_status opened = sl__console_open(&cli.console, kind, json, err);
    if (opened == SL_OK) {
        sl_status rc = parsed == SL_OK ? chosen : parsed;

        if (rc == SL_OK)
            rc = dispatch(&cli, &failure);
        *exit_status = conclude(&cli, rc, &failure);
    }
    sl__console_close(&cli.console);
    sl__arena_free(&cli.arena);
    return opened;
}
