/* sandloop report */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "feedback/escape.h"
#include "feedback/sink.h"
#include "runtime/error.h"
#include "sweep/report/formats.h"
#include "sweep/report/shards.h"

#define MOST_LISTED_SHARDS 10000

static const struct sl__flag out_flag = {"--out", "-o", "FILE",
                                         "the page (default: report.html in the first DIR)"};
static const struct sl__flag junit_flag = {"--junit", .value = "FILE",
                                           .help = "also write JUnit XML"};
static const struct sl__flag csv_flag = {"--csv", .value = "FILE", .help = "also write CSV"};
static const struct sl__flag human_eval_flag = {"--human-eval", .value = "FILE",
                                                .help = "also write human-eval's _results.jsonl"};
static const struct sl__flag samples_flag = {
    "--samples", .value = "FILE", .help = "for --human-eval: the samples, if they have moved"};
static const struct sl__flag variant_flag = {"--variant", .value = "NAME",
                                             .help = "for --human-eval: which variant"};

struct output {
    const char *name;
    sl__report_format *format;
    const char *path; /* NULL if it is not wanted */
};

enum {
    OUTPUTS = 4
};

static sl_status choose_outputs(struct output outputs[OUTPUTS], struct sl__cli *cli, sl_error *err)
{
    const struct sl__args *args = &cli->args;
    const char *folder = args->operands[0];
    const char *page = sl__args_value(args, &out_flag);

    if (!page)
        page = sl__arena_printf(&cli->arena, "%s%sreport.html", folder,
                                *folder && folder[strlen(folder) - 1] == '/' ? "" : "/");
    if (!page)
        return sl__no_memory(err);

    /* The one that can be refused for its input comes first. */
    outputs[0] = (struct output){"human_eval", sl__report_human_eval,
                                 sl__args_value(args, &human_eval_flag)};
    outputs[1] = (struct output){"junit", sl__report_junit, sl__args_value(args, &junit_flag)};
    outputs[2] = (struct output){"csv", sl__report_csv, sl__args_value(args, &csv_flag)};
    outputs[3] = (struct output){"html", sl__report_html, page};
    if (!outputs[0].path &&
        (sl__args_value(args, &samples_flag) || sl__args_value(args, &variant_flag)))
        return sl_fail(err, SL_EINVAL, "--samples and --variant are only for --human-eval");
    for (size_t i = 0; i < OUTPUTS; i++) {
        for (size_t j = 0; j < i; j++) {
            if (sl__same(outputs[i].path, outputs[j].path))
                return sl_fail(err, SL_EINVAL, "%s is named for two formats", outputs[i].path);
        }
    }
    return SL_OK;
}

static void put_shards(struct sl__json_writer *json, struct sl__cli *cli,
                       const struct sl__merged *merged)
{
    if (merged->folders[0].shard.count == 0) {
        sl__json_null(json, "shards");
        return;
    }

    uint64_t *indexes = sl__arena_alloc(&cli->arena, MOST_LISTED_SHARDS, sizeof *indexes);
    if (!indexes) {
        json->out->status = SL_ENOMEM;
        return;
    }

    uint64_t absent = sl__shards_absent(indexes, MOST_LISTED_SHARDS, merged);
    sl__json_begin_object(json, "shards");
    sl__json_uint(json, "count", merged->folders[0].shard.count);
    sl__json_begin_array(json, "absent");
    for (size_t i = 0; i < SL_MIN(absent, MOST_LISTED_SHARDS); i++)
        sl__json_uint(json, NULL, indexes[i]);
    sl__json_end_array(json);
    sl__json_end_object(json);
}

static void put_json(struct sl__cli *cli, const struct sl__merged *merged,
                     const struct output *outputs)
{
    struct sl__json_writer json = sl__console_json(&cli->console);

    sl__json_begin_object(&json, NULL);
    sl__summary_members(&json, &merged->summary);
    put_shards(&json, cli, merged);
    sl__json_begin_array(&json, "notes");
    for (size_t i = 0; i < merged->note_count; i++)
        sl__json_string(&json, NULL, merged->notes[i].text);
    sl__json_end_array(&json);
    sl__json_begin_object(&json, "files");
    for (size_t i = 0; i < OUTPUTS; i++) {
        if (outputs[i].path)
            sl__json_string(&json, outputs[i].name, outputs[i].path);
    }
    sl__json_end_object(&json);
    sl__json_end_object(&json);
}

static void put_text(struct sl__console *console, const struct sl__merged *merged,
                     const struct output *outputs)
{
    struct sl__buffer *out = &console->text;
    bool for_people = console->kind == SL_PROFILE_HUMAN;

    sl__summary_text(console, &merged->summary);
    sl__buffer_puts(out, for_people ? "" : "sandloop report");
    for (size_t i = 0; i < OUTPUTS; i++) {
        if (!for_people) {
            sl__escape_field(out, outputs[i].name, outputs[i].path);
        } else if (outputs[i].path) {
            sl__buffer_puts(out, "  wrote     ");
            sl__escape(out, outputs[i].path);
            sl__buffer_puts(out, "\n");
        }
    }
}

static sl_status print_summary(struct sl__cli *cli, const struct sl__merged *merged,
                               const struct output *outputs, sl_error *err)
{
    struct sl__origin origin = {sl__profile_sink(cli->console.profile)};

    for (size_t i = 0; i < merged->note_count; i++)
        sl__warn(&origin, merged->notes[i].key, "%s", merged->notes[i].text);
    sl__console_end_progress(&cli->console);
    if (cli->console.json)
        put_json(cli, merged, outputs);
    else
        put_text(&cli->console, merged, outputs);
    return sl__console_print(&cli->console, err);
}

static sl_status report(struct sl__cli *cli, sl_error *err)
{
    struct sl__merged *merged = sl__arena_alloc(&cli->arena, 1, sizeof *merged);
    struct sl__report source = {merged, sl__args_value(&cli->args, &samples_flag),
                                sl__args_value(&cli->args, &variant_flag)};
    struct output outputs[OUTPUTS] = {0};

    if (!merged)
        return sl__no_memory(err);

    sl_status rc = choose_outputs(outputs, cli, err);
    if (rc == SL_OK)
        rc = sl__merged_open(merged, cli->args.operands, err);
    for (size_t i = 0; rc == SL_OK && i < OUTPUTS; i++) {
        if (outputs[i].path)
            rc = sl__report_write(outputs[i].path, outputs[i].format, &source, err);
    }
    if (rc == SL_OK)
        rc = print_summary(cli, merged, outputs, err);
    sl__merged_close(merged);
    return rc;
}

const struct sl__subcommand sl__report_command = {
    .name = "report",
    .operands = "DIR...",
    .summary = "Write a run, or its shards merged, as one web page",
    .details = "Each DIR is a run's folder, or a folder of its shards. The run may still be\n"
               "going. docs/reports.md describes the page and the other formats.\n"
               "\n"
               "Example:\n"
               "  sandloop report runs/shard-0 runs/shard-1 -o report.html --junit junit.xml\n",
    .flags = (const struct sl__flag *const[]){&out_flag, &junit_flag, &csv_flag, &human_eval_flag,
                                              &samples_flag, &variant_flag, &sl__profile_flag,
                                              &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = report,
};
