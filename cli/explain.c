/* sandloop explain */
#include "cli/commands.h"
#include "cli/options.h"
#include "runtime/error.h"

#include <strings.h>

/* "E4001", "e4001", "4001", "E5" for E0005, or the name in C. */
static const sl_status_info *look_up(const char *word)
{
    const char *digits = word + (word[0] == 'E' || word[0] == 'e');
    const sl_status_info *info;

    for (size_t i = 0; (info = sl_status_at(i)); i++) {
        const char *number = info->code + 1;

        while (*number == '0' && number[1] && strlen(number) > strlen(digits))
            number++;
        if (sl__same(digits, number) || strcasecmp(word, info->name) == 0)
            return info;
    }
    return NULL;
}

static void put_json(struct sl__json_writer *json, const sl_status_info *info)
{
    sl__console_begin_object(json);
    sl__json_string(json, "code", info->code);
    sl__json_string(json, "name", info->name);
    sl__json_string(json, "meaning", info->meaning);
    sl__json_string(json, "suggestion", info->suggestion);
    sl__json_int(json, "exit_status", info->exit_status);
    sl__json_string(json, "docs", info->docs);
    sl__json_end_object(json);
}

static sl_status list_all(struct sl__console *console, sl_error *err)
{
    struct sl__json_writer json = sl__console_json(console);
    const sl_status_info *info;

    if (console->json) {
        sl__json_begin_array(&json, NULL);
        for (size_t i = 0; (info = sl_status_at(i)); i++)
            put_json(&json, info);
        sl__json_end_array(&json);
    } else {
        for (size_t i = 0; (info = sl_status_at(i)); i++)
            sl__buffer_printf(&console->text, "%s  %s\n", info->code, info->meaning);
    }
    return sl__console_print(console, err);
}

static sl_status explain(struct sl__cli *cli, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct sl__json_writer json = sl__console_json(console);
    const char *word = cli->args.operands[0];

    if (!word)
        return list_all(console, err);

    const sl_status_info *info = look_up(word);
    if (!info) {
        sl_fail(err, SL_EINVAL, "there is no error code `%s`", word);
        sl__error_suggest(err, "`sandloop explain` lists them all.");
        return SL_EINVAL;
    }
    if (console->json)
        put_json(&json, info);
    else
        sl__buffer_printf(
            &console->text, "%s: %s\n  help: %s\n  exit status: %d\n  in C: %s\n  docs: %s\n",
            info->code, info->meaning, info->suggestion, info->exit_status, info->name, info->docs);
    return sl__console_print(console, err);
}

const struct sl__subcommand sl__explain_command = {
    .name = "explain",
    .operands = "[CODE]",
    .summary = "Explain an error code, or list them all",
    .details = "Example:\n"
               "  sandloop explain E2006\n",
    .flags = (const struct sl__flag *const[]){&sl__json_flag, NULL},
    .most_operands = 1,
    .run = explain,
};
