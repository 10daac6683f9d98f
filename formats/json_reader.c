#include "formats/json_reader.h"

#include "formats/utf8.h"
#include "formats/value_builder.h"
#include "runtime/error.h"
#include "runtime/line.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#define ADVICE "The file must hold one JSON object a line, or one JSON array of objects."

enum {
    QUOTED_A_SIDE = 20
};

struct sl__json_reader {
    yajl_handle yajl;
    struct sl__arena yajl_memory;
    jmp_buf no_memory;

    struct sl__value_builder builder;
    struct sl__arena row_memory;
    sl__row_fn on_row;
    void *context;
    sl_status status; /* why a callback stopped yajl */

    struct sl__buffer held; /* the part of a line that yajl has not had yet */
    size_t row_size;        /* what it has had since the last row ended */
    bool mid_line;
    bool in_array;
};

/* yajl does not look at what its allocator returns, so ours jumps out instead of failing. It keeps
 * a few buffers that only grow, which suits an arena. */
struct allocation {
    size_t size;
    alignas(max_align_t) char data[];
};

static void *reallocate(void *context, void *old, size_t size)
{
    struct sl__json_reader *reader = context;
    struct allocation *fresh = sl__arena_alloc(&reader->yajl_memory, 1, sizeof *fresh + size);

    if (!fresh)
        longjmp(reader->no_memory, 1);
    fresh->size = size;
    if (old)
        memcpy(fresh->data, old, SL_MIN(size, SL_CONTAINER(old, struct allocation, data)->size));
    return fresh->data;
}

static void *allocate(void *context, size_t size)
{
    return reallocate(context, NULL, size);
}

static void release(void *context SL_UNUSED, void *memory SL_UNUSED)
{
}

static int go_on(struct sl__json_reader *reader, sl_status status)
{
    reader->status = status;
    return status == SL_OK;
}

static int add(void *context, enum sl__value_kind kind, sl_bytes text)
{
    struct sl__json_reader *reader = context;
    struct sl__value_builder *builder = &reader->builder;

    if (builder->depth > 0 || kind == SL_VALUE_MAP)
        return go_on(reader, sl__builder_add(builder, kind, text));
    if (kind == SL_VALUE_LIST && !reader->in_array) {
        reader->in_array = true;
        return true;
    }
    return go_on(reader, sl__fail_at(builder->err, SL_EDATA, builder->place, ADVICE,
                                     "a row must be an object, and this is %s",
                                     sl__value_kind_name(&(struct sl__value){.kind = kind})));
}

static int on_null(void *context)
{
    return add(context, SL_VALUE_NULL, sl__text("null"));
}

static int on_bool(void *context, int truth)
{
    return add(context, SL_VALUE_BOOL, sl__text(truth ? "true" : "false"));
}

static int on_number(void *context, const char *text, size_t size)
{
    return add(context, SL_VALUE_NUMBER, (sl_bytes){text, size});
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    return add(context, SL_VALUE_STRING, (sl_bytes){(const char *)text, size});
}

static int on_map(void *context)
{
    return add(context, SL_VALUE_MAP, sl__text(""));
}

static int on_list(void *context)
{
    return add(context, SL_VALUE_LIST, sl__text(""));
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct sl__json_reader *reader = context;

    return go_on(reader, sl__builder_key(&reader->builder, (sl_bytes){(const char *)text, size}));
}

static int on_close(void *context)
{
    struct sl__json_reader *reader = context;

    if (reader->builder.depth == 0) {
        reader->in_array = false;
        return true;
    }

    sl_status rc = sl__builder_close(&reader->builder);
    const struct sl__value *row = sl__builder_take(&reader->builder);
    if (rc == SL_OK && row) {
        rc = reader->on_row(reader->context, row, &reader->row_memory, reader->builder.err);
        sl__arena_free(&reader->row_memory);
        reader->row_size = 0;
    }
    return go_on(reader, rc);
}

static bool start_yajl(struct sl__json_reader *reader)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_bool,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_map,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_list,
        .yajl_end_array = on_close,
    };
    yajl_alloc_funcs memory = {allocate, reallocate, release, reader};

    if (setjmp(reader->no_memory))
        return false;
    reader->yajl = yajl_alloc(&callbacks, &memory, reader);
    yajl_config(reader->yajl, yajl_allow_multiple_values, 1);
    return true;
}

sl_status sl__json_reader_open(struct sl__json_reader **out, const char *source, sl__row_fn on_row,
                               void *context, sl_error *err)
{
    struct sl__json_reader *reader = calloc(1, sizeof *reader);

    *out = NULL;
    if (!reader || !start_yajl(reader)) {
        sl__json_reader_close(reader);
        return sl__no_memory(err);
    }
    reader->builder.arena = &reader->row_memory;
    reader->builder.place = (struct sl__place){source, 1};
    reader->builder.bad_input = SL_EDATA;
    reader->on_row = on_row;
    reader->context = context;
    *out = reader;
    return SL_OK;
}

void sl__json_reader_close(struct sl__json_reader *reader)
{
    if (!reader)
        return;
    sl__arena_free(&reader->yajl_memory);
    sl__arena_free(&reader->row_memory);
    sl__buffer_free(&reader->held);
    free(reader);
}

/* A row that was cut short shows only on the next line, so blame goes to where it starts. */
static struct sl__place row_place(const struct sl__json_reader *reader)
{
    return reader->builder.root ? reader->builder.root->place : reader->builder.place;
}

/* What stands around the byte at which yajl stopped. */
static sl_bytes surroundings(const struct sl__json_reader *reader, sl_bytes piece)
{
    size_t stop = SL_MIN(yajl_get_bytes_consumed(reader->yajl), piece.size);
    sl_bytes quote = sl__utf8_tail(sl__utf8_head(piece, stop + QUOTED_A_SIDE), 2 * QUOTED_A_SIDE);

    while (quote.size > 0 && (uint8_t)quote.data[quote.size - 1] <= ' ')
        quote.size--;
    return quote;
}

/* Python writes these words unless it is told not to. */
static const char *advice_for(sl_bytes quote)
{
    if (memmem(quote.data, quote.size, "NaN", strlen("NaN")) ||
        memmem(quote.data, quote.size, "Infinity", strlen("Infinity")))
        return "JSON has no NaN or Infinity. Write null or a string.";
    return ADVICE;
}

static sl_status refuse_syntax(struct sl__json_reader *reader, sl_bytes piece, sl_error *err)
{
    struct sl__place start = row_place(reader);
    const char *words = (const char *)yajl_get_error(reader->yajl, 0, NULL, 0);
    const char *cause = strstr(words, ": ") ? strstr(words, ": ") + 2 : words;
    int size = (int)strcspn(cause, ".\n");

    if (memchr(piece.data, '\0', piece.size) || strstr(cause, "UTF8"))
        return sl__fail_at(err, SL_EDATA, reader->builder.place,
                           "Save the file as UTF-8 JSON. Parquet, zip and tar files are not read.",
                           "this is not UTF-8 text");

    sl_bytes quote = surroundings(reader, piece);
    char where[80] = "broken JSON";
    if (start.line != reader->builder.place.line)
        snprintf(where, sizeof where, "the row that starts here is broken JSON at line %" PRIu64,
                 reader->builder.place.line);
    return sl__fail_at(err, SL_EDATA, start, advice_for(quote), "%s: %.*s%s%.*s", where, size,
                       cause, quote.size > 0 ? ", near: " : "", (int)quote.size, quote.data);
}

static sl_status run_yajl(struct sl__json_reader *reader, sl_bytes piece, sl_error *err)
{
    if (setjmp(reader->no_memory))
        return sl__no_memory(err);
    if (yajl_parse(reader->yajl, (const unsigned char *)piece.data, piece.size) == yajl_status_ok)
        return SL_OK;
    return reader->status != SL_OK ? reader->status : refuse_syntax(reader, piece, err);
}

/* yajl counts no lines, so it gets at most one at a time. */
static sl_status parse(struct sl__json_reader *reader, sl_bytes piece, bool ends_line,
                       sl_error *err)
{
    sl_bytes mark = sl__text(SL_BYTE_ORDER_MARK);

    /* Not only on the first line: files get joined with cat. */
    if (!reader->mid_line && sl__bytes_equal(sl__utf8_head(piece, mark.size), mark))
        piece = sl__bytes_after(piece, mark.size);
    reader->row_size += piece.size;

    sl_status rc = run_yajl(reader, piece, err);
    if (rc == SL_OK && reader->row_size > SL_LARGEST_ROW)
        rc = sl__json_refuse_large_row(row_place(reader), err);
    reader->builder.place.line += ends_line;
    reader->mid_line = !ends_line;
    return rc;
}

/* yajl reads an unfinished string again with each piece, so the pieces of a long row must double.
 */
static sl_status take(struct sl__json_reader *reader, sl_bytes piece, bool ends_line, sl_error *err)
{
    size_t worthwhile = SL_MIN(reader->row_size, SL_LARGEST_ROW - reader->row_size);

    if (ends_line && reader->held.size == 0)
        return parse(reader, piece, true, err);
    if (sl__buffer_append(&reader->held, piece.data, piece.size) != SL_OK)
        return sl__no_memory(err);
    if (!ends_line && reader->held.size < SL_MAX(worthwhile, sizeof SL_BYTE_ORDER_MARK))
        return SL_OK;

    sl_status rc = parse(reader, sl__buffer_bytes(&reader->held), ends_line, err);
    sl__buffer_truncate(&reader->held, 0);
    return rc;
}

static sl_status finish(struct sl__json_reader *reader, sl_error *err)
{
    struct sl__place last = reader->builder.place;

    last.line -= !reader->mid_line && reader->held.size == 0;

    sl_status rc = parse(reader, sl__buffer_bytes(&reader->held), false, err);
    if (rc != SL_OK)
        return rc;
    if (reader->builder.root || reader->in_array)
        return sl__fail_at(err, SL_EDATA, reader->builder.root ? row_place(reader) : last,
                           "Check that the file was written to its end.",
                           "broken JSON: the file ends in the middle of %s",
                           reader->builder.root ? "this row" : "the array");
    return parse(reader, sl__text("\n"), true, err); /* which shows up an unfinished word */
}

sl_status sl__json_reader_feed(struct sl__json_reader *reader, sl_bytes bytes, sl_error *err)
{
    sl_status rc = SL_OK;

    reader->builder.err = err;
    if (bytes.size == 0)
        return finish(reader, err);
    while (rc == SL_OK && bytes.size > 0) {
        struct sl__line line = sl__take_line(&bytes);

        rc = take(reader, line.whole, line.ended, err);
    }
    return rc;
}

sl_status sl__json_refuse_large_row(struct sl__place place, sl_error *err)
{
    return sl__fail_at(err, SL_ELIMIT, place, NULL, "a row is larger than %zu MiB",
                       SL_LARGEST_ROW / SL_MIB);
}

struct only_row {
    const struct sl__value *row;
    struct sl__arena *arena;
};

static sl_status keep_only_row(void *context, const struct sl__value *row, struct sl__arena *arena,
                               sl_error *err)
{
    struct only_row *only = context;

    if (only->row)
        return sl__fail_at(err, SL_EDATA, row->place, "Write one JSON object a line.",
                           "there is more than one object here");
    only->row = row;
    *only->arena = sl__arena_take(arena);
    return SL_OK;
}

sl_status sl__json_row_parse(const struct sl__value **out, struct sl__arena *arena, sl_bytes text,
                             struct sl__place start, sl_error *err)
{
    struct only_row only = {NULL, arena};
    struct sl__json_reader *reader;
    sl_status rc = sl__json_reader_open(&reader, start.source, keep_only_row, &only, err);

    if (reader) {
        reader->builder.place = start;
        reader->builder.err = err;
        rc = text.size > 0 ? sl__json_reader_feed(reader, text, err) : SL_OK;
        if (rc == SL_OK)
            rc = finish(reader, err);
    }
    sl__json_reader_close(reader);
    *out = rc == SL_OK ? only.row : NULL;
    return rc;
}
