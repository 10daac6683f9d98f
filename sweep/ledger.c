#include "sweep/ledger.h"

#include "runtime/error.h"

sl_bytes sl__id_key(const struct sl__value *id)
{
    const char *point = id->kind == SL_VALUE_NUMBER ? strchr(id->text.data, '.') : NULL;
    bool whole = point && point[1 + strspn(point + 1, "0")] == '\0';

    return whole ? (sl_bytes){id->text.data, (size_t)(point - id->text.data)} : id->text;
}

size_t sl__ledger_find(const struct sl__ledger *ledger, const struct sl__value *id)
{
    const uint64_t *index = sl__map_get(&ledger->indexes, sl__id_key(id));

    return index ? (size_t)*index : SL_NO_TASK;
}

static sl_status add_task(struct sl__ledger *ledger, const struct sl__value *id, sl_error *err)
{
    struct sl__value *copy = sl__arena_alloc(&ledger->ids, 1, sizeof *copy);
    const char *text = sl__arena_bytes(&ledger->ids, id->text);
    bool room = sl__buffer_reserve(&ledger->task_memory, sizeof *ledger->tasks) != NULL;
    uint64_t *index = copy && text && room ? sl__map_put(&ledger->indexes, sl__id_key(id)) : NULL;

    ledger->tasks = (void *)ledger->task_memory.data;
    if (!index)
        return sl__no_memory(err);
    *copy = (struct sl__value){id->kind, .text = {text, id->text.size}};
    *index = ledger->task_count++;
    ledger->tasks[*index] = (struct sl__ledger_task){copy};
    sl__buffer_commit(&ledger->task_memory, sizeof *ledger->tasks);
    return SL_OK;
}

sl_status sl__ledger_plan(size_t *index, struct sl__ledger *ledger, const struct sl__value *id,
                          uint64_t samples, sl_error *err)
{
    *index = sl__ledger_find(ledger, id);
    if (*index == SL_NO_TASK) {
        if (add_task(ledger, id, err) != SL_OK)
            return SL_ENOMEM;
        *index = ledger->task_count - 1;
    }

    struct sl__ledger_task *task = &ledger->tasks[*index];
    uint64_t more = samples - SL_MIN(samples, task->samples);
    uint64_t room = SL_MOST_ATTEMPTS - SL_MIN(ledger->counts.planned, SL_MOST_ATTEMPTS);
    if (!ledger->only_counts && more > room / ledger->repeat) {
        sl_fail(err, SL_ELIMIT, "the run has more than %d attempts", SL_MOST_ATTEMPTS);
        sl__error_suggest(err, "Split it with --shard.");
        return SL_ELIMIT;
    }
    task->samples += more;
    ledger->counts.planned += more * ledger->repeat;
    return SL_OK;
}

static size_t place_of(const struct sl__ledger *ledger, struct sl__attempt_key key)
{
    return (size_t)(key.sample * ledger->repeat + key.repeat) * sizeof(struct sl__mark);
}

struct sl__mark sl__ledger_mark(const struct sl__ledger *ledger, struct sl__attempt_key key)
{
    const struct sl__buffer *marks = &ledger->tasks[key.task].marks;
    struct sl__mark mark = {0};

    if (place_of(ledger, key) < marks->size)
        memcpy(&mark, marks->data + place_of(ledger, key), sizeof mark);
    return mark;
}

static sl_status remember(struct sl__buffer *marks, size_t place, struct sl__mark mark)
{
    if (place >= marks->size) {
        size_t more = place + sizeof mark - marks->size;
        char *fresh = sl__buffer_reserve(marks, more);

        if (!fresh)
            return SL_ENOMEM;
        memset(fresh, 0, more);
        sl__buffer_commit(marks, more);
    }
    memcpy(marks->data + place, &mark, sizeof mark);
    return SL_OK;
}

/* `sign` is 1 to count a mark, and -1 to take it back. */
static void count(struct sl__counts *counts, struct sl__ledger_task *task, struct sl__mark mark,
                  int sign)
{
    uint64_t step = (uint64_t)sign;

    counts->attempts += mark.verdict ? step : 0;
    counts->passed += mark.verdict == SL_VERDICT_PASSED ? step : 0;
    counts->failed += mark.verdict == SL_VERDICT_FAILED ? step : 0;
    counts->timeout += mark.verdict == SL_VERDICT_TIMEOUT ? step : 0;
    counts->error += mark.verdict == SL_VERDICT_ERROR ? step : 0;
    counts->starved += mark.starved ? step : 0;
    if (!task || !mark.verdict || mark.verdict == SL_VERDICT_ERROR)
        return;
    task->graded += step;
    task->passed += mark.verdict == SL_VERDICT_PASSED ? step : 0;
    task->rewards += sign * mark.reward;
}

sl_status sl__ledger_enter(struct sl__ledger *ledger, struct sl__attempt_key key,
                           struct sl__mark mark, sl_error *err)
{
    struct sl__ledger_task *task = key.task == SL_NO_TASK ? NULL : &ledger->tasks[key.task];
    struct sl__mark earlier = task ? sl__ledger_mark(ledger, key) : (struct sl__mark){0};

    if (task && !ledger->only_counts && remember(&task->marks, place_of(ledger, key), mark))
        return sl__no_memory(err);
    ledger->counts.planned += !task;
    count(&ledger->counts, task, earlier, -1);
    count(&ledger->counts, task, mark, 1);
    return SL_OK;
}

void sl__ledger_free(struct sl__ledger *ledger)
{
    for (size_t i = 0; i < ledger->task_count; i++)
        sl__buffer_free(&ledger->tasks[i].marks);
    sl__buffer_free(&ledger->task_memory);
    sl__map_free(&ledger->indexes);
    sl__arena_free(&ledger->ids);
}
