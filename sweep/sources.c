#include "sweep/sources.h"

#include "feedback/mask.h"
#include "runtime/error.h"
#include "sweep/plan_fields.h"

#include <stdio.h>

struct walk {
    struct sl__schedule *schedule;
    struct sl__sweep *sweep;
    bool (*is_wanted)(struct sl__mark mark);
    uint64_t (*count)(const struct sl__counts *counts);
};

static sl_status admit_variant(const struct walk *walk, size_t variant, sl_error *err)
{
    struct sl__data *data = walk->sweep->stages[variant].data;
    struct sl__identity who = {&walk->sweep->ledgers[variant], variant};
    uint64_t left = walk->count(&who.ledger->counts);
    sl_status rc = sl__data_rewind(data, err);

    while (rc == SL_OK && left > 0) {
        struct sl__sample *sample;

        rc = sl__data_next(&sample, data, err);
        if (!sample)
            break;
        who.key = (struct sl__attempt_key){
            sl__selected_index(&walk->sweep->opts->selection, sample->position), sample->index};
        for (; rc == SL_OK && who.key.task != SL_NO_TASK && who.key.repeat < who.ledger->repeat;
             who.key.repeat++) {
            if (!walk->is_wanted(sl__ledger_mark(who.ledger, who.key)))
                continue;
            rc = sl__schedule_admit(walk->schedule, sample, who, err);
            left--;
        }
        sl__sample_release(sample);
    }
    return rc;
}

static sl_status admit_wanted(const struct walk *walk, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t i = 0; rc == SL_OK && i < walk->sweep->job->variant_count; i++)
        rc = admit_variant(walk, i, err);
    return rc;
}

static bool is_ungraded(struct sl__mark mark)
{
    return !mark.verdict || mark.verdict == SL_VERDICT_ERROR;
}

static uint64_t count_ungraded(const struct sl__counts *counts)
{
    return counts->planned - counts->attempts + counts->error;
}

static sl_status admit_ungraded(struct sl__schedule *schedule, struct sl__sweep *sweep,
                                sl_error *err)
{
    return admit_wanted(&(struct walk){schedule, sweep, is_ungraded, count_ungraded}, err);
}

const struct sl__source sl__ungraded_attempts = {admit_ungraded, count_ungraded};

static bool is_starved(struct sl__mark mark)
{
    return mark.starved;
}

static uint64_t count_starved(const struct sl__counts *counts)
{
    return counts->starved;
}

static sl_status admit_starved(struct sl__schedule *schedule, struct sl__sweep *sweep,
                               sl_error *err)
{
    return admit_wanted(&(struct walk){schedule, sweep, is_starved, count_starved}, err);
}

const struct sl__source sl__starved_attempts = {admit_starved, count_starved};

static sl_status refuse_row(struct sl__sweep *sweep, struct sl__identity who, sl_error *problem,
                            sl_error *err)
{
    struct sl__result result;
    sl_status rc = sl__result_init(&result, who, err);

    sl__mask_error(problem, sweep->job->secrets);
    sl__decide(&result, SL_VERDICT_ERROR, "bad_row");
    snprintf(result.message, sizeof result.message, "%.*s", (int)sizeof result.message - 1,
             problem->message);
    result.error = *problem;
    if (rc == SL_OK)
        rc = sl__journal_add(&sweep->journal, &result, err);
    sl__result_free(&result);
    return rc == SL_OK ? sl__explain(err, sl__checkpoint(SL_FOREVER)) : rc;
}

/* Give a row its place in the ledger, as its task's next sample. */
static sl_status number_row(struct sl__identity *who, const struct sl__value *id, sl_error *err)
{
    size_t known = sl__ledger_find(who->ledger, id);

    who->key.sample = known == SL_NO_TASK ? 0 : who->ledger->tasks[known].samples;
    return sl__ledger_plan(&who->key.task, who->ledger, id, who->key.sample + 1, err);
}

static sl_status admit_row(void *context, struct sl__row_line *line, sl_error *err)
{
    const struct walk *walk = context;
    const struct sl__stage *stage = walk->sweep->stages;
    struct sl__claim *claim = walk->sweep->opts->claim ? *walk->sweep->opts->claim : NULL;
    struct sl__identity who = {
        walk->sweep->ledgers, 0, {SL_NO_TASK}, sl__value_get(line->row, "tag"), claim};
    const struct sl__value *id = NULL;
    const struct sl__task *task = NULL;

    if (claim && claim->withdrawn)
        return SL_OK;
    if (!line->row || sl__data_identify(&id, &task, stage->data, line->row, &line->problem))
        return refuse_row(walk->sweep, who, &line->problem, err);

    struct sl__fields fields = {task ? task->row : line->row, line->row, "0"};
    bool is_sound = sl__plan_check(&stage->variant->plan, &fields, &line->problem) == SL_OK;
    struct sl__sample *sample =
        sl__sample_make((struct sl__sample){fields.task, line->row}, &line->arena);
    sl_status rc = sample ? number_row(&who, id, err) : sl__no_memory(err);

    for (; rc == SL_OK && who.key.repeat < who.ledger->repeat; who.key.repeat++)
        rc = is_sound ? sl__schedule_admit(walk->schedule, sample, who, err)
                      : refuse_row(walk->sweep, who, &line->problem, err);
    sl__sample_release(sample);
    return rc;
}

sl_status sl__admit_streamed(struct sl__schedule *schedule, struct sl__sweep *sweep, sl_error *err)
{
    struct sl__row_lines lines = {.on_line = admit_row, &(struct walk){schedule, sweep}};

    return sl__sweep_read_stream(sweep, lines, NULL, err);
}
