#include "sweep/data.h"

#include "formats/host_file.h"
#include "runtime/error.h"
#include "sweep/guess.h"
#include "sweep/plan_fields.h"

#include <inttypes.h>

static sl_status read_id(const struct sl__value **out, const struct sl__value *row,
                         const char *field, sl_error *err)
{
    const struct sl__value *id = sl__value_find(row, sl__text(field));
    struct sl__guess guess = {.wrong = sl__text(field)};

    *out = id;
    if (!id) {
        sl__fail_at(err, SL_EDATA, row->place, NULL, "this row has no id field \"%s\"", field);
        sl__guess_try_keys(&guess, row);
        sl__guess_suggest(&guess, "row's fields", err);
        sl__error_suggest(err, "%s The job's key id names the field that identifies a task.",
                          err ? err->suggestion : "");
        return SL_EDATA;
    }
    if (id->kind != SL_VALUE_STRING && id->kind != SL_VALUE_NUMBER)
        return sl__fail_at(err, SL_EDATA, row->place, "An id is a string or a number.",
                           "the id field \"%s\" is %s", field, sl__value_kind_name(id));
    if (id->text.size == 0 || id->text.size > SL_LONGEST_ID ||
        strlen(id->text.data) < id->text.size)
        return sl__fail_at(err, SL_EDATA, row->place, NULL,
                           "an id must have 1 to %d bytes and no NUL", SL_LONGEST_ID);
    return SL_OK;
}

static sl_status add_task(void *context, const struct sl__value *row, struct sl__arena *arena,
                          sl_error *err)
{
    struct sl__data *data = context;
    struct sl__task task = {row, .arena = *arena};
    sl_status rc = read_id(&task.id, row, data->task_id_field, err);

    if (rc != SL_OK)
        return rc;

    const uint64_t *earlier = sl__map_get(&data->task_indexes, sl__id_key(task.id));
    if (earlier)
        return sl__fail_at(err, SL_EDATA, row->place,
                           "Give each task its own id. Several answers to one task are samples.",
                           "the task id \"%.200s\" is also on line %" PRIu64, task.id->text.data,
                           data->tasks[*earlier].row->place.line);

    uint64_t *index = sl__map_put(&data->task_indexes, sl__id_key(task.id));
    if (!index || sl__buffer_append(&data->task_memory, &task, sizeof task) != SL_OK)
        return sl__no_memory(err);
    sl__arena_take(arena);
    data->tasks = (void *)data->task_memory.data;
    *index = data->task_count++;
    return SL_OK;
}

static sl_status find_task(struct sl__task **out, struct sl__data *data,
                           const struct sl__value *sample, sl_error *err)
{
    const struct sl__value *id;
    sl_status rc = read_id(&id, sample, data->variant->id_field, err);

    *out = NULL;
    if (rc != SL_OK)
        return rc;

    const uint64_t *index = sl__map_get(&data->task_indexes, sl__id_key(id));
    if (index) {
        *out = &data->tasks[*index];
        return SL_OK;
    }

    struct sl__guess guess = {.wrong = id->text};
    for (size_t i = 0; i < data->task_count; i++)
        sl__guess_try(&guess, data->tasks[i].id->text.data);
    sl__fail_at(err, SL_EDATA, sample->place, NULL, "no task has the id \"%.200s\"", id->text.data);
    sl__error_suggest(err, "Check that the samples belong to these tasks, %s \"%.200s\".",
                      guess.best ? "whose nearest id is" : "whose first id is",
                      guess.best ? guess.best : data->tasks[0].id->text.data);
    return SL_EDATA;
}

static sl_status check_sample(void *context, const struct sl__value *row,
                              struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    struct sl__data *data = context;
    struct sl__task *task;
    sl_status rc = find_task(&task, data, row, err);

    if (!task)
        return rc;
    task->samples++;
    return sl__plan_check(&data->variant->plan, &(struct sl__fields){task->row, row, "0"}, err);
}

struct sl__sample *sl__sample_make(struct sl__sample sample, struct sl__arena *arena)
{
    struct sl__sample *made = sl__arena_alloc(arena, 1, sizeof *made);

    if (made) {
        *made = sample;
        made->holders = 1;
        made->arena = sl__arena_take(arena);
    }
    return made;
}

static sl_status make_ready(struct sl__data *data, struct sl__task *task,
                            const struct sl__value *row, struct sl__arena *arena, sl_error *err)
{
    struct sl__sample *sample = sl__sample_make(
        (struct sl__sample){task->row, row, (size_t)(task - data->tasks), task->handed_out++},
        arena);

    if (!sample)
        return sl__no_memory(err);
    sl__list_append(&data->ready, &sample->link);
    return SL_OK;
}

static sl_status queue_sample(void *context, const struct sl__value *row, struct sl__arena *arena,
                              sl_error *err)
{
    struct sl__task *task;
    sl_status rc = find_task(&task, context, row, err);

    return task ? make_ready(context, task, row, arena, err) : rc;
}

static sl_status read_all(struct sl__sha256 *digest, struct sl__rows *rows, sl__row_fn on_row,
                          struct sl__data *data, sl_error *err)
{
    sl_status rc = sl__rows_start(rows, on_row, data, err);

    while (rc == SL_OK && !sl__rows_ended(rows))
        rc = sl__rows_next(rows, err);
    *digest = sl__rows_digest(rows);
    return rc;
}

static sl_status refuse_empty(const struct sl__data_source *source, sl_error *err)
{
    return sl__fail_at(err, SL_EDATA, source->value->place,
                       "A file needs a JSON object a line, and a folder needs a subfolder a task.",
                       "%s has no %s", source->path ? source->path : "the list",
                       source->value->key.data);
}

static sl_status load_tasks(struct sl__data *data, sl_error *err)
{
    struct sl__rows *rows;
    sl_status rc = sl__rows_open(&rows, &data->variant->tasks, true, err);

    if (rc != SL_OK)
        return rc;
    data->task_id_field = sl__rows_are_folders(rows) ? "id" : data->variant->id_field;
    rc = read_all(&data->tasks_digest, rows, add_task, data, err);
    sl__rows_close(rows);
    return rc == SL_OK && data->task_count == 0 ? refuse_empty(&data->variant->tasks, err) : rc;
}

sl_status sl__data_load(struct sl__data *data, const struct sl__variant *variant, sl_error *err)
{
    *data = (struct sl__data){variant};

    sl_status rc = variant->tasks.value ? load_tasks(data, err) : SL_OK;
    if (rc == SL_OK && variant->samples.value)
        rc = sl__rows_open(&data->samples, &variant->samples, false, err);
    return rc;
}

static sl_status check_samples(struct sl__data *data, sl_error *err)
{
    bool any = false;

    for (size_t i = 0; i < data->task_count; i++)
        data->tasks[i].samples = 0;

    sl_status rc = read_all(&data->samples_digest, data->samples, check_sample, data, err);
    for (size_t i = 0; i < data->task_count; i++)
        any |= data->tasks[i].samples > 0;
    return rc == SL_OK && !any ? refuse_empty(&data->variant->samples, err) : rc;
}

static sl_status check_tasks_alone(void *context, sl_error *err)
{
    struct sl__data *data = context;
    struct sl__fields fields = {
        .nonce = "0",
        .advice = "The job has no samples. If the field is a sample's, give --samples FILE.",
    };
    sl_status rc = SL_OK;

    for (size_t i = 0; rc == SL_OK && i < data->task_count; i++) {
        data->tasks[i].samples = 1;
        fields.task = data->tasks[i].row;
        rc = sl__plan_check(&data->variant->plan, &fields, err);
    }
    return rc;
}

sl_status sl__data_check(struct sl__data *data, const struct sl__variant *variant, sl_error *err)
{
    data->variant = variant;
    return data->samples ? check_samples(data, err)
                         : sl__offload_step(check_tasks_alone, data, err);
}

static void drop_ready(struct sl__data *data)
{
    SL_LIST_EACH (link, &data->ready)
        sl__sample_release(SL_CONTAINER(link, struct sl__sample, link));
    data->ready = (struct sl__list){0};
}

sl_status sl__data_rewind(struct sl__data *data, sl_error *err)
{
    drop_ready(data);
    data->next_task = 0;
    for (size_t i = 0; i < data->task_count; i++)
        data->tasks[i].handed_out = 0;
    return data->samples ? sl__rows_start(data->samples, queue_sample, data, err) : SL_OK;
}

sl_status sl__data_identify(const struct sl__value **id, const struct sl__task **task,
                            struct sl__data *data, const struct sl__value *row, sl_error *err)
{
    static const struct sl__value nameless = {SL_VALUE_STRING, .text = {"-", 1}};
    struct sl__task *found = NULL;
    sl_status rc = SL_OK;

    *id = &nameless;
    if (data->task_count > 0)
        rc = find_task(&found, data, row, err);
    else if (sl__value_get(row, data->variant->id_field))
        rc = read_id(id, row, data->variant->id_field, err);
    *task = found;
    *id = rc != SL_OK ? NULL : found ? found->id : *id;
    return rc;
}

sl_status sl__data_next(struct sl__sample **out, struct sl__data *data, sl_error *err)
{
    sl_status rc = SL_OK;

    *out = NULL;
    if (!data->samples && data->next_task < data->task_count)
        rc = make_ready(data, &data->tasks[data->next_task++], NULL, &(struct sl__arena){0}, err);
    while (rc == SL_OK && data->samples && !data->ready.first && !sl__rows_ended(data->samples))
        rc = sl__rows_next(data->samples, err);
    if (rc == SL_OK && data->ready.first) {
        *out = SL_CONTAINER(data->ready.first, struct sl__sample, link);
        sl__list_remove(&data->ready, &(*out)->link);
    }
    return rc;
}

void sl__sample_release(struct sl__sample *sample)
{
    if (!sample || --sample->holders > 0)
        return;

    struct sl__arena arena = sample->arena;
    sl__arena_free(&arena);
}

void sl__data_free(struct sl__data *data)
{
    drop_ready(data);
    sl__rows_close(data->samples);
    for (size_t i = 0; i < data->task_count; i++)
        sl__arena_free(&data->tasks[i].arena);
    sl__buffer_free(&data->task_memory);
    sl__map_free(&data->task_indexes);
}
