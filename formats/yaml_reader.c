#include "formats/yaml_reader.h"

#include "formats/input.h"
#include "formats/utf8.h"
#include "formats/value_builder.h"
#include "runtime/error.h"
#include "runtime/map.h"

#include <yaml.h>

#define NO_BREAK_SPACE "\xC2\xA0"

enum {
    LONGEST_QUOTE = 40
};

struct document {
    struct sl__value_builder builder;
    struct sl__place start;
    struct sl__map anchors; /* to the address of a value */
    size_t aliased_values;
    size_t aliased_bytes;
};

static bool skip_digits(const char **at)
{
    size_t count = strspn(*at, "0123456789");

    *at += count;
    return count > 0;
}

static bool is_json_number(const char *at)
{
    at += *at == '-';
    if (*at == '0')
        at++;
    else if (!skip_digits(&at))
        return false;
    if (*at == '.') {
        at++;
        if (!skip_digits(&at))
            return false;
    }
    if (*at == 'e' || *at == 'E') {
        at += at[1] == '+' || at[1] == '-' ? 2 : 1;
        if (!skip_digits(&at))
            return false;
    }
    return *at == '\0';
}

enum sl__value_kind sl__yaml_bare_kind(const char *text)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    static const char *const truths[] = {"true", "True", "TRUE", "false", "False", "FALSE"};

    for (size_t i = 0; i < SL_COUNT(nulls); i++) {
        if (sl__same(text, nulls[i]))
            return SL_VALUE_NULL;
    }
    for (size_t i = 0; i < SL_COUNT(truths); i++) {
        if (sl__same(text, truths[i]))
            return SL_VALUE_BOOL;
    }
    return is_json_number(text) ? SL_VALUE_NUMBER : SL_VALUE_STRING;
}

static void move_to(struct document *document, size_t lines_down)
{
    if (document->start.line > 0)
        document->builder.place.line = document->start.line + lines_down;
}

static sl_status refuse(struct document *document, const char *problem, const char *advice)
{
    const struct sl__value_builder *builder = &document->builder;

    return sl__fail_at(builder->err, builder->bad_input, builder->place, advice, "%s", problem);
}

static sl_status refuse_key(struct document *document)
{
    return refuse(document, "a key must be text",
                  "Put quotes around a value that starts with {{, as in \"{{field}}\".");
}

static sl_status add(struct document *document, enum sl__value_kind kind, sl_bytes text,
                     const yaml_char_t *anchor)
{
    if (sl__builder_wants_key(&document->builder))
        return refuse_key(document);

    sl_status rc = sl__builder_add(&document->builder, kind, text);
    if (rc != SL_OK || !anchor)
        return rc;

    uint64_t *slot = sl__map_put(&document->anchors, sl__text((const char *)anchor));
    if (!slot)
        return sl__no_memory(document->builder.err);
    *slot = (uintptr_t)document->builder.newest;
    return SL_OK;
}

static sl_status refuse_tag(struct document *document)
{
    return refuse(document, "YAML tags are not supported",
                  "Put quotes around a value that starts with an exclamation mark.");
}

static sl_status add_scalar(struct document *document, const yaml_event_t *event)
{
    sl_bytes text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    const char *tag = (const char *)event->data.scalar.tag;
    bool bare = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !tag;

    if (tag && !sl__same(tag, YAML_STR_TAG))
        return refuse_tag(document);
    if (sl__builder_wants_key(&document->builder)) {
        if (bare && sl__same(text.data, "<<"))
            return refuse(document, "merge keys (<<) are not supported", "Write the keys out.");
        return sl__builder_key(&document->builder, text);
    }

    sl_status rc = add(document, bare ? sl__yaml_bare_kind(text.data) : SL_VALUE_STRING, text,
                       event->data.scalar.anchor);
    if (rc == SL_OK && document->builder.newest)
        document->builder.newest->block = event->data.scalar.style == YAML_LITERAL_SCALAR_STYLE;
    return rc;
}

static sl_status add_copy(struct document *document, const struct sl__value *value)
{
    struct sl__value_builder *builder = &document->builder;

    document->aliased_bytes += value->key.size + value->text.size;
    if (++document->aliased_values > SL_MOST_ALIASED_VALUES ||
        document->aliased_bytes > SL_MOST_ALIASED_BYTES)
        return sl__fail_at(builder->err, SL_ELIMIT, builder->place, "Use fewer aliases.",
                           "aliases stand for more than %d values or %zu MiB",
                           SL_MOST_ALIASED_VALUES, SL_MOST_ALIASED_BYTES / SL_MIB);

    sl_status rc = add(document, value->kind, value->text, NULL);
    if (value->kind != SL_VALUE_LIST && value->kind != SL_VALUE_MAP)
        return rc;
    SL_VALUE_EACH (item, value) {
        if (rc == SL_OK && value->kind == SL_VALUE_MAP)
            rc = sl__builder_key(builder, item->key);
        if (rc == SL_OK)
            rc = add_copy(document, item);
    }
    return rc == SL_OK ? sl__builder_close(builder) : rc;
}

static sl_status add_alias(struct document *document, const char *name)
{
    const uint64_t *slot = sl__map_get(&document->anchors, sl__text(name));

    if (!slot)
        return refuse(document, "this alias has no anchor before it",
                      "Put quotes around a value that starts with an asterisk.");

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds only numbers */
    const struct sl__value *value = (const struct sl__value *)(uintptr_t)*slot;
    for (size_t i = 0; i < document->builder.depth; i++) {
        if (document->builder.open[i].container == value)
            return refuse(document, "this alias stands inside its own anchor", "Remove it.");
    }
    return add_copy(document, value);
}

static sl_status take_event(struct document *document, const yaml_event_t *event)
{
    move_to(document, event->start_mark.line);
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        if (document->builder.root)
            return refuse(document, "a second YAML document starts here", "Remove the --- line.");
        return SL_OK;
    case YAML_SCALAR_EVENT:
        return add_scalar(document, event);
    case YAML_ALIAS_EVENT:
        return add_alias(document, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        if (event->data.sequence_start.tag)
            return refuse_tag(document);
        return add(document, SL_VALUE_LIST, sl__text(""), event->data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT:
        if (event->data.mapping_start.tag)
            return refuse_tag(document);
        return add(document, SL_VALUE_MAP, sl__text(""), event->data.mapping_start.anchor);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return sl__builder_close(&document->builder);
    default:
        return SL_OK;
    }
}

/* Counting from 0, and without its ending. */
static sl_bytes line_of(sl_bytes text, size_t index)
{
    size_t start = 0;

    for (; index > 0 && start < text.size; start++)
        index -= text.data[start] == '\n';

    size_t end = start;
    while (end < text.size && text.data[end] != '\n' && text.data[end] != '\r')
        end++;
    return (sl_bytes){text.data + start, end - start};
}

static sl_status refuse_syntax(struct document *document, const yaml_parser_t *parser,
                               sl_bytes text)
{
    struct sl__value_builder *builder = &document->builder;

    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return sl__no_memory(builder->err);
    if (parser->error == YAML_READER_ERROR) {
        size_t lines = 0;

        for (size_t i = 0; i < SL_MIN(parser->problem_offset, text.size); i++)
            lines += text.data[i] == '\n';
        move_to(document, lines);
        return sl__fail_at(builder->err, builder->bad_input, builder->place,
                           "Save the file as UTF-8.", "this is not UTF-8 text: %s",
                           parser->problem);
    }

    /* A line that lacks its ": " shows only on the next, and one cause of that cannot be seen. */
    size_t line = parser->problem_mark.line;
    for (size_t at = line - (line > 0); at <= line; at++) {
        sl_bytes suspect = line_of(text, at);

        move_to(document, at);
        if (memmem(suspect.data, suspect.size, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
            return refuse(document, "broken YAML: this line has a no-break space (U+00A0)",
                          "Replace it with an ordinary space.");
    }

    sl_bytes quote = sl__utf8_head(line_of(text, line), LONGEST_QUOTE);
    return sl__fail_at(builder->err, builder->bad_input, builder->place,
                       "Indent with spaces, not tabs. Put quotes around a value that holds \": \" "
                       "or starts with a bracket, a brace or a quote.",
                       "broken YAML: %s%s%.*s", parser->problem, quote.size > 0 ? ", in: " : "",
                       (int)quote.size, quote.data);
}

sl_status sl__yaml_parse(struct sl__value **out, struct sl__arena *arena, sl_bytes text,
                         struct sl__yaml_source source, sl_error *err)
{
    struct document document = {
        .builder = {arena, source.start, source.bad_input, err},
        .start = source.start,
    };
    yaml_parser_t parser;
    sl_status rc = SL_OK;

    *out = NULL;
    if (!yaml_parser_initialize(&parser))
        return sl__no_memory(err);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.size);
    for (bool ended = false; rc == SL_OK && !ended;) {
        yaml_event_t event;

        if (yaml_parser_parse(&parser, &event))
            rc = take_event(&document, &event);
        else
            rc = refuse_syntax(&document, &parser, text);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    if (rc == SL_OK && !document.builder.root)
        rc = sl__builder_add(&document.builder, SL_VALUE_NULL, sl__text(""));
    if (rc == SL_OK)
        *out = document.builder.root;
    yaml_parser_delete(&parser);
    sl__map_free(&document.anchors);
    return rc;
}

struct loading {
    struct sl__value **out;
    struct sl__arena *arena;
    struct sl__yaml_source source;
    struct sl__buffer text;
};

static sl_status take_block(void *context, sl_bytes block, sl_error *err)
{
    struct loading *loading = context;

    if (block.size == 0)
        return sl__yaml_parse(loading->out, loading->arena, sl__buffer_bytes(&loading->text),
                              loading->source, err);
    if (sl__buffer_append(&loading->text, block.data, block.size) == SL_ELIMIT)
        return sl_fail(err, SL_ELIMIT, "%s: a YAML file may have at most %zu MiB",
                       loading->source.start.source, SL_LARGEST_YAML / SL_MIB);
    return sl__explain(err, loading->text.status);
}

sl_status sl__yaml_load(struct sl__value **out, struct sl__arena *arena, const char *path,
                        sl_status bad_input, sl_error *err)
{
    struct loading loading = {out, arena, {{path, 1}, bad_input}, {.limit = SL_LARGEST_YAML}};
    struct sl__input *input;

    *out = NULL;

    sl_status rc = sl__input_open(&input, path, bad_input, err);
    while (rc == SL_OK && !sl__input_ended(input))
        rc = sl__input_next(input, take_block, &loading, err);
    sl__input_close(input);
    sl__buffer_free(&loading.text);
    return rc;
}
