/* sandloop kept list */
#include "cli/commands.h"
#include "cli/kept/entry.h"
#include "cli/options.h"
#include "cli/table.h"
#include "formats/units.h"

#include <time.h>

enum {
    WIDEST_CELL = 48
};

static const char *const headings[] = {"ID",     "PROVIDER", "STATE", "AGE",
                                       "ORIGIN", "ATTEMPT",  "REASON"};

static const char *state_of(const sl_kept_info *info)
{
    if (info->problem)
        return "unreadable";
    if (info->held)
        return "entered";
    return info->sandbox_id ? "suspended" : "saved";
}

static sl_status put_json(void *json, const sl_kept_info *info, sl_error *err SL_UNUSED)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "id", info->id);
    sl__json_string(json, "provider", info->provider);
    sl__json_string(json, "state", state_of(info));
    sl__json_string(json, "sandbox_id", info->sandbox_id);
    sl__json_int(json, "kept_at", info->kept_at);
    sl__json_string(json, "origin", info->origin);
    sl__json_string(json, "attempt", info->attempt);
    sl__json_string(json, "reason", info->reason);
    sl__json_string(json, "image", info->image);
    sl__json_string(json, "workdir", info->workdir);
    sl__json_string(json, "problem", info->problem);
    sl__json_end_object(json);
    return SL_OK;
}

static sl_status put_row(void *table, const sl_kept_info *info, sl_error *err SL_UNUSED)
{
    int64_t now = time(NULL);
    int64_t seconds = info->kept_at > 0 && info->kept_at < now ? now - info->kept_at : 1;
    struct sl__unit_text age = sl__duration_text(1000 * (uint64_t)seconds);

    sl__table_add(table, (const char *const[]){info->id, info->provider, state_of(info),
                                               info->problem ? NULL : age.text, info->origin,
                                               info->attempt,
                                               info->problem ? info->problem : info->reason});
    return SL_OK;
}

static sl_status show_json(struct sl__console *console, sl_registry *registry, sl_error *err)
{
    struct sl__json_writer json = sl__console_json(console);

    sl__console_begin_object(&json);
    sl__json_begin_array(&json, "kept");

    sl_status rc = sl_kept_list(registry, put_json, &json, err);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
    return rc;
}

static sl_status show_table(struct sl__console *console, sl_registry *registry, sl_error *err)
{
    struct sl__table table = {SL_COUNT(headings), WIDEST_CELL};

    sl__table_add(&table, headings);

    sl_status rc = sl_kept_list(registry, put_row, &table, err);
    if (table.rows == 1)
        sl__buffer_puts(&console->text, "No sandboxes are kept.");
    else
        sl__table_print(&console->text, &table);
    sl__table_free(&table);
    return rc;
}

static sl_status list(struct sl__cli *cli, sl_error *err)
{
    struct sl__console *console = &cli->console;
    sl_registry *registry;
    sl_status rc = sl_registry_open(&registry, NULL, err);

    if (rc == SL_OK)
        rc = (console->json ? show_json : show_table)(console, registry, err);
    sl_registry_close(registry);
    return rc == SL_OK ? sl__console_print(console, err) : rc;
}

const struct sl__subcommand sl__kept_list_command = {
    .name = "kept list",
    .operands = "",
    .summary = "List the sandboxes that --keep has kept",
    .details = "One is suspended on its provider, saved as its workdir, or entered just now.\n"
               "The other `kept` commands take any start of an id that is unique.\n",
    .flags = (const struct sl__flag *const[]){&sl__json_flag, NULL},
    .run = list,
};
