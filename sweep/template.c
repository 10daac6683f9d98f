#include "sweep/template.h"

#include "runtime/error.h"
#include "sweep/fence.h"
#include "sweep/guess.h"

#include <inttypes.h>
#include <stdio.h>

#define NONCE "attempt.nonce"

enum part_kind {
    LITERAL,
    FIELD,
    TASK_FIELD,
    NONCE_FIELD,
};

enum filter {
    AS_WRITTEN,
    LINES,
    JSON,
    CODE,
};

static const char *const filter_names[] = {[LINES] = "lines", [JSON] = "json", [CODE] = "code"};

struct sl__template_part {
    enum part_kind kind;
    enum filter filter;
    sl_bytes written;
    sl_bytes path;
    struct sl__place place;
    struct sl__template_part *next;
};

/* For "%.*s". */
#define SHOWN(bytes) (int)SL_MIN((bytes).size, (size_t)120), (bytes).data

static bool starts_with(sl_bytes text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80);
}

/* No name starts with a digit, so that C's {{0}} is left alone. */
static size_t name_size(sl_bytes text)
{
    size_t size = 0;

    for (; size < text.size; size++) {
        char c = text.data[size];

        if (!starts_name(c) && !(size > 0 && ((c >= '0' && c <= '9') || c == '.' || c == '-')))
            break;
    }
    return size;
}

/* What stands between the braces at the start of `text`, if it is only names, bars and spaces. */
static sl_bytes between_braces(sl_bytes text)
{
    sl_bytes rest = sl__bytes_after(text, strlen("{{"));
    size_t size = 0;

    for (size_t step = 1; step > 0; size += step) {
        sl_bytes here = sl__bytes_after(rest, size);

        step = starts_with(here, " ") || starts_with(here, "|") ? 1 : name_size(here);
    }
    return (sl_bytes){rest.data, starts_with(sl__bytes_after(rest, size), "}}") ? size : 0};
}

static sl_status read_filter(struct sl__template_part *part, sl_bytes name, sl_error *err)
{
    struct sl__guess guess = {.wrong = name};

    for (enum filter filter = LINES; filter <= CODE; filter++) {
        if (sl__bytes_equal(name, sl__text(filter_names[filter]))) {
            part->filter = filter;
            return SL_OK;
        }
        sl__guess_try(&guess, filter_names[filter]);
    }
    sl__fail_at(err, SL_EJOB, part->place, NULL, "unknown filter \"%.*s\" in %.*s", SHOWN(name),
                SHOWN(part->written));
    sl__guess_suggest(&guess, "filters", err);
    return SL_EJOB;
}

static sl_status read_field(struct sl__template_part *part, sl_bytes name, sl_bytes filter,
                            sl_error *err)
{
    part->kind = FIELD;
    part->path = name;
    if (starts_with(name, "task.")) {
        part->kind = TASK_FIELD;
        part->path = sl__bytes_after(name, strlen("task."));
    } else if (sl__bytes_equal(name, sl__text(NONCE))) {
        part->kind = NONCE_FIELD;
    } else if (starts_with(name, "attempt.")) {
        return sl__fail_at(err, SL_EJOB, part->place, "Did you mean \"" NONCE "\"?",
                           "unknown field %.*s", SHOWN(part->written));
    }
    return filter.size > 0 ? read_filter(part, filter, err) : SL_OK;
}

static sl_bytes take_step(sl_bytes *path)
{
    const char *dot = memchr(path->data, '.', path->size);
    sl_bytes step = {path->data, dot ? (size_t)(dot - path->data) : path->size};

    *path = sl__bytes_after(*path, step.size + (dot != NULL));
    return step;
}

static bool names_case(const struct sl__template_part *part)
{
    sl_bytes path = part->path;

    return part->kind == FIELD && sl__bytes_equal(take_step(&path), sl__text("case"));
}

/* Read the part that `rest` starts with, and say in *used how much it took. */
static sl_status read_part(struct sl__template_part *part, size_t *used,
                           struct sl__template *template, sl_bytes rest, sl_error *err)
{
    if (starts_with(rest, "{{{{")) {
        part->written = sl__text("{{");
        *used = strlen("{{{{");
        return SL_OK;
    }

    sl_bytes inside = starts_with(rest, "{{") ? between_braces(rest) : sl__text("");
    sl_bytes whole = {rest.data, inside.size + strlen("{{}}")};
    sl_bytes name = {inside.data, name_size(inside)};
    sl_bytes after = sl__bytes_after(inside, name.size);
    sl_bytes filter = sl__bytes_after(after, starts_with(after, "|"));
    bool filtered = starts_with(after, "|") && filter.size > 0 && name_size(filter) == filter.size;

    if (name.size > 0 && (after.size == 0 || filtered)) {
        part->written = whole;
        *used = whole.size;
        return read_field(part, name, filter, err);
    }
    if (inside.size > 1 && template->near_miss.size == 0)
        template->near_miss = whole;

    const char *next = memmem(rest.data + 1, rest.size - 1, "{{", strlen("{{"));
    *used = next ? (size_t)(next - rest.data) : rest.size;
    part->written = (sl_bytes){rest.data, *used};
    return SL_OK;
}

sl_status sl__template_compile(struct sl__template **out, struct sl__arena *arena,
                               const struct sl__value *value, sl_error *err)
{
    struct sl__template *template = sl__arena_alloc(arena, 1, sizeof *template);
    bool counts_lines = value->block && value->place.line > 0;
    struct sl__place place = {value->place.source, value->place.line + counts_lines};

    *out = NULL;
    if (!template)
        return sl__no_memory(err);

    struct sl__template_part **tail = &template->parts;
    for (sl_bytes rest = value->text; rest.size > 0;) {
        struct sl__template_part *part = sl__arena_alloc(arena, 1, sizeof *part);
        size_t used = 0;

        if (!part)
            return sl__no_memory(err);
        part->place = place;

        sl_status rc = read_part(part, &used, template, rest, err);
        if (rc != SL_OK)
            return rc;
        if (part->kind != LITERAL && template->first_field.size == 0)
            template->first_field = part->written;
        template->has_nonce |= part->kind == NONCE_FIELD;
        template->has_case |= names_case(part);
        for (size_t i = 0; counts_lines && i < used; i++)
            place.line += rest.data[i] == '\n';
        rest = sl__bytes_after(rest, used);
        *tail = part;
        tail = &part->next;
    }
    *out = template;
    return SL_OK;
}

static const struct sl__value *step_into(const struct sl__value *parent, sl_bytes step)
{
    size_t index = 0;

    if (parent->kind != SL_VALUE_LIST)
        return sl__value_find(parent, step);
    if (step.size == 0 || step.size > strlen("999999999"))
        return NULL;
    for (size_t i = 0; i < step.size; i++) {
        if (step.data[i] < '0' || step.data[i] > '9')
            return NULL;
        index = 10 * index + (size_t)(step.data[i] - '0');
    }
    SL_VALUE_EACH (item, parent) {
        if (index-- == 0)
            return item;
    }
    return NULL;
}

const struct sl__value *sl__field_of(const struct sl__value *row, sl_bytes path)
{
    while (row && path.size > 0)
        row = step_into(row, take_step(&path));
    return row;
}

/* Say what is wrong with a field of `row`, and where the job asks for it. */
static sl_status refuse(const struct sl__template_part *part, const struct sl__value *row,
                        const char *problem, const char *advice, sl_error *err)
{
    char line[24] = "";

    if (part->place.line > 0)
        snprintf(line, sizeof line, ":%" PRIu64, part->place.line);
    sl__fail_at(err, SL_EDATA, row->place, advice, "the field \"%.*s\" %s, and %s%s has %.*s",
                SHOWN(part->path), problem, part->place.source, line, SHOWN(part->written));
    return SL_EDATA;
}

static sl_status refuse_kind(const struct sl__template_part *part, const struct sl__value *row,
                             const struct sl__value *value, sl_error *err)
{
    char problem[40];
    const char *advice = "The filters are lines for a list of strings, code for a string, and json "
                         "for anything.";

    if (value->kind == SL_VALUE_NULL)
        advice = "Give the field a value (\"\" will do), or remove the row.";
    else if (part->filter == AS_WRITTEN)
        advice = "Add a filter: {{name|lines}} for a list of strings, or {{name|json}}.";
    snprintf(problem, sizeof problem, "is %s", sl__value_kind_name(value));
    return refuse(part, row, problem, advice, err);
}

static sl_status check_kind(const struct sl__template_part *part, const struct sl__value *row,
                            const struct sl__value *value, sl_error *err)
{
    if (part->filter == JSON)
        return SL_OK;
    if (part->filter == LINES ? value->kind != SL_VALUE_LIST : !sl__value_has_text(value))
        return refuse_kind(part, row, value, err);
    SL_VALUE_EACH (item, value) {
        if (!sl__value_has_text(item))
            return refuse(part, row, "holds more than strings", "Use {{name|json}}.", err);
    }
    return SL_OK;
}

/* The row that has a field's first step supplies all of it. */
static bool is_samples(const struct sl__template_part *part, const struct sl__fields *fields)
{
    sl_bytes path = part->path;

    return part->kind == FIELD && sl__value_find(fields->sample, take_step(&path));
}

bool sl__template_uses_sample(const struct sl__template *template, const struct sl__fields *fields)
{
    const struct sl__template_part *part = template->parts;

    while (part && !is_samples(part, fields))
        part = part->next;
    return part != NULL;
}

static sl_status look_up(const struct sl__value **out, const struct sl__template_part *part,
                         const struct sl__fields *fields, sl_error *err)
{
    const struct sl__value *sample = part->kind == FIELD ? fields->sample : NULL;
    sl_bytes rest = part->path;
    sl_bytes step = take_step(&rest);
    const struct sl__value *row = sample && is_samples(part, fields) ? sample : fields->task;
    const struct sl__value *parent = row;

    *out = step_into(parent, step);
    if (fields->test_case && names_case(part)) {
        *out = row = fields->test_case;
        sample = NULL;
    }
    while (*out && rest.size > 0) {
        parent = *out;
        step = take_step(&rest);
        *out = step_into(parent, step);
    }
    if (*out)
        return check_kind(part, row, *out, err);

    struct sl__guess guess = {.wrong = step};
    if (parent == row && sample)
        sl__guess_try_keys(&guess, row = sample);
    sl__guess_try_keys(&guess, parent);
    refuse(part, row, "is missing", fields->advice, err);
    if (guess.best || !fields->advice)
        sl__guess_suggest(&guess, "fields there", err);
    return SL_EDATA;
}

sl_status sl__template_check(const struct sl__template *template, const struct sl__fields *fields,
                             sl_error *err)
{
    sl_status rc = SL_OK;

    for (const struct sl__template_part *part = template->parts; part && rc == SL_OK;
         part = part->next) {
        const struct sl__value *value;

        if (part->kind == FIELD || part->kind == TASK_FIELD)
            rc = look_up(&value, part, fields, err);
    }
    return rc;
}

static void paste(struct sl__buffer *out, const struct sl__value *value, enum filter filter)
{
    if (filter == JSON) {
        sl__json_value(&(struct sl__json_writer){.out = out}, NULL, value);
    } else if (filter == CODE) {
        sl__fenced_code(out, value->text);
    } else if (value->kind == SL_VALUE_LIST) {
        SL_VALUE_EACH (item, value) {
            sl__buffer_append(out, item->text.data, item->text.size);
            sl__buffer_puts(out, item->next ? "\n" : "");
        }
    } else {
        sl__buffer_append(out, value->text.data, value->text.size);
    }
}

sl_status sl__template_fill(struct sl__buffer *out, const struct sl__template *template,
                            const struct sl__fields *fields, sl_error *err)
{
    for (const struct sl__template_part *part = template->parts; part; part = part->next) {
        struct sl__value text = {.kind = SL_VALUE_STRING, .text = part->written};
        const struct sl__value *value = &text;

        if (part->kind == NONCE_FIELD)
            text.text = sl__text(fields->nonce);
        else if (part->kind != LITERAL && look_up(&value, part, fields, err) != SL_OK)
            return SL_EDATA;
        paste(out, value, part->filter);
    }
    return sl__explain(err, out->status);
}
