/* Wherever the input is cut, it has the same lines, and they lie where they are said to. */
#include "formats/row_lines.h"

#include <assert.h>

struct seen {
    sl_bytes input;
    uint64_t sum;
};

static sl_status note(void *context, struct sl__row_line *line, sl_error *err SL_UNUSED)
{
    struct seen *seen = context;

    assert(line->offset + line->size + line->ended <= seen->input.size);
    assert(!memchr(seen->input.data + line->offset, '\n', line->size));
    seen->sum = 31 * seen->sum + 2 * (line->offset + line->size) + (line->row != NULL);
    return SL_OK;
}

static uint64_t read_in_pieces(sl_bytes input, size_t piece)
{
    struct seen seen = {input};
    struct sl__row_lines lines = {"input", note, &seen};

    for (size_t at = 0; at < input.size; at += piece)
        sl__row_lines_feed(&lines, (sl_bytes){input.data + at, SL_MIN(piece, input.size - at)},
                           NULL);
    sl__row_lines_feed(&lines, sl__text(""), NULL);
    sl__row_lines_free(&lines);
    return seen.sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes input = {(const char *)data, size};

    assert(read_in_pieces(input, size + 1) == read_in_pieces(input, 1 + size % 7));
    return 0;
}
