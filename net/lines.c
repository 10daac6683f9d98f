#include "net/lines.h"

static sl_bytes without_cr(sl_bytes line)
{
    if (line.size > 0 && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

sl_status sl__json_lines_next(sl_bytes *line, struct sl__json_lines *lines, sl_bytes *input)
{
    size_t limit = lines->limit ? lines->limit : SL_MIB;

    *line = sl__text("");
    while (line->size == 0 && input->size > 0) {
        const char *newline = memchr(input->data, '\n', input->size);
        sl_bytes part = {input->data, newline ? (size_t)(newline - input->data) : input->size};

        if (lines->handed_out)
            sl__json_lines_free(lines);
        if (part.size > limit - lines->partial.size)
            return SL_ELIMIT;
        if (!newline || lines->partial.size > 0) {
            if (sl__buffer_append(&lines->partial, part.data, part.size) != SL_OK)
                return lines->partial.status;
            lines->handed_out = newline != NULL;
        }
        if (newline)
            *line = without_cr(lines->handed_out ? sl__buffer_bytes(&lines->partial) : part);
        *input = sl__bytes_after(*input, newline ? part.size + 1 : part.size);
    }
    return SL_OK;
}

sl_bytes sl__json_lines_rest(const struct sl__json_lines *lines)
{
    return lines->handed_out ? sl__text("") : without_cr(sl__buffer_bytes(&lines->partial));
}

void sl__json_lines_free(struct sl__json_lines *lines)
{
    sl__buffer_free(&lines->partial);
    lines->handed_out = false;
}
