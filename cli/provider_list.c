/* sandloop provider list */
#include "cli/commands.h"
#include "cli/options.h"
#include "feedback/escape.h"
#include "providers/plugin/plugin.h"
#include "runtime/error.h"

struct row {
    sl_provider_info info;
    const struct sl__installed *plugin; /* or NULL */
    const sl_error *problem;            /* why the plugin cannot be used, or NULL */
};

static void put_plugin_json(struct sl__json_writer *json, const struct row *row)
{
    sl__json_begin_object(json, "plugin");
    sl__json_string(json, "version", row->plugin->manifest.version);
    sl__json_string(json, "source", row->plugin->source);
    sl__json_string(json, "sha256", row->plugin->sha256);
    if (row->problem)
        sl__error_json(json, "error", row->problem);
    else
        sl__json_null(json, "error");
    sl__json_end_object(json);
}

static void put_json(struct sl__json_writer *json, const struct row *row)
{
    sl__console_begin_object(json);
    sl__json_string(json, "name", row->info.name);
    sl__json_string(json, "summary", row->info.summary);
    sl__json_begin_array(json, "capabilities");
    for (uint64_t bit = 1; bit; bit <<= 1) {
        if (row->info.capabilities & bit)
            sl__json_string(json, NULL, sl_capability_name(bit));
    }
    sl__json_end_array(json);
    if (row->plugin)
        put_plugin_json(json, row);
    else
        sl__json_null(json, "plugin");
    sl__json_end_object(json);
}

static void put_lines(struct sl__buffer *out, const struct row *row)
{
    sl__buffer_printf(out, "%-10s ", row->info.name);
    if (row->problem) {
        sl__buffer_printf(out, "error %s: ", sl_status_describe(row->problem->status)->code);
        sl__escape(out, row->problem->message);
        sl__buffer_puts(out, "\n");
        return;
    }
    sl__escape(out, row->info.summary);
    if (row->plugin) {
        sl__buffer_printf(out, "\n%-10s plugin:", "");
        sl__escape_field(out, "version", row->plugin->manifest.version);
        sl__escape_field(out, row->plugin->sha256 ? "from" : "linked", row->plugin->source);
        sl__escape_field(out, "sha256", row->plugin->sha256);
    }
    sl__buffer_printf(out, "\n%-10s can:", "");
    for (uint64_t bit = 1; bit; bit <<= 1) {
        if (row->info.capabilities & bit)
            sl__buffer_printf(out, " %s", sl_capability_name(bit));
    }
    sl__buffer_puts(out, "\n");
}

static void put_row(struct sl__console *console, struct sl__json_writer *json, struct row row)
{
    if (console->json)
        put_json(json, &row);
    else
        put_lines(&console->text, &row);
}

static void put_plugin(struct sl__cli *cli, struct sl__json_writer *json, const char *name)
{
    struct sl__installed plugin;
    struct row row = {{name, ""}, &plugin};
    sl_error problem;

    if (sl__store_load(&plugin, name, &cli->arena, &problem) == SL_OK)
        row.info = sl__plugin_outline(&plugin.manifest, &cli->arena).info;
    else
        row.problem = &problem;
    put_row(&cli->console, json, row);
}

static sl_status list(struct sl__cli *cli, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct sl__json_writer json = sl__console_json(console);
    const sl_provider_info *info;
    const char *const *plugins;
    sl_status rc = sl__store_names(&plugins, &cli->arena, err);

    if (rc != SL_OK)
        return rc;
    if (console->json)
        sl__json_begin_array(&json, NULL);
    for (size_t i = 0; (info = sl_provider_at(i)); i++)
        put_row(console, &json, (struct row){*info});
    for (; *plugins; plugins++)
        put_plugin(cli, &json, *plugins);
    if (console->json)
        sl__json_end_array(&json);
    return sl_cancelled() ? sl__explain(err, SL_ECANCELED) : sl__console_print(console, err);
}

const struct sl__subcommand sl__provider_list_command = {
    .name = "provider list",
    .operands = "",
    .summary = "List the providers and what each can do",
    .flags = (const struct sl__flag *const[]){&sl__json_flag, NULL},
    .run = list,
};
