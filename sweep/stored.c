#include "sweep/stored.h"

#include "formats/input.h"
#include "formats/row_lines.h"
#include "formats/units.h"
#include "runtime/error.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

struct reading {
    const struct sl__stored *stored;
    struct sl__ledger *ledgers;
    sl__stored_line_fn on_line;
    void *context;
    uint64_t damaged_lines;
    uint64_t cut_size;
    bool lacks_newline;
};

static sl_status read_file(const struct sl__stored *stored, const char *name, sl__block_fn fn,
                           void *context, sl_error *err)
{
    char path[PATH_MAX];
    struct sl__input *input;

    snprintf(path, sizeof path, "%s/%s", stored->path, name);

    sl_status rc = sl__input_open(&input, path, SL_ERUN_FOLDER, err);
    if (rc == SL_ERUN_FOLDER)
        sl__error_suggest(err, "Name a folder that sandloop run has written.");
    if (rc == SL_OK)
        sl__input_skip_digest(input);
    while (rc == SL_OK && !sl__input_ended(input))
        rc = sl__input_next(input, fn, context, err);
    sl__input_close(input);
    return rc;
}

static sl_status refuse_damaged(const struct sl__stored *stored, const char *name, sl_error *err)
{
    sl_fail(err, SL_ERUN_FOLDER, "%s/%s is damaged, or is not sandloop's", stored->path, name);
    sl__error_suggest(err, "Restore the file, or name another folder.");
    return SL_ERUN_FOLDER;
}

static bool read_count(uint64_t *out, const struct sl__value *value)
{
    return value && value->kind == SL_VALUE_NUMBER &&
           sl__count_parse(out, value->text.data, NULL) == SL_OK;
}

/* What is absent counts as zero. */
static double number_of(const struct sl__value *value)
{
    double number = 0;

    if (value)
        sl__signed_number_parse(&number, value->text.data, NULL);
    return number;
}

static const char *text_of(const struct sl__value *value)
{
    return value && value->kind == SL_VALUE_STRING ? value->text.data : NULL;
}

static bool is_true(const struct sl__value *value)
{
    return value && sl__same(value->text.data, "true");
}

static bool read_lists(struct sl__stored *stored)
{
    const struct sl__value *ks = sl__value_get(stored->manifest, "k");
    const struct sl__value *variants = sl__value_get(stored->manifest, "variants");
    bool sound = true;

    if (sl__value_count(ks) > SL_MOST_KS || sl__value_count(variants) > SL_MOST_VARIANTS)
        return false;
    SL_VALUE_EACH (k, ks)
        sound &= read_count(&stored->ks.values[stored->ks.count++], k);
    SL_VALUE_EACH (variant, variants) {
        stored->variants[stored->variant_count] = text_of(sl__value_get(variant, "name"));
        sound &= stored->variants[stored->variant_count++] != NULL;
    }
    stored->variant_count = SL_MAX(stored->variant_count, 1);
    return sound;
}

static sl_status read_manifest(struct sl__stored *stored, sl_error *err)
{
    const struct sl__value *manifest = stored->manifest;
    const struct sl__value *shard = sl__value_get(manifest, "shard");
    uint64_t format = 0;

    if (read_count(&format, sl__value_get(manifest, "format")) && format > SL_RUN_FORMAT) {
        stored->is_later = true;
        sl_fail(err, SL_ERUN_FOLDER, "%s was written by a later version of sandloop", stored->path);
        sl__error_suggest(err, "Upgrade sandloop.");
        return SL_ERUN_FOLDER;
    }
    stored->name = text_of(sl__value_get(manifest, "name"));
    stored->streamed = is_true(sl__value_get(manifest, "streamed"));

    bool sound = format > 0 && stored->name && read_lists(stored) &&
                 read_count(&stored->repeat, sl__value_get(manifest, "repeat")) &&
                 stored->repeat > 0;
    if (shard)
        sound = sound && read_count(&stored->shard.index, sl__value_get(shard, "index")) &&
                read_count(&stored->shard.count, sl__value_get(shard, "count")) &&
                stored->shard.index < stored->shard.count;
    return sound ? SL_OK : refuse_damaged(stored, SL_MANIFEST_FILE, err);
}

static sl_status gather(void *context, sl_bytes block, sl_error *err)
{
    return sl__explain(err, sl__buffer_append(context, block.data, block.size));
}

sl_status sl__stored_open(struct sl__stored *out, const char *path, sl_error *err)
{
    struct sl__buffer text = {.limit = SL_LARGEST_ROW};

    *out = (struct sl__stored){path};

    sl_status rc = read_file(out, SL_MANIFEST_FILE, gather, &text, err);
    if (rc == SL_OK && sl__json_row_parse(&out->manifest, &out->arena, sl__buffer_bytes(&text),
                                          (struct sl__place){path, 1}, err) == SL_ENOMEM)
        rc = SL_ENOMEM;
    sl__buffer_free(&text);
    return rc == SL_OK ? read_manifest(out, err) : rc;
}

void sl__stored_close(struct sl__stored *stored)
{
    sl__arena_free(&stored->arena);
}

static const char *digests_differ(const struct sl__value *a, const struct sl__value *b)
{
    static const char *const inputs[][2] = {{"job", "the job"},
                                            {"tasks", "the tasks"},
                                            {"samples", "the samples"},
                                            {"copy", "the files that it copies in"}};

    for (size_t i = 0; i < SL_COUNT(inputs); i++) {
        const char *one = text_of(sl__value_get(sl__value_get(a, "sha256"), inputs[i][0]));
        const char *other = text_of(sl__value_get(sl__value_get(b, "sha256"), inputs[i][0]));

        if (one != other && !sl__same(one, other))
            return inputs[i][1];
    }
    return NULL;
}

const char *sl__manifests_differ(const struct sl__value *a, const struct sl__value *b)
{
    const struct sl__value *one = sl__value_first(sl__value_get(a, "variants"));
    const struct sl__value *other = sl__value_first(sl__value_get(b, "variants"));
    const char *difference = digests_differ(a, b);

    for (; !difference && one && other; one = one->next, other = other->next)
        difference = digests_differ(one, other);
    return difference || one == other ? difference : "the job";
}

static bool read_variant(size_t *out, const struct sl__stored *stored, const struct sl__value *row)
{
    const char *name = text_of(sl__value_get(row, "variant"));

    for (*out = 0; *out < stored->variant_count; ++*out) {
        if (name == stored->variants[*out] || sl__same(name, stored->variants[*out]))
            return true;
    }
    return false;
}

static sl_status feed_lines(void *context, sl_bytes block, sl_error *err)
{
    return sl__row_lines_feed(context, block, err);
}

static sl_status plan_task(void *context, struct sl__row_line *line, sl_error *err)
{
    struct reading *reading = context;
    const struct sl__value *id = sl__value_get(line->row, "task");
    uint64_t samples = 0;
    size_t variant = 0;

    if (!id || !sl__value_has_text(id) || !read_variant(&variant, reading->stored, line->row) ||
        !read_count(&samples, sl__value_get(line->row, "samples")))
        return refuse_damaged(reading->stored, SL_PLAN_FILE, err);
    return sl__ledger_plan(&(size_t){0}, &reading->ledgers[variant], id, samples, err);
}

sl_status sl__stored_plan(const struct sl__stored *stored, struct sl__ledger *ledgers,
                          sl_error *err)
{
    struct sl__row_lines lines = {SL_PLAN_FILE, plan_task, &(struct reading){stored, ledgers}};
    sl_status rc = read_file(stored, SL_PLAN_FILE, feed_lines, &lines, err);

    sl__row_lines_free(&lines);
    return rc;
}

static struct sl__mark read_mark(const struct sl__value *row)
{
    const char *name = text_of(sl__value_get(row, "verdict"));
    struct sl__mark mark = {number_of(sl__value_get(row, "reward"))};

    for (sl_verdict verdict = SL_VERDICT_PASSED; verdict <= SL_VERDICT_ERROR; verdict++) {
        if (sl__same(name, sl_verdict_name(verdict)))
            mark.verdict = verdict;
    }
    mark.starved = is_true(sl__value_get(row, "starved"));
    return mark;
}

static bool read_line(struct sl__stored_line *line, const struct sl__stored *stored)
{
    const struct sl__value *id = sl__value_get(line->row, "task");
    const struct sl__value *ms = sl__value_get(line->row, "ms");

    line->mark = read_mark(line->row);
    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++) {
        double us = 1000 * number_of(sl__value_get(ms, sl__phase_name(phase)));

        line->phase_us[phase] = (uint64_t)llround(fmin(fmax(us, 0), 1e15));
    }
    return line->mark.verdict && (id ? sl__value_has_text(id) : stored->streamed) &&
           read_variant(&line->variant, stored, line->row) &&
           read_count(&line->key.sample, sl__value_get(line->row, "sample")) &&
           read_count(&line->key.repeat, sl__value_get(line->row, "repeat")) &&
           line->key.repeat < stored->repeat;
}

static sl_status enter_line(struct reading *reading, struct sl__stored_line *line, sl_error *err)
{
    struct sl__ledger *ledger = &reading->ledgers[line->variant];
    const struct sl__value *id = sl__value_get(line->row, "task");
    struct sl__attempt_key *key = &line->key;
    sl_status rc = SL_OK;

    key->task = id ? sl__ledger_find(ledger, id) : SL_NO_TASK;
    if (id && reading->stored->streamed)
        rc = sl__ledger_plan(&key->task, ledger, id, key->sample + 1, err);
    else if (id && (key->task == SL_NO_TASK || key->sample >= ledger->tasks[key->task].samples))
        return SL_OK;
    if (rc == SL_OK)
        rc = sl__ledger_enter(ledger, *key, line->mark, err);
    return rc == SL_OK && reading->on_line ? reading->on_line(reading->context, line, err) : rc;
}

static sl_status replay_line(void *context, struct sl__row_line *text, sl_error *err)
{
    struct reading *reading = context;
    struct sl__stored_line line = {text->row, .offset = text->offset, .size = text->size};

    if (text->row && read_line(&line, reading->stored)) {
        reading->lacks_newline = !text->ended;
        return enter_line(reading, &line, err);
    }
    if (text->ended)
        reading->damaged_lines++;
    else
        reading->cut_size = text->size;
    return SL_OK;
}

sl_status sl__stored_replay(struct sl__stored *stored, struct sl__ledger *ledgers,
                            sl__stored_line_fn on_line, void *context, sl_error *err)
{
    struct reading reading = {stored, ledgers, on_line, context};
    struct sl__row_lines lines = {SL_JOURNAL_FILE, replay_line, &reading};
    sl_status rc = read_file(stored, SL_JOURNAL_FILE, feed_lines, &lines, err);

    stored->damaged_lines = reading.damaged_lines;
    stored->whole_size = lines.offset - reading.cut_size;
    stored->lacks_newline = reading.lacks_newline;
    sl__row_lines_free(&lines);
    return rc;
}
