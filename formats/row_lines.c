#include "formats/row_lines.h"

#include "runtime/error.h"
#include "runtime/line.h"

static sl_status finish_line(struct sl__row_lines *lines, sl_bytes text, bool ended, sl_error *err)
{
    struct sl__place place = {lines->source, ++lines->count};
    struct sl__row_line line = {.offset = lines->offset, .size = lines->size, .ended = ended};
    sl_status parsed = lines->size > SL_LARGEST_ROW
                           ? sl__json_refuse_large_row(place, &line.problem)
                           : sl__json_row_parse(&line.row, &line.arena, text, place, &line.problem);
    sl_status rc = SL_OK;

    if (parsed == SL_ENOMEM)
        rc = sl__no_memory(err);
    else if (parsed != SL_OK || line.row)
        rc = lines->on_line(lines->context, &line, err);
    sl__arena_free(&line.arena);
    sl__buffer_free(&lines->held);
    lines->offset += lines->size + ended;
    lines->size = 0;
    return rc;
}

static sl_status take(struct sl__row_lines *lines, sl_bytes piece, bool ended, sl_error *err)
{
    lines->size += piece.size;
    if (ended && lines->size == piece.size)
        return finish_line(lines, piece, true, err);
    if (lines->size > SL_LARGEST_ROW)
        sl__buffer_free(&lines->held);
    else if (sl__buffer_append(&lines->held, piece.data, piece.size) != SL_OK)
        return sl__no_memory(err);
    return ended ? finish_line(lines, sl__buffer_bytes(&lines->held), true, err) : SL_OK;
}

sl_status sl__row_lines_feed(struct sl__row_lines *lines, sl_bytes bytes, sl_error *err)
{
    sl_status rc = SL_OK;

    if (bytes.size == 0 && lines->size > 0)
        return finish_line(lines, sl__buffer_bytes(&lines->held), false, err);
    while (rc == SL_OK && bytes.size > 0) {
        struct sl__line line = sl__take_line(&bytes);

        rc = take(lines, line.text, line.ended, err);
    }
    return rc;
}

void sl__row_lines_free(struct sl__row_lines *lines)
{
    sl__buffer_free(&lines->held);
}
