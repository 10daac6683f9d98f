/* sandloop kept diff */
#include "cli/commands.h"
#include "cli/kept/entry.h"
#include "cli/options.h"
#include "feedback/colour.h"
#include "feedback/escape.h"
#include "feedback/sink.h"
#include "runtime/error.h"

#include <stdlib.h>

static const struct sl__flag raw_flag = {"--raw",
                                         .help = "give a patch for `git apply`: text files only"};

static sl_status put_json(void *json, const sl_kept_change *change, sl_error *err SL_UNUSED)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "path", change->path);
    sl__json_string(json, "change", change->change);
    sl__json_bool(json, "named_only", change->named_only);
    sl__json_string(json, "patch", change->patch);
    sl__json_end_object(json);
    return SL_OK;
}

/* Tabs, and a return that ends the line, do no harm. It takes `line` apart. */
static void escape_line(struct sl__buffer *out, char *line)
{
    size_t length = strlen(line);
    bool has_return = length > 0 && line[length - 1] == '\r';

    line[length - has_return] = '\0';
    while (line) {
        sl__escape_within(out, strsep(&line, "\t"), SIZE_MAX);
        sl__buffer_puts(out, line ? "\t" : "");
    }
    sl__buffer_puts(out, has_return ? "\r" : "");
}

static enum sl__colour colour_of(const char *line)
{
    if (*line == '+' || *line == '-')
        return *line == '+' ? SL_GREEN : SL_RED;
    return *line == '@' || *line == '\\' ? SL_DIM : SL_BOLD;
}

static sl_status put_escaped(struct sl__console *console, const char *patch, sl_error *err)
{
    struct sl__buffer safe = {0};
    char *copy = strdup(patch);

    if (!copy)
        return sl__no_memory(err);
    for (char *rest = copy; rest && *rest && safe.status == SL_OK;) {
        sl__buffer_truncate(&safe, 0);
        escape_line(&safe, strsep(&rest, "\n"));

        const char *line = sl__buffer_bytes(&safe).data;
        sl__paint(&console->text, console->colour && *line != ' ', colour_of(line), line);
        sl__buffer_puts(&console->text, "\n");
    }

    sl_status rc = sl__explain(err, safe.status);
    sl__buffer_free(&safe);
    free(copy);
    return rc;
}

/* git would refuse the whole patch for a file that is only named, or make an empty one. */
static void put_raw(struct sl__console *console, const sl_kept_change *change)
{
    struct sl__origin origin = {.sink = sl__profile_sink(console->profile)};

    if (change->named_only)
        sl__warn(&origin, change->path,
                 "the patch leaves out %.500s, which is binary, special or too large",
                 change->path);
    else
        sl__buffer_puts(&console->text, change->patch);
}

static sl_status print_patch(void *context, const sl_kept_change *change, sl_error *err)
{
    struct sl__cli *cli = context;
    sl_status rc = SL_OK;

    if (sl__args_value(&cli->args, &raw_flag))
        put_raw(&cli->console, change);
    else
        rc = put_escaped(&cli->console, change->patch, err);
    return rc == SL_OK ? sl__console_print(&cli->console, err) : rc;
}

static sl_status show(struct sl__cli *cli, sl_kept *kept, sl_error *err)
{
    if (!cli->console.json)
        return sl_kept_diff(kept, print_patch, cli, err);

    struct sl__json_writer json = sl__console_json(&cli->console);
    sl__console_begin_object(&json);
    sl__json_string(&json, "id", sl_kept_describe(kept)->id);
    sl__json_begin_array(&json, "changes");

    sl_status rc = sl_kept_diff(kept, put_json, &json, err);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
    return rc == SL_OK ? sl__console_print(&cli->console, err) : rc;
}

static sl_status diff(struct sl__cli *cli, sl_error *err)
{
    return sl__with_kept(cli, show, err);
}

const struct sl__subcommand sl__kept_diff_command = {
    .name = "kept diff",
    .operands = "ID",
    .summary = "Show what a kept sandbox's attempt changed",
    .details = "It is a patch of the workdir, from the end of the set-up to the end of the\n"
               "attempt. Binary and large files are only named, and .git is left out.\n",
    .flags = (const struct sl__flag *const[]){&raw_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = diff,
};
