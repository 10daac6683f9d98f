#include "sweep/keys.h"

#include "formats/units.h"
#include "runtime/error.h"
#include "sweep/guess.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

enum {
    FILE_FORMAT = 1
};

static const char *label(const struct sl__value *value)
{
    return value->key.data ? value->key.data : "an item";
}

/* Take on an error that has been filled in. The job was sound without a task, so name the task. */
static void blame(struct sl__keys *keys, const struct sl__value *value)
{
    keys->status = sl__locate(keys->err, keys->task ? SL_EDATA : SL_EJOB, value->place);
    if (keys->task)
        sl__locate(keys->err, keys->status, keys->task->place);
    if (keys->err)
        keys->err->status = keys->status;
}

void sl__key_fail(struct sl__keys *keys, const struct sl__value *value, const char *advice,
                  const char *format, ...)
{
    char message[sizeof keys->err->message];
    va_list args;

    if (keys->status != SL_OK)
        return;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    sl_fail(keys->err, SL_EJOB, "%s", message);
    if (advice)
        sl__error_suggest(keys->err, "%s", advice);
    blame(keys, value);
}

void sl__key_warn(struct sl__keys *keys, const struct sl__value *value, const char *format, ...)
{
    sl_error warning;
    va_list args;

    if (keys->warning)
        return;
    va_start(args, format);
    vsnprintf(warning.message, sizeof warning.message, format, args);
    va_end(args);
    sl__locate(&warning, SL_EJOB, value->place);
    keys->warning = sl__arena_string(keys->arena, warning.message);
}

sl_status sl__keys_status(struct sl__keys *keys)
{
    if (keys->arena->failed)
        keys->status = sl__no_memory(keys->err);
    return keys->status;
}

static bool readable(struct sl__keys *keys, const struct sl__value *value)
{
    return sl__keys_status(keys) == SL_OK && value;
}

/* The index of `word` in `known`. If it is not there, that of the NULL, and the read has failed. */
static size_t find_word(struct sl__keys *keys, const struct sl__value *value, sl_bytes word,
                        const char *const *known, const char *kind)
{
    struct sl__guess guess = {.wrong = word};
    size_t at = 0;

    while (known[at] && !sl__bytes_equal(word, sl__text(known[at])))
        at++;
    if (known[at] || keys->status != SL_OK)
        return at;
    for (size_t i = 0; known[i]; i++)
        sl__guess_try(&guess, known[i]);
    sl__key_fail(keys, value, NULL, "unknown %s \"%.80s\"", kind, word.data);
    sl__guess_suggest(&guess, "choices", keys->err);
    return at;
}

const struct sl__value *sl__key_map(struct sl__keys *keys, const struct sl__value *value,
                                    const char *const *known)
{
    if (!readable(keys, value))
        return NULL;
    if (value->kind != SL_VALUE_MAP)
        sl__key_fail(keys, value, "Write it as {key: value}, or as indented \"key: value\" lines.",
                     "%s must be a map, and is %s", label(value), sl__value_kind_name(value));
    SL_VALUE_EACH (member, known && keys->status == SL_OK ? value : NULL)
        find_word(keys, member, member->key, known, "key");
    return keys->status == SL_OK ? value : NULL;
}

void sl__key_format(struct sl__keys *keys, const struct sl__value *file)
{
    const struct sl__value *format = sl__value_get(file, "format");

    if (sl__key_range(keys, format, 1, INT32_MAX) > FILE_FORMAT)
        sl__key_fail(keys, format, "Upgrade sandloop.",
                     "format %s is for a later version of sandloop", format->text.data);
}

const struct sl__value *sl__key_list(struct sl__keys *keys, const struct sl__value *value)
{
    if (!readable(keys, value))
        return NULL;
    if (value->kind == SL_VALUE_LIST)
        return value;

    struct sl__value *pair = sl__arena_alloc(keys->arena, 2, sizeof *pair);
    if (pair) {
        pair[0] = (struct sl__value){SL_VALUE_LIST, .place = value->place, .first = &pair[1]};
        pair[1] = *value;
        pair[1].next = NULL;
    }
    return pair;
}

const struct sl__value *sl__key_name(struct sl__keys *keys, const struct sl__value *member)
{
    struct sl__value *name = sl__arena_alloc(keys->arena, 1, sizeof *name);

    if (name)
        *name = (struct sl__value){SL_VALUE_STRING, .place = member->place,
                                   .key = sl__text("a key"), .text = member->key};
    return name;
}

static bool has_text(struct sl__keys *keys, const struct sl__value *value)
{
    if (readable(keys, value) && !sl__value_has_text(value))
        sl__key_fail(keys, value, "If it is meant as text, put quotes around it.",
                     "%s must be one value, and is %s", label(value), sl__value_kind_name(value));
    return readable(keys, value);
}

static struct sl__template *compile(struct sl__keys *keys, const struct sl__value *value)
{
    struct sl__template *template = NULL;

    if (has_text(keys, value))
        keys->status = sl__template_compile(&template, keys->arena, value, keys->err);
    if (template && template->near_miss.size > 0)
        sl__key_warn(keys, value,
                     "%.*s is not a field and stays as it is: a field is {{name}} or "
                     "{{name|filter}}, with no spaces, and {{{{ writes {{",
                     (int)SL_MIN(template->near_miss.size, (size_t)80), template->near_miss.data);
    if (template && template->has_case && keys->has_cases && !keys->takes_case)
        sl__key_fail(keys, value, "A case's fields can stand in run, stdin, env, timeout and pass.",
                     "%s does not apply to each case", label(value));
    return keys->status == SL_OK ? template : NULL;
}

const struct sl__template *sl__key_template(struct sl__keys *keys, const struct sl__value *value)
{
    struct sl__template *template = compile(keys, value);

    if (template) {
        template->next = keys->templates;
        keys->templates = template;
    }
    return template;
}

static const char *fill(struct sl__keys *keys, const struct sl__value *value,
                        const struct sl__template *template)
{
    struct sl__fields fields = {keys->task, .advice = "Only a task's fields can stand there.",
                                .test_case = keys->test_case};
    struct sl__buffer text = {0};
    const char *copy = NULL;

    keys->status = sl__template_fill(&text, template, &fields, keys->err);
    if (strlen(sl__buffer_bytes(&text).data) != text.size)
        sl__key_fail(keys, value, "Remove it.", "%s holds a NUL character", label(value));
    if (keys->status == SL_OK)
        copy = sl__arena_bytes(keys->arena, sl__buffer_bytes(&text));
    sl__buffer_free(&text);
    return copy;
}

static const char *not_empty(struct sl__keys *keys, const struct sl__value *value, const char *text)
{
    if (!text || *text)
        return text;
    sl__key_fail(keys, value, "Give it a value, or leave it out.", "%s is empty", label(value));
    return NULL;
}

const char *sl__key_fixed(struct sl__keys *keys, const struct sl__value *value, const char *advice)
{
    const struct sl__template *template = compile(keys, value);

    if (!template)
        return NULL;
    if (template->first_field.size == 0)
        return not_empty(keys, value, fill(keys, value, template));
    sl__key_fail(keys, value, advice ? advice : "Write the value itself.",
                 "the field %.*s cannot stand here",
                 (int)SL_MIN(template->first_field.size, (size_t)80), template->first_field.data);
    return NULL;
}

size_t sl__key_choice(struct sl__keys *keys, const struct sl__value *value,
                      const char *const *choices)
{
    const char *word = sl__key_fixed(keys, value, NULL);
    size_t at = word ? find_word(keys, value, sl__text(word), choices, label(value)) : 0;

    return choices[at] ? at : 0;
}

bool sl__key_switch(struct sl__keys *keys, const struct sl__value *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    const char *word = sl__key_fixed(keys, value, NULL);

    for (size_t i = 0; word && i < SL_COUNT(words); i++) {
        if (strcasecmp(word, words[i]) == 0)
            return i % 2 == 1;
    }
    if (word)
        sl__key_fail(keys, value, "Write true or false.", "%s is \"%.80s\"", label(value), word);
    return false;
}

uint64_t sl__key_range(struct sl__keys *keys, const struct sl__value *value, uint64_t least,
                       uint64_t most)
{
    const char *text = sl__key_fixed(keys, value, NULL);
    uint64_t number = 0;

    if (text && (sl__count_parse(&number, text, NULL) != SL_OK || number < least || number > most))
        sl__key_fail(keys, value, NULL, "%s must be a whole number from %" PRIu64 " to %" PRIu64,
                     label(value), least, most);
    return keys->status == SL_OK ? number : 0;
}

/* As sl__key_text(), but it may be empty. */
static const char *task_text(struct sl__keys *keys, const struct sl__value *value)
{
    const struct sl__template *template = compile(keys, value);

    if (!template)
        return NULL;
    if (template->has_nonce) {
        sl__key_fail(keys, value, "Only a task's fields can stand there.",
                     "{{attempt.nonce}} cannot stand in %s", label(value));
        return NULL;
    }
    keys->task_fields += template->first_field.size > 0;
    keys->case_fields += template->has_case && keys->has_cases;
    if (template->has_case && keys->has_cases && !keys->test_case)
        return NULL;
    return template->first_field.size == 0 || keys->task ? fill(keys, value, template) : NULL;
}

const char *sl__key_text(struct sl__keys *keys, const struct sl__value *value)
{
    return not_empty(keys, value, task_text(keys, value));
}

const char *const *sl__key_texts(struct sl__keys *keys, const struct sl__value *value)
{
    const struct sl__value *list = sl__key_list(keys, value);
    const char **texts =
        list ? sl__arena_alloc(keys->arena, sl__value_count(list) + 1, sizeof *texts) : NULL;
    size_t count = 0;

    SL_VALUE_EACH (item, texts ? list : NULL) {
        texts[count] = sl__key_text(keys, item);
        count += texts[count] != NULL;
    }
    return texts;
}

const char *sl__key_variable(struct sl__keys *keys, const struct sl__value *value)
{
    const char *name = sl__key_fixed(keys, value, NULL);

    /* What follows the sign may be a secret. */
    if (name && strchr(name, '='))
        sl__key_fail(keys, value, "Write the name alone.", "\"%.*s=\" is not a name",
                     (int)strcspn(name, "="), name);
    return keys->status == SL_OK ? name : NULL;
}

const char *const *sl__key_pairs(struct sl__keys *keys, const struct sl__value *value)
{
    const struct sl__value *map = sl__key_map(keys, value, NULL);
    const char **pairs =
        map ? sl__arena_alloc(keys->arena, sl__value_count(map) + 1, sizeof *pairs) : NULL;
    size_t count = 0;

    if (!pairs)
        return NULL;
    SL_VALUE_EACH (member, map) {
        const char *name = sl__key_variable(keys, sl__key_name(keys, member));
        const char *text = task_text(keys, member);

        if (name && text)
            pairs[count++] = sl__arena_printf(keys->arena, "%s=%s", name, text);
    }
    return pairs;
}

/* Take the outcome of parsing a number. To the library, zero would mean the default. */
static bool accept_number(struct sl__keys *keys, const struct sl__value *value, sl_status parsed,
                          bool zero)
{
    if (parsed != SL_OK) {
        sl__error_wrap(keys->err, "%s", label(value));
        blame(keys, value);
    } else if (zero) {
        sl__key_fail(keys, value, "Leave it out for the default.", "%s must be above zero",
                     label(value));
    }
    return keys->status == SL_OK;
}

static uint64_t read_amount(struct sl__keys *keys, const struct sl__value *value,
                            sl_status (*parse)(uint64_t *, const char *, sl_error *))
{
    const char *text = sl__key_text(keys, value);
    uint64_t amount = 0;

    if (!text)
        return 0;

    sl_status parsed = parse(&amount, text, keys->err);
    return accept_number(keys, value, parsed, amount == 0) ? amount : 0;
}

uint64_t sl__key_duration(struct sl__keys *keys, const struct sl__value *value)
{
    return read_amount(keys, value, sl__duration_parse);
}

uint64_t sl__key_size(struct sl__keys *keys, const struct sl__value *value)
{
    return read_amount(keys, value, sl__size_parse);
}

uint64_t sl__key_count(struct sl__keys *keys, const struct sl__value *value)
{
    return read_amount(keys, value, sl__count_parse);
}

double sl__key_number(struct sl__keys *keys, const struct sl__value *value)
{
    const char *text = sl__key_text(keys, value);
    double number = 0;

    if (!text)
        return 0;

    sl_status parsed = sl__number_parse(&number, text, keys->err);
    return accept_number(keys, value, parsed, number == 0) ? number : 0;
}

const char *sl__key_host_path(struct sl__keys *keys, const struct sl__value *value,
                              const char *path)
{
    if (!path || path[0] == '/' || value->place.line == 0)
        return path;
    return sl__arena_printf(keys->arena, "%s%s", keys->folder, path);
}
