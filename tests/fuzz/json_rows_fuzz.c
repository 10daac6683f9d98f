/* The rows are UTF-8 when written out, and do not depend on where the input is cut. */
#include "formats/json_reader.h"
#include "formats/utf8.h"

#include <assert.h>

static sl_status write_row(void *context, const struct sl__value *row,
                           struct sl__arena *arena SL_UNUSED, sl_error *err SL_UNUSED)
{
    sl__json_value(&(struct sl__json_writer){.out = context}, NULL, row);
    return SL_OK;
}

static sl_status read_rows(struct sl__buffer *rows, sl_bytes text, size_t piece)
{
    struct sl__json_reader *reader;
    sl_error err;
    sl_status rc = sl__json_reader_open(&reader, "input", write_row, rows, &err);

    for (size_t size = 1; rc == SL_OK && size > 0; text = sl__bytes_after(text, size)) {
        size = SL_MIN(piece, text.size);
        rc = sl__json_reader_feed(reader, (sl_bytes){text.data, size}, &err);
    }
    sl__json_reader_close(reader);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes text = {(const char *)data, size};
    struct sl__buffer whole = {0};
    struct sl__buffer cut = {0};
    sl_status whole_status = read_rows(&whole, text, SIZE_MAX);
    sl_status cut_status = read_rows(&cut, text, 1 + size % 7);

    assert(whole_status == cut_status);
    assert(sl__bytes_equal(sl__buffer_bytes(&whole), sl__buffer_bytes(&cut)));
    assert(sl__utf8_span(sl__buffer_bytes(&whole)) == whole.size);
    sl__buffer_free(&whole);
    sl__buffer_free(&cut);
    return 0;
}
