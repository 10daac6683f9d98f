/* sandloop kept history */
#include "cli/commands.h"
#include "cli/kept/entry.h"
#include "cli/options.h"
#include "cli/table.h"
#include "formats/units.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <stdio.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./@+=:,%"

enum {
    WIDEST_CELL = 400
};

static const char *const headings[] = {"PHASE", "ENDING", "TIME", "COMMAND"};

static void put_number(struct sl__json_writer *json, const char *key, bool applies, int number)
{
    if (applies)
        sl__json_int(json, key, number);
    else
        sl__json_null(json, key);
}

static sl_status put_json(void *json, const sl_kept_command *command, sl_error *err SL_UNUSED)
{
    sl__json_begin_object(json, NULL);
    sl__json_begin_array(json, "argv");
    for (const char *const *word = command->argv; *word; word++)
        sl__json_string(json, NULL, *word);
    sl__json_end_array(json);
    sl__json_string(json, "phase", command->phase);
    sl__json_string(json, "cwd", command->cwd);
    sl__json_string(json, "user", command->user);
    sl__json_string(json, "ending", sl_ending_name(command->ending));
    put_number(json, "exit_code", command->ending == SL_ENDED_EXITED, command->exit_code);
    put_number(json, "signal", command->ending == SL_ENDED_SIGNALLED, command->signal);
    sl__json_uint(json, "duration_ms", command->duration_ms);
    sl__json_end_object(json);
    return SL_OK;
}

static void put_word(struct sl__buffer *out, const char *word)
{
    const char *quote = *word && !word[strspn(word, PLAIN_CHARACTERS)] ? "" : "'";

    sl__buffer_printf(out, "%s%s", out->size ? " " : "", quote);
    for (; *word; word++) {
        if (*word == '\'')
            sl__buffer_puts(out, "'\\''");
        else
            sl__buffer_append(out, word, 1);
    }
    sl__buffer_puts(out, quote);
}

/* As it would be typed in a shell. */
static void put_command(struct sl__buffer *out, const char *const *argv)
{
    if (sl__strings_count(argv) == 3 && sl__same(argv[0], "/bin/sh") && sl__same(argv[1], "-c")) {
        sl__buffer_puts(out, argv[2]);
        return;
    }
    for (; *argv; argv++)
        put_word(out, *argv);
}

static sl_status put_row(void *table, const sl_kept_command *command, sl_error *err)
{
    struct sl__unit_text time = sl__duration_text(command->duration_ms);
    struct sl__buffer line = {0};
    char ending[32];

    if (command->ending == SL_ENDED_EXITED)
        snprintf(ending, sizeof ending, "exit %d", command->exit_code);
    else if (command->ending == SL_ENDED_SIGNALLED)
        snprintf(ending, sizeof ending, "signal %d", command->signal);
    else
        snprintf(ending, sizeof ending, "%s", sl_ending_name(command->ending));
    put_command(&line, command->argv);
    sl__table_add(table, (const char *const[]){command->phase, ending, time.text, line.data});

    sl_status rc = sl__explain(err, line.status);
    sl__buffer_free(&line);
    return rc;
}

static sl_status show_json(struct sl__console *console, sl_kept *kept, sl_error *err)
{
    struct sl__json_writer json = sl__console_json(console);

    sl__console_begin_object(&json);
    sl__json_string(&json, "id", sl_kept_describe(kept)->id);
    sl__json_begin_array(&json, "commands");

    sl_status rc = sl_kept_history(kept, put_json, &json, err);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
    return rc;
}

static sl_status show_table(struct sl__console *console, sl_kept *kept, sl_error *err)
{
    struct sl__table table = {SL_COUNT(headings), WIDEST_CELL};

    sl__table_add(&table, headings);

    sl_status rc = sl_kept_history(kept, put_row, &table, err);
    if (table.rows == 1)
        sl__buffer_puts(&console->text, "It ran no commands.");
    else
        sl__table_print(&console->text, &table);
    sl__table_free(&table);
    return rc;
}

static sl_status show(struct sl__cli *cli, sl_kept *kept, sl_error *err)
{
    sl_status rc = (cli->console.json ? show_json : show_table)(&cli->console, kept, err);

    return rc == SL_OK ? sl__console_print(&cli->console, err) : rc;
}

static sl_status history(struct sl__cli *cli, sl_error *err)
{
    return sl__with_kept(cli, show, err);
}

const struct sl__subcommand sl__kept_history_command = {
    .name = "kept history",
    .operands = "ID",
    .summary = "List the commands that a kept sandbox's attempt ran",
    .details = "Each has its phase, its ending and its time. --json shows long ones in full.\n",
    .flags = (const struct sl__flag *const[]){&sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = history,
};
