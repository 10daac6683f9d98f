#include "cli/compare_print.h"

#include "cli/table.h"
#include "feedback/colour.h"
#include "feedback/escape.h"
#include "sweep/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define WIDEST_ID 60

static void put_side(struct sl__buffer *out, const char *letter, const char *folder,
                     const struct sl__ledger *ledger, uint64_t unpaired)
{
    sl__buffer_printf(out, "%s: ", letter);
    sl__escape(out, folder);
    if (ledger->variant) {
        sl__buffer_puts(out, ", variant ");
        sl__escape(out, ledger->variant);
    }
    if (unpaired > 0)
        sl__buffer_printf(out, " (tasks that only it graded, left out: %" PRIu64 ")", unpaired);
    sl__buffer_puts(out, "\n");
}

static void put_difference(struct sl__buffer *out, const struct sl__difference *difference,
                           bool colour)
{
    const struct sl__estimate *estimate = &difference->estimate;
    char name[32] = "reward";

    if (difference->k > 0)
        snprintf(name, sizeof name, "pass@%" PRIu64, difference->k);
    sl__buffer_printf(out, "%-9s %7.4f  %7.4f  %+8.4f  ", name, difference->a, difference->b,
                      estimate->value);
    if (isnan(estimate->low)) {
        sl__buffer_puts(out, "none, with one task\n");
        return;
    }
    sl__buffer_printf(out, "%+.4f to %+.4f  ", estimate->low, estimate->high);
    if (estimate->low > 0)
        sl__paint(out, colour, SL_GREEN, "B is better");
    else if (estimate->high < 0)
        sl__paint(out, colour, SL_RED, "B is worse");
    else
        sl__paint(out, colour, SL_DIM, "no clear difference");
    sl__buffer_puts(out, "\n");
}

struct tally {
    char text[96];
};

static struct tally tally_of(const struct sl__ledger_task *task, bool rewards)
{
    struct tally tally;
    int size =
        snprintf(tally.text, sizeof tally.text, "%" PRIu64 "/%" PRIu64, task->passed, task->graded);

    if (rewards)
        snprintf(tally.text + size, sizeof tally.text - (size_t)size, ", reward %.4Lg",
                 sl__task_measure(task, 0));
    return tally;
}

/* The greatest changes come first. A row starts with our own word, so no id starts a line. */
static void add_rows(struct sl__table *table, const struct sl__pairing *pairing,
                     const struct sl__pairing_view *view, bool better)
{
    uint64_t count = better ? pairing->better : pairing->worse;
    uint64_t last = pairing->better + pairing->worse - 1;

    for (uint64_t i = 0; i < SL_MIN(count, view->most_listed); i++) {
        const struct sl__change *change = &pairing->changes[better ? last - i : i];
        struct tally a = tally_of(change->a, view->rewards);
        struct tally b = tally_of(change->b, view->rewards);

        sl__table_add(table, (const char *const[]){better ? "better" : "worse",
                                                   change->a->id->text.data, a.text, b.text});
    }
}

static void put_changes(struct sl__buffer *out, const struct sl__pairing *pairing,
                        const struct sl__pairing_view *view)
{
    struct sl__table table = {4, WIDEST_ID};
    uint64_t changed = pairing->better + pairing->worse;

    sl__buffer_printf(out,
                      "\nOf %" PRIu64 " task%s, B is better on %" PRIu64 ", worse on %" PRIu64
                      " and the same on %" PRIu64 ".\n",
                      pairing->paired, pairing->paired == 1 ? "" : "s", pairing->better,
                      pairing->worse, pairing->paired - changed);
    if (changed == 0)
        return;
    sl__table_add(&table, (const char *const[]){"B IS", "TASK", "PASSED IN A", "PASSED IN B"});
    add_rows(&table, pairing, view, false);
    add_rows(&table, pairing, view, true);
    sl__buffer_puts(out, "\n");
    sl__table_print(out, &table);
    if (table.rows - 1 < changed)
        sl__buffer_printf(out, "and %" PRIu64 " more, which --all lists\n",
                          changed - (table.rows - 1));
    sl__table_free(&table);
}

void sl__pairing_text(struct sl__buffer *out, const struct sl__pairing *pairing,
                      const struct sl__pairing_view *view)
{
    put_side(out, "A", view->a, pairing->a, pairing->only_a);
    put_side(out, "B", view->b, pairing->b, pairing->only_b);
    if (pairing->paired == 0) {
        sl__buffer_puts(out, "\nNo task was graded in both.\n");
        return;
    }
    sl__buffer_printf(out, "\n%-9s %7s  %7s  %8s  %s\n", "", "A", "B", "B - A", "95% interval");
    for (size_t i = 0; i < pairing->k_count; i++)
        put_difference(out, &pairing->pass_at_k[i], view->colour);
    if (view->rewards)
        put_difference(out, &pairing->reward, view->colour);
    put_changes(out, pairing, view);
}

static void json_difference(struct sl__json_writer *json, const char *key,
                            const struct sl__difference *difference)
{
    sl__json_begin_object(json, key);
    sl__json_double(json, "a", difference->a);
    sl__json_double(json, "b", difference->b);
    sl__json_double(json, "difference", difference->estimate.value);
    sl__json_interval(json, "interval", difference->estimate);
    sl__json_end_object(json);
}

static void json_tally(struct sl__json_writer *json, const char *key,
                       const struct sl__ledger_task *task)
{
    sl__json_begin_object(json, key);
    sl__json_uint(json, "passed", task->passed);
    sl__json_uint(json, "graded", task->graded);
    sl__json_double(json, "mean_reward", (double)sl__task_measure(task, 0));
    sl__json_end_object(json);
}

void sl__pairing_json(struct sl__json_writer *json, const struct sl__pairing *pairing)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "variant_a", pairing->a->variant);
    sl__json_string(json, "variant_b", pairing->b->variant);
    sl__json_uint(json, "paired", pairing->paired);
    sl__json_uint(json, "only_a", pairing->only_a);
    sl__json_uint(json, "only_b", pairing->only_b);
    sl__json_uint(json, "better", pairing->better);
    sl__json_uint(json, "worse", pairing->worse);
    sl__json_begin_object(json, "pass_at_k");
    for (size_t i = 0; i < pairing->k_count; i++) {
        char k[24];

        snprintf(k, sizeof k, "%" PRIu64, pairing->pass_at_k[i].k);
        json_difference(json, k, &pairing->pass_at_k[i]);
    }
    sl__json_end_object(json);
    json_difference(json, "mean_reward", &pairing->reward);
    sl__json_begin_array(json, "changed");
    for (size_t i = 0; i < pairing->better + pairing->worse; i++) {
        sl__json_begin_object(json, NULL);
        sl__json_value(json, "task", pairing->changes[i].a->id);
        json_tally(json, "a", pairing->changes[i].a);
        json_tally(json, "b", pairing->changes[i].b);
        sl__json_end_object(json);
    }
    sl__json_end_array(json);
    sl__json_end_object(json);
}
