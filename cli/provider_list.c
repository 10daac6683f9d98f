/* sandloop provider list */
#include "cli/commands.h"
#include "cli/options.h"

static void put_json(struct sl__json_writer *json, const sl_provider_info *info)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "name", info->name);
    sl__json_string(json, "summary", info->summary);
    sl__json_begin_array(json, "capabilities");
    for (uint64_t bit = 1; bit; bit <<= 1) {
        if (info->capabilities & bit)
            sl__json_string(json, NULL, sl_capability_name(bit));
    }
    sl__json_end_array(json);
    sl__json_end_object(json);
}

static void put_lines(struct sl__buffer *out, const sl_provider_info *info)
{
    sl__buffer_printf(out, "%-10s %s\n%-10s can:", info->name, info->summary, "");
    for (uint64_t bit = 1; bit; bit <<= 1) {
        if (info->capabilities & bit)
            sl__buffer_printf(out, " %s", sl_capability_name(bit));
    }
    sl__buffer_puts(out, "\n");
}

static sl_status list(struct sl__cli *cli, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct sl__json_writer json = sl__console_json(console);
    const sl_provider_info *info;

    if (console->json) {
        sl__json_begin_array(&json, NULL);
        for (size_t i = 0; (info = sl_provider_at(i)); i++)
            put_json(&json, info);
        sl__json_end_array(&json);
    } else {
        for (size_t i = 0; (info = sl_provider_at(i)); i++)
            put_lines(&console->text, info);
    }
    return sl__console_print(console, err);
}

const struct sl__subcommand sl__provider_list_command = {
    .name = "provider list",
    .operands = "",
    .summary = "List the providers and what each can do",
    .flags = (const struct sl__flag *const[]){&sl__json_flag, NULL},
    .run = list,
};
