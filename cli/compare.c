/* sandloop compare */
#include "cli/commands.h"
#include "cli/compare_print.h"
#include "cli/options.h"
#include "feedback/sink.h"
#include "runtime/error.h"
#include "sweep/report/merged.h"

#include <inttypes.h>
#include <stdio.h>

#define FIRST_CHANGES 20

static const struct sl__flag variant_flag = {
    "--variant", .value = "NAME", .help = "only this one; twice for A's and B's", .repeats = true};
static const struct sl__flag all_flag = {"--all", .help = "list every task that changed"};

struct contest {
    struct sl__merged runs[2];
    const struct sl__merged *a;
    const struct sl__merged *b; /* `a` itself, when its variants are compared */
    struct sl__pairing_view view;
    struct sl__pairing pairings[SL_MOST_VARIANTS];
    size_t count;
    struct sl__origin origin;
};

static sl_status add_pair(struct contest *contest, size_t a, size_t b, sl_error *err)
{
    if (!sl__same(sl__stored_input(contest->a->folders, a, "sha256", "tasks"),
                  sl__stored_input(contest->b->folders, b, "sha256", "tasks")))
        sl__warn(&contest->origin, "other_tasks",
                 "The runs' tasks differ. Those with the same id are taken to be the same.");
    return sl__pairing_make(&contest->pairings[contest->count++], &contest->a->ledgers[a],
                            &contest->b->ledgers[b], &contest->a->folders[0].ks, err);
}

/* One name may be for only the run that has variants. */
static sl_status pair_named(struct contest *contest, const char *const *names, sl_error *err)
{
    const char *in_a = names[0];
    const char *in_b = names[1] ? names[1] : names[0];
    size_t a = 0;
    size_t b = 0;

    if ((names[1] && names[2]) || (!names[1] && contest->a == contest->b))
        return sl_fail(err, SL_EINVAL,
                       "--variant takes two names, A's and B's, or one that two runs share");
    if (!names[1] && !contest->a->ledgers->variant)
        in_a = NULL;
    else if (!names[1] && !contest->b->ledgers->variant)
        in_b = NULL;

    sl_status rc = sl__merged_variant(&a, contest->a, in_a, err);
    if (rc == SL_OK)
        rc = sl__merged_variant(&b, contest->b, in_b, err);
    return rc == SL_OK ? add_pair(contest, a, b, err) : rc;
}

static bool belong_together(const struct contest *contest, size_t a, size_t b)
{
    if (contest->a == contest->b)
        return a == 0 && b > 0;
    return contest->a->variant_count == 1 || contest->b->variant_count == 1 ||
           sl__same(contest->a->ledgers[a].variant, contest->b->ledgers[b].variant);
}

static sl_status pair_all(struct contest *contest, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t a = 0; a < contest->a->variant_count; a++) {
        for (size_t b = 0; rc == SL_OK && b < contest->b->variant_count; b++) {
            if (belong_together(contest, a, b) && contest->count < SL_MOST_VARIANTS)
                rc = add_pair(contest, a, b, err);
        }
    }
    if (contest->count > 0)
        return rc;
    if (contest->a == contest->b) {
        sl_fail(err, SL_EINVAL, "%s has no variants to compare", contest->view.a);
        sl__error_suggest(err, "Name a second run.");
    } else {
        sl_fail(err, SL_EINVAL, "%s and %s have no variant in common", contest->view.a,
                contest->view.b);
        sl__error_suggest(err, "Give --variant twice: A's, and then B's.");
    }
    return SL_EINVAL;
}

static sl_status refuse_unpaired(const struct contest *contest, sl_error *err)
{
    for (size_t i = 0; i < contest->count; i++) {
        if (contest->pairings[i].paired > 0)
            return SL_OK;
    }
    sl_fail(err, SL_ERUN_FOLDER, "no task was graded in both %s and %s", contest->view.a,
            contest->view.b);
    sl__error_suggest(err, "Tasks are paired by their ids. To merge shards, use sandloop report.");
    return SL_ERUN_FOLDER;
}

static sl_status open_run(struct contest *contest, size_t side, const char *path, sl_error *err)
{
    struct sl__merged *run = &contest->runs[side];
    sl_status rc = sl__merged_open(run, (const char *const[]){path, NULL}, err);
    char key[64];

    if (rc != SL_OK)
        return rc;
    for (size_t i = 0; i < run->note_count; i++) {
        snprintf(key, sizeof key, "%c.%s", "ab"[side], run -> notes[i].key);
        sl__warn(&contest->origin, key, "%s: %s", path, run->notes[i].text);
    }
    if (run->summary.overall.counts.error > 0)
        sl__warn(&contest->origin, side == 0 ? "a.errors" : "b.errors",
                 "%s: Attempts that ended in error are left out: %" PRIu64 ".", path,
                 run->summary.overall.counts.error);
    return SL_OK;
}

static sl_status open_runs(struct contest *contest, const char *const *paths, sl_error *err)
{
    sl_status rc = open_run(contest, 0, paths[0], err);

    contest->a = &contest->runs[0];
    contest->b = &contest->runs[paths[1] != NULL];
    contest->view.a = paths[0];
    contest->view.b = paths[paths[1] != NULL];
    if (rc == SL_OK && paths[1])
        rc = open_run(contest, 1, paths[1], err);
    contest->view.rewards = contest->a->has_rewards || contest->b->has_rewards;
    return rc;
}

static void put_json(struct sl__json_writer json, const struct contest *contest)
{
    sl__console_begin_object(&json);
    sl__json_string(&json, "a", contest->view.a);
    sl__json_string(&json, "b", contest->view.b);
    sl__json_begin_array(&json, "comparisons");
    for (size_t i = 0; i < contest->count; i++)
        sl__pairing_json(&json, &contest->pairings[i]);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
}

static sl_status print(struct sl__console *console, const struct contest *contest, sl_error *err)
{
    sl__console_end_progress(console);
    if (console->json)
        put_json(sl__console_json(console), contest);
    for (size_t i = 0; !console->json && i < contest->count; i++) {
        sl__buffer_puts(&console->text, i > 0 ? "\n\n" : "");
        sl__pairing_text(&console->text, &contest->pairings[i], &contest->view);
    }
    return sl__console_print(console, err);
}

static sl_status compare(struct sl__cli *cli, sl_error *err)
{
    struct contest *contest = sl__arena_alloc(&cli->arena, 1, sizeof *contest);
    const char **names = sl__args_values(&cli->args, &variant_flag, 0, &cli->arena);

    if (!contest || !names)
        return sl__no_memory(err);
    contest->origin.sink = sl__profile_sink(cli->console.profile);
    contest->view.colour = cli->console.colour;
    contest->view.most_listed = sl__args_value(&cli->args, &all_flag) ? UINT64_MAX : FIRST_CHANGES;

    sl_status rc = open_runs(contest, cli->args.operands, err);
    if (rc == SL_OK)
        rc = *names ? pair_named(contest, names, err) : pair_all(contest, err);
    if (rc == SL_OK)
        rc = refuse_unpaired(contest, err);
    if (rc == SL_OK)
        rc = print(&cli->console, contest, err);
    for (size_t i = 0; i < contest->count; i++)
        sl__pairing_free(&contest->pairings[i]);
    for (size_t i = 0; i < SL_COUNT(contest->runs); i++)
        sl__merged_close(&contest->runs[i]);
    return rc;
}

const struct sl__subcommand sl__compare_command = {
    .name = "compare",
    .operands = "A [B]",
    .summary = "Show how two runs differ, task by task",
    .details = "A and B are each a run's folder, or a folder of its shards. Without B, each of\n"
               "A's variants is compared with its first. docs/reports.md has the details.\n"
               "\n"
               "Example:\n"
               "  sandloop compare runs/before runs/after\n",
    .flags = (const struct sl__flag *const[]){&variant_flag, &all_flag, &sl__profile_flag,
                                              &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 2,
    .run = compare,
};
