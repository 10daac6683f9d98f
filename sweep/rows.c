#include "sweep/rows.h"

#include "formats/host_file.h"
#include "formats/input.h"
#include "formats/yaml_reader.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sweep/overrides.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

struct sl__rows {
    const struct sl__data_source *source;
    sl__row_fn on_row;
    void *context;
    bool ended;
    struct sl__digest digest; /* of rows that come from no one file */

    struct sl__input *file;
    struct sl__json_reader *json;

    const struct sl__value *next_inline;

    char *folder; /* absolute */
    struct dirent **entries;
    int entry_count;
    int next_entry;
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static sl_status list_if_folder(void *context, sl_error *err)
{
    struct sl__rows *rows = context;
    struct stat info;

    if (stat(rows->source->path, &info) < 0 || !S_ISDIR(info.st_mode))
        return SL_OK;
    rows->folder = realpath(rows->source->path, NULL);
    if (rows->folder)
        rows->entry_count = scandir(rows->folder, &rows->entries, is_visible, versionsort);
    if (!rows->folder || rows->entry_count < 0)
        return sl__fail_errno(err, SL_EDATA, errno, "cannot list %s", rows->source->path);
    return SL_OK;
}

sl_status sl__rows_open(struct sl__rows **out, const struct sl__data_source *source,
                        bool may_be_folder, sl_error *err)
{
    struct sl__rows *rows = calloc(1, sizeof *rows);

    *out = NULL;
    if (!rows)
        return sl__no_memory(err);
    rows->source = source;

    sl_status rc = sl__digest_init(&rows->digest, err);
    if (rc == SL_OK && source->path && may_be_folder)
        rc = sl__offload_step(list_if_folder, rows, err);
    if (rc == SL_OK && source->path && !rows->folder)
        rc = sl__input_open(&rows->file, source->path, SL_EDATA, err);
    if (rc == SL_OK)
        *out = rows;
    else
        sl__rows_close(rows);
    return sl__locate(err, rc, source->value->place);
}

sl_status sl__rows_start(struct sl__rows *rows, sl__row_fn on_row, void *context, sl_error *err)
{
    rows->on_row = on_row;
    rows->context = context;
    rows->next_inline = rows->source->value->first;
    rows->next_entry = 0;
    rows->ended = false;
    sl__digest_restart(&rows->digest);
    if (!rows->file)
        return SL_OK;
    sl__input_rewind(rows->file);
    sl__json_reader_close(rows->json);
    return sl__json_reader_open(&rows->json, rows->source->path, on_row, context, err);
}

static sl_status digest_row(struct sl__rows *rows, const struct sl__value *row, sl_error *err)
{
    struct sl__buffer line = {0};

    sl__json_value(&(struct sl__json_writer){.out = &line}, NULL, row);

    sl_status rc = sl__buffer_puts(&line, "\n");
    sl__digest_add(&rows->digest, sl__buffer_bytes(&line));
    sl__buffer_free(&line);
    return sl__explain(err, rc);
}

static sl_status next_inline(struct sl__rows *rows, struct sl__arena *arena, sl_error *err)
{
    const struct sl__value *row = rows->next_inline;

    rows->ended = !row;
    if (!row)
        return SL_OK;
    rows->next_inline = row->next;

    sl_status rc = digest_row(rows, row, err);
    return rc == SL_OK ? rows->on_row(rows->context, row, arena, err) : rc;
}

struct task_folder {
    const char *path;
    const char *file; /* its task.yaml */
    bool is_folder;
    bool has_file;
};

static sl_status look_at(void *context, sl_error *err)
{
    struct task_folder *task = context;
    struct stat info;

    if (stat(task->path, &info) < 0)
        return sl__fail_errno(err, SL_EDATA, errno, "cannot read %s", task->path);
    task->is_folder = S_ISDIR(info.st_mode);
    task->has_file = task->is_folder && (lstat(task->file, &info) == 0 || errno != ENOENT);
    return SL_OK;
}

static sl_status read_task_file(struct sl__value **out, struct sl__arena *arena,
                                const struct task_folder *task, sl_error *err)
{
    struct sl__yaml_source none = {{task->path, 0}, SL_EDATA};
    sl_status rc = task->has_file ? sl__yaml_load(out, arena, task->file, SL_EDATA, err)
                                  : sl__yaml_parse(out, arena, sl__text(""), none, err);

    if (rc != SL_OK)
        return rc;
    if ((*out)->kind == SL_VALUE_NULL)
        (*out)->kind = SL_VALUE_MAP;
    if ((*out)->kind != SL_VALUE_MAP)
        return sl__fail_at(err, SL_EDATA, (*out)->place, "Write a \"field: value\" a line.",
                           "a task must be a map, and this is %s", sl__value_kind_name(*out));
    return SL_OK;
}

static sl_status add_field(struct sl__value *row, struct sl__arena *arena, const char *key,
                           const char *text, sl_error *err)
{
    const struct sl__value *given = sl__value_get(row, key);

    if (given && !sl__same(given->text.data, text))
        return sl__fail_at(err, SL_EDATA, given->place, "Remove the field, or rename it.",
                           "the %s of this task is \"%s\", which comes from its folder", key, text);
    return sl__override_text(row, arena, key, text, row->place.source, err);
}

static sl_status next_folder(struct sl__rows *rows, struct sl__arena *arena, sl_error *err)
{
    rows->ended = rows->next_entry == rows->entry_count;
    if (rows->ended)
        return SL_OK;

    const char *name = rows->entries[rows->next_entry++]->d_name;
    struct task_folder task = {sl__arena_printf(arena, "%s/%s", rows->folder, name),
                               sl__arena_printf(arena, "%s/%s/task.yaml", rows->folder, name)};
    struct sl__value *row = NULL;
    sl_status rc = arena->failed ? sl__no_memory(err) : sl__offload_step(look_at, &task, err);

    if (rc != SL_OK || !task.is_folder)
        return rc;
    rc = read_task_file(&row, arena, &task, err);
    if (rc == SL_OK)
        rc = add_field(row, arena, "id", name, err);
    if (rc == SL_OK) /* before `dir`, so that the folder may move */
        rc = digest_row(rows, row, err);
    if (rc == SL_OK)
        rc = add_field(row, arena, "dir", task.path, err);
    return rc == SL_OK ? rows->on_row(rows->context, row, arena, err) : rc;
}

static sl_status feed_json(void *context, sl_bytes block, sl_error *err)
{
    return sl__json_reader_feed(context, block, err);
}

sl_status sl__rows_next(struct sl__rows *rows, sl_error *err)
{
    struct sl__arena arena = {0};

    if (rows->file)
        return sl__input_next(rows->file, feed_json, rows->json, err);

    sl_status rc = sl__explain(err, sl__checkpoint(SL_FOREVER));
    if (rc == SL_OK)
        rc = rows->folder ? next_folder(rows, &arena, err) : next_inline(rows, &arena, err);
    sl__arena_free(&arena);
    return rc;
}

bool sl__rows_ended(const struct sl__rows *rows)
{
    return rows->file ? sl__input_ended(rows->file) : rows->ended;
}

bool sl__rows_are_folders(const struct sl__rows *rows)
{
    return rows->folder != NULL;
}

struct sl__sha256 sl__rows_digest(struct sl__rows *rows)
{
    return rows->file ? sl__input_digest(rows->file) : sl__digest_value(&rows->digest);
}

void sl__rows_close(struct sl__rows *rows)
{
    if (!rows)
        return;
    sl__json_reader_close(rows->json);
    sl__input_close(rows->file);
    for (int i = 0; i < rows->entry_count; i++)
        free(rows->entries[i]);
    free(rows->entries);
    free(rows->folder);
    sl__digest_free(&rows->digest);
    free(rows);
}
