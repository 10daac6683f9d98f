#include "net/lines.h"

#include "runtime/line.h"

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
        struct sl__line part = sl__take_line(input);

        if (lines->handed_out)
            sl__json_lines_free(lines);
        if (part.text.size > limit - lines->partial.size)
            return SL_ELIMIT;
        if (!part.ended || lines->partial.size > 0) {
            if (sl__buffer_append(&lines->partial, part.text.data, part.text.size) != SL_OK)
                return lines->partial.status;
            lines->handed_out = part.ended;
        }
        if (part.ended)
            *line = without_cr(lines->handed_out ? sl__buffer_bytes(&lines->partial) : part.text);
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
