/* The lines of a body do not depend on how it is cut. */
#include "net/lines.h"

#include <assert.h>

static sl_status split(struct sl__buffer *out, sl_bytes text, size_t step)
{
    struct sl__json_lines lines = {.limit = 64};
    sl_status rc = SL_OK;
    sl_bytes line;

    while (rc == SL_OK && text.size > 0) {
        sl_bytes piece = {text.data, SL_MIN(step, text.size)};

        text = sl__bytes_after(text, piece.size);
        while ((rc = sl__json_lines_next(&line, &lines, &piece)) == SL_OK && line.size > 0) {
            sl__buffer_append(out, line.data, line.size);
            sl__buffer_puts(out, "\n");
        }
    }
    line = rc == SL_OK ? sl__json_lines_rest(&lines) : sl__text("");
    sl__buffer_append(out, line.data, line.size);
    sl__json_lines_free(&lines);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes text = {(const char *)data, size};
    struct sl__buffer whole = {0};
    struct sl__buffer cut = {0};
    sl_status whole_rc = split(&whole, text, size);
    sl_status cut_rc = split(&cut, text, 1 + size % 7);

    assert(whole_rc == cut_rc && sl__bytes_equal(sl__buffer_bytes(&whole), sl__buffer_bytes(&cut)));
    sl__buffer_free(&whole);
    sl__buffer_free(&cut);
    return 0;
}
