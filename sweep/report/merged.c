#include "sweep/report/merged.h"

#include "formats/host_file.h"
#include "runtime/error.h"
#include "sweep/report/excerpt.h"
#include "sweep/report/fields.h"
#include "sweep/report/notes.h"
#include "sweep/report/shards.h"

#include <math.h>
#include <stdlib.h>

struct replay {
    struct sl__merged *merged;
    size_t folder;
    double began; /* seconds since 1970 */
    double ended;
};

/* One for each variant, or NULL. */
static struct sl__ledger *new_ledgers(struct sl__merged *merged, size_t sets)
{
    size_t count = sets * merged->variant_count;
    struct sl__ledger *ledgers = sl__arena_alloc(&merged->arena, count, sizeof *ledgers);

    for (size_t i = 0; ledgers && i < count; i++)
        ledgers[i] = (struct sl__ledger){merged->folders[0].variants[i % merged->variant_count],
                                         merged->folders[0].repeat};
    return ledgers;
}

/* Tasks were dealt to the shards like cards, so taking one from each in turn restores their order.
 */
static sl_status gather_tasks(struct sl__merged *merged, size_t variant,
                              const struct sl__ledger *plans, sl_error *err)
{
    struct sl__ledger *ledger = &merged->ledgers[variant];
    sl_status rc = SL_OK;

    for (size_t round = 0, before = SIZE_MAX; rc == SL_OK && before != ledger->task_count;
         round++) {
        before = ledger->task_count;
        for (size_t folder = 0; rc == SL_OK && folder < merged->folder_count; folder++) {
            const struct sl__ledger *plan = &plans[folder * merged->variant_count + variant];

            if (round >= plan->task_count)
                continue;

            const struct sl__ledger_task *task = &plan->tasks[round];
            if (sl__ledger_find(ledger, task->id) != SL_NO_TASK)
                return sl_fail(err, SL_ERUN_FOLDER,
                               "%s overlaps another shard: both have the task %.200s",
                               merged->folders[folder].path, task->id->text.data);
            rc = sl__ledger_plan(&(size_t){0}, ledger, task->id, task->samples, err);
        }
    }
    return rc;
}

static sl_status read_plans(struct sl__merged *merged, sl_error *err)
{
    if (merged->folder_count == 1)
        return sl__stored_plan(merged->folders, merged->ledgers, err);

    struct sl__ledger *plans = new_ledgers(merged, merged->folder_count);
    sl_status rc = SL_OK;

    if (!plans)
        return sl__no_memory(err);
    for (size_t i = 0; rc == SL_OK && i < merged->folder_count; i++)
        rc = sl__stored_plan(&merged->folders[i], &plans[i * merged->variant_count], err);
    for (size_t i = 0; rc == SL_OK && i < merged->variant_count; i++)
        rc = gather_tasks(merged, i, plans, err);
    for (size_t i = 0; i < merged->folder_count * merged->variant_count; i++)
        sl__ledger_free(&plans[i]);
    return rc;
}

static struct sl__slot slot_for(const struct sl__merged *merged, size_t variant,
                                struct sl__attempt_key key)
{
    return (struct sl__slot){
        .variant = (uint8_t)variant,
        .task = (uint32_t)key.task,
        .position = (uint32_t)(key.sample * merged->ledgers[variant].repeat + key.repeat),
    };
}

static sl_status add_line(void *context, const struct sl__stored_line *line, sl_error *err)
{
    struct replay *replay = context;
    struct sl__merged *merged = replay->merged;
    double finished = sl__field_number(line->row, "finished");
    uint64_t us = 0;

    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++) {
        merged->summary.phase_us[phase] += line->phase_us[phase];
        us += line->phase_us[phase];
    }
    if (finished > 0) {
        replay->began = fmin(replay->began, finished - (double)us / 1e6);
        replay->ended = fmax(replay->ended, finished);
    }
    merged->has_rewards |= line->mark.reward != (line->mark.verdict == SL_VERDICT_PASSED);
    if (line->key.task == SL_NO_TASK)
        return SL_OK;

    struct sl__slot slot = slot_for(merged, line->variant, line->key);
    slot.offset = line->offset;
    slot.size = (uint32_t)line->size;
    slot.output_size = (uint32_t)sl__output_size(line->row);
    slot.ms = (float)us / 1000;
    slot.folder = (uint16_t)replay->folder;
    slot.verdict = (uint8_t)line->mark.verdict;
    return sl__explain(err, sl__buffer_append(&merged->slot_memory, &slot, sizeof slot));
}

static int by_attempt(const void *left, const void *right)
{
    const struct sl__slot *a = left;
    const struct sl__slot *b = right;

    if (a->variant != b->variant)
        return a->variant - b->variant;
    if (a->task != b->task)
        return a->task < b->task ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static int by_attempt_then_age(const void *left, const void *right)
{
    const struct sl__slot *a = left;
    const struct sl__slot *b = right;
    int order = by_attempt(a, b);

    return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

static sl_status keep_latest(void *context, sl_error *err SL_UNUSED)
{
    struct sl__merged *merged = context;
    struct sl__slot *slots = (void *)merged->slot_memory.data;
    size_t count = merged->slot_memory.size / sizeof *slots;

    if (count > 0)
        qsort(slots, count, sizeof *slots, by_attempt_then_age);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || by_attempt(&slots[i], &slots[i + 1]) != 0)
            slots[merged->slot_count++] = slots[i];
    }
    merged->slots = slots;
    return SL_OK;
}

static sl_status read_journals(struct sl__merged *merged, sl_error *err)
{
    struct replay replay = {merged, .began = INFINITY};
    sl_status rc = SL_OK;

    for (; rc == SL_OK && replay.folder < merged->folder_count; replay.folder++)
        rc = sl__stored_replay(&merged->folders[replay.folder], merged->ledgers, add_line, &replay,
                               err);
    if (replay.ended > replay.began)
        merged->summary.wall_us = (uint64_t)fmin((replay.ended - replay.began) * 1e6, 1e18);
    return rc == SL_OK ? sl__offload_step(keep_latest, merged, err) : rc;
}

sl_status sl__merged_open(struct sl__merged *out, const char *const *paths, sl_error *err)
{
    *out = (struct sl__merged){0};

    sl_status rc = sl__shards_open(out, paths, err);
    if (rc != SL_OK)
        return rc;
    out->summary.name = out->folders[0].name;
    out->variant_count = out->folders[0].variant_count;
    out->ledgers = new_ledgers(out, 1);
    rc = out->ledgers ? read_plans(out, err) : sl__no_memory(err);
    if (rc == SL_OK)
        rc = read_journals(out, err);
    if (rc == SL_OK)
        rc = sl__summary_score(&out->summary, out->ledgers, out->variant_count, &out->folders[0].ks,
                               err);
    return rc == SL_OK ? sl__notes_take(out, err) : rc;
}

void sl__merged_close(struct sl__merged *merged)
{
    for (size_t i = 0; merged->ledgers && i < merged->variant_count; i++)
        sl__ledger_free(&merged->ledgers[i]);
    for (size_t i = 0; i < merged->folder_count; i++)
        sl__stored_close(&merged->folders[i]);
    sl__summary_free(&merged->summary);
    sl__buffer_free(&merged->slot_memory);
    sl__arena_free(&merged->arena);
}

const struct sl__score *sl__merged_score(const struct sl__merged *merged, size_t variant)
{
    const struct sl__summary *summary = &merged->summary;

    return summary->variant_count > 0 ? &summary->variants[variant] : &summary->overall;
}

/* Its entry in run.json, or NULL if the job has no matrix. */
static const struct sl__value *variant_entry(const struct sl__stored *run, size_t variant)
{
    const struct sl__value *own = sl__value_first(sl__value_get(run->manifest, "variants"));

    for (; own && variant > 0; variant--)
        own = own->next;
    return own;
}

const char *sl__stored_id_field(const struct sl__stored *run, size_t variant)
{
    const char *own = sl__field_text(variant_entry(run, variant), "id").data;

    return *own ? own : sl__field_text(sl__value_get(run->manifest, "job"), "id").data;
}

const char *sl__stored_input(const struct sl__stored *run, size_t variant, const char *table,
                             const char *input)
{
    const struct sl__value *own = variant_entry(run, variant);

    return sl__field_text(sl__value_get(own ? own : run->manifest, table), input).data;
}

const struct sl__slot *sl__merged_slot(const struct sl__merged *merged, size_t variant,
                                       struct sl__attempt_key key)
{
    struct sl__slot wanted = slot_for(merged, variant, key);

    if (merged->slot_count == 0)
        return NULL;
    return bsearch(&wanted, merged->slots, merged->slot_count, sizeof wanted, by_attempt);
}

sl_status sl__merged_variant(size_t *out, const struct sl__merged *merged, const char *name,
                             sl_error *err)
{
    const struct sl__stored *run = &merged->folders[0];
    struct sl__buffer names = {0};

    for (*out = 0; *out < run->variant_count; ++*out) {
        if (name ? sl__same(name, run->variants[*out]) : run->variant_count == 1)
            return SL_OK;
    }
    if (name)
        sl_fail(err, SL_EINVAL, "%s has no variant \"%s\"", run->path, name);
    else
        sl_fail(err, SL_EINVAL, "%s has several variants, and one must be named", run->path);
    for (size_t i = 0; i < run->variant_count && run->variants[i]; i++)
        sl__buffer_printf(&names, "%s%s", i > 0 ? ", " : "", run->variants[i]);
    if (names.size > 0)
        sl__error_suggest(err, "Give --variant one of: %s.", names.data);
    else
        sl__error_suggest(err, "Its job has no matrix, so leave out --variant.");
    sl__buffer_free(&names);
    return SL_EINVAL;
}
