/* Reading the registry's entries. None of this needs a provider, or holds an entry. */
#include "sandbox/keep/kept.h"

#include "formats/input.h"
#include "runtime/error.h"

#include <stdlib.h>

struct scan {
    const sl_registry *registry;
    const char *prefix;
    struct sl__buffer ids;
};

/* One of the two functions is set. */
struct visit {
    sl_kept_command_fn command;
    sl_kept_change_fn change;
    void *context;
    sl_status answer; /* the visitor's last */
    sl_error failure;
};

static sl_status copy_block(void *buffer, sl_bytes block, sl_error *err)
{
    sl__buffer_truncate(buffer, 0);
    return sl__explain(err, sl__buffer_append(buffer, block.data, block.size));
}

/* The rows are parsed on this task, so that `on_row` may wait. */
static sl_status read_rows(const sl_kept *kept, const char *name, sl__row_fn on_row, void *context,
                           sl_error *err)
{
    struct sl__kept_path path = sl__kept_path(kept->registry, kept->id.text, name);
    struct sl__json_reader *reader = NULL;
    struct sl__buffer block = {0};
    struct sl__input *input;
    sl_status rc = sl__input_open(&input, path.text, SL_EKEPT, err);

    if (rc == SL_OK)
        rc = sl__json_reader_open(&reader, name, on_row, context, err);
    for (bool more = true; rc == SL_OK && more; more = block.size > 0) {
        rc = sl__input_next(input, copy_block, &block, err);
        if (rc == SL_OK)
            rc = sl__json_reader_feed(reader, sl__buffer_bytes(&block), err);
    }
    sl__json_reader_close(reader);
    sl__input_close(input);
    sl__buffer_free(&block);
    if (rc != SL_EDATA)
        return rc;
    sl__error_recode(err, SL_EKEPT);
    return SL_EKEPT;
}

/* ---- Opening ---- */

static sl_status take_entry(void *context, const struct sl__value *row, struct sl__arena *arena,
                            sl_error *err)
{
    sl_kept *kept = context;

    sl__arena_free(&kept->arena);
    kept->arena = *arena;
    *arena = (struct sl__arena){0};
    return sl__entry_read(&kept->entry, row, &kept->arena, err);
}

static sl_status probe(void *context, sl_error *err)
{
    sl_kept *kept = context;

    kept->entry.info.held = sl__registry_is_held(kept->registry, kept->id.text);
    if (sl__registry_lacks(kept->registry, kept->id.text))
        return sl_fail(err, SL_EKEPT_NOT_FOUND, "kept sandbox %s has just been stopped",
                       kept->id.text);
    return SL_OK;
}

/* An entry that cannot be read still opens, so that it can be listed and forgotten. */
static sl_status load(sl_kept *kept, sl_error *err)
{
    sl_error failure;
    sl_status rc = read_rows(kept, SL__KEPT_ENTRY, take_entry, kept, &failure);

    if (rc == SL_OK && !kept->entry.token)
        rc = sl_fail(&failure, SL_EKEPT, SL__KEPT_ENTRY " is empty");
    if (rc == SL_ECANCELED || rc == SL_ENOMEM)
        return sl__error_copy(err, &failure);
    if (rc != SL_OK)
        kept->entry = (struct sl__kept_entry){.info.problem =
                                                  sl__arena_string(&kept->arena, failure.message)};
    kept->entry.info.id = kept->id.text;
    return kept->arena.failed ? sl__no_memory(err) : sl__offload_status(probe, kept, err);
}

static sl_status open_by_id(sl_kept **out, sl_registry *registry, sl_kept_id id, sl_error *err)
{
    sl_kept *kept = malloc(sizeof *kept);

    *out = NULL;
    if (!kept)
        return sl__no_memory(err);
    *kept = (sl_kept){registry, id, .lock = -1};

    sl_status rc = load(kept, err);
    if (rc == SL_OK)
        *out = kept;
    else
        sl_kept_close(kept);
    return rc;
}

static sl_status scan_ids(void *context, sl_error *err)
{
    struct scan *scan = context;

    return sl__registry_scan(&scan->ids, scan->registry, scan->prefix, err);
}

static sl_status find_ids(size_t *count, struct scan *scan, sl_error *err)
{
    sl_status rc = scan->registry ? sl__require_task(err) : sl__missing(err, "registry");

    if (rc == SL_OK)
        rc = sl__offload_status(scan_ids, scan, err);
    *count = scan->ids.size / sizeof(sl_kept_id);
    return rc;
}

sl_status sl_kept_open(sl_kept **out, sl_registry *registry, const char *prefix, sl_error *err)
{
    struct scan scan = {registry, prefix};
    size_t count;

    if (!out)
        return sl__missing(err, "out");
    *out = NULL;
    if (!prefix)
        return sl__missing(err, "prefix");
    if (!*prefix)
        return sl_fail(err, SL_EKEPT_NOT_FOUND, "no kept sandbox is named");

    sl_status rc = find_ids(&count, &scan, err);
    const sl_kept_id *ids = (const sl_kept_id *)scan.ids.data;
    if (rc == SL_OK && count == 1) {
        rc = open_by_id(out, registry, ids[0], err);
    } else if (rc == SL_OK && count == 0) {
        rc = sl_fail(err, SL_EKEPT_NOT_FOUND, "no kept sandbox has an id that starts \"%s\"",
                     prefix);
        sl__error_suggest(err, "`sandloop kept list` shows the ids.");
    } else if (rc == SL_OK) {
        rc = sl_fail(err, SL_EKEPT_NOT_FOUND, "%zu ids start \"%s\", such as %s and %s", count,
                     prefix, ids[0].text, ids[1].text);
        sl__error_suggest(err, "Give more of the id.");
    }
    sl__buffer_free(&scan.ids);
    return rc;
}

void sl_kept_close(sl_kept *kept)
{
    if (!kept)
        return;
    sl_kept_leave(kept, NULL);
    if (kept->box) /* it was refused */
        return;
    sl__arena_free(&kept->arena);
    free(kept);
}

const sl_kept_info *sl_kept_describe(const sl_kept *kept)
{
    return kept ? &kept->entry.info : NULL;
}

sl_status sl__kept_require_readable(const sl_kept *kept, sl_error *err)
{
    if (!kept)
        return sl__missing(err, "kept");

    sl_status rc = sl__require_task(err);
    if (rc != SL_OK || !kept->entry.info.problem)
        return rc;
    sl_fail(err, SL_EKEPT, "the entry of kept sandbox %s cannot be read: %s", kept->id.text,
            kept->entry.info.problem);
    sl__error_suggest(err, "`sandloop kept stop --forget %s` drops it.", kept->id.text);
    return SL_EKEPT;
}

/* ---- Visiting ---- */

static int oldest_first(const void *a, const void *b)
{
    const sl_kept_info *first = sl_kept_describe(*(sl_kept *const *)a);
    const sl_kept_info *second = sl_kept_describe(*(sl_kept *const *)b);

    if (first->kept_at != second->kept_at)
        return first->kept_at < second->kept_at ? -1 : 1;
    return strcmp(first->id, second->id);
}

/* *count becomes how many were opened: some may have been stopped since the scan. */
static sl_status open_each(sl_kept **out, size_t *count, sl_registry *registry,
                           const sl_kept_id *ids, sl_error *err)
{
    size_t wanted = *count;
    sl_error failure;

    *count = 0;
    for (size_t i = 0; i < wanted; i++) {
        sl_status rc = open_by_id(&out[*count], registry, ids[i], &failure);

        if (rc != SL_OK && rc != SL_EKEPT_NOT_FOUND)
            return sl__error_copy(err, &failure);
        *count += rc == SL_OK;
    }
    return SL_OK;
}

sl_status sl_kept_list(sl_registry *registry, sl_kept_fn visit, void *context, sl_error *err)
{
    struct scan scan = {registry, ""};
    size_t count;

    if (!visit)
        return sl__missing(err, "visit");

    sl_status rc = find_ids(&count, &scan, err);
    sl_kept **entries = calloc(count + 1, sizeof(sl_kept *));

    if (!entries) {
        sl__buffer_free(&scan.ids);
        return sl__no_memory(err);
    }
    if (rc == SL_OK)
        rc = open_each(entries, &count, registry, (const sl_kept_id *)scan.ids.data, err);
    if (rc == SL_OK)
        qsort(entries, count, sizeof(sl_kept *), oldest_first);
    for (size_t i = 0; i < count; i++) {
        sl_error failure = {0};

        if (rc == SL_OK)
            rc = sl__error_adopt(err, visit(context, sl_kept_describe(entries[i]), &failure),
                                 &failure);
        sl_kept_close(entries[i]);
    }
    free(entries);
    sl__buffer_free(&scan.ids);
    return rc;
}

static sl_status visit_command(void *context, const struct sl__value *row, struct sl__arena *arena,
                               sl_error *err)
{
    struct visit *visit = context;
    sl_kept_command command;
    sl_status rc = sl__locate(err, sl__command_read(&command, row, arena, err), row->place);

    if (rc != SL_OK)
        return rc;
    visit->answer = visit->command(visit->context, &command, &visit->failure);
    return sl__explain(err, visit->answer);
}

static sl_status visit_change(void *context, const struct sl__value *row, struct sl__arena *arena,
                              sl_error *err)
{
    struct visit *visit = context;
    sl_kept_change change;
    sl_status rc = sl__locate(err, sl__change_read(&change, row, arena, err), row->place);

    if (rc != SL_OK)
        return rc;
    visit->answer = visit->change(visit->context, &change, &visit->failure);
    return sl__explain(err, visit->answer);
}

/* The visitor's failure comes back as it was, and not as a fault of the file. */
static sl_status visit_rows(const sl_kept *kept, const char *name, struct visit *visit,
                            sl_error *err)
{
    sl_status rc = read_rows(kept, name, visit->command ? visit_command : visit_change, visit, err);

    return visit->answer == SL_OK ? rc : sl__error_adopt(err, visit->answer, &visit->failure);
}

sl_status sl_kept_history(sl_kept *kept, sl_kept_command_fn visit, void *context, sl_error *err)
{
    struct visit each = {.command = visit, .context = context};
    sl_status rc = visit ? sl__kept_require_readable(kept, err) : sl__missing(err, "visit");

    return rc == SL_OK ? visit_rows(kept, SL__KEPT_HISTORY, &each, err) : rc;
}

sl_status sl_kept_diff(sl_kept *kept, sl_kept_change_fn visit, void *context, sl_error *err)
{
    struct visit each = {.change = visit, .context = context};
    sl_status rc = visit ? sl__kept_require_readable(kept, err) : sl__missing(err, "visit");

    if (rc == SL_OK && kept->entry.diff_error)
        rc = sl_fail(err, SL_EKEPT, "kept sandbox %s has no diff: %s", kept->id.text,
                     kept->entry.diff_error);
    return rc == SL_OK ? visit_rows(kept, SL__KEPT_CHANGES, &each, err) : rc;
}
