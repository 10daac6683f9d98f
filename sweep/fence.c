#include "sweep/fence.h"

#include "runtime/line.h"

enum {
    SHORTEST_FENCE = 3,
    NESTED_INDENT = 4, /* a fence this much deeper is part of the code, as in a docstring */
};

struct fence {
    size_t indent;
    char mark;
    size_t length; /* 0 if the line is no fence */
    bool bare;     /* only white space follows, so it can close a block */
};

static size_t span(sl_bytes bytes, const char *accepted)
{
    size_t size = 0;

    while (size < bytes.size && bytes.data[size] && strchr(accepted, bytes.data[size]))
        size++;
    return size;
}

static struct fence read_fence(sl_bytes line)
{
    size_t indent = span(line, " \t");
    sl_bytes rest = sl__bytes_after(line, indent);
    size_t length = SL_MAX(span(rest, "`"), span(rest, "~"));
    sl_bytes label = sl__bytes_after(rest, length);

    /* With more backticks on the line, it is code inside a sentence. */
    if (length < SHORTEST_FENCE || memchr(label.data, '`', label.size))
        return (struct fence){0};
    return (struct fence){indent, rest.data[0], length, span(label, " \t\r\n") == label.size};
}

sl_status sl__fenced_code(struct sl__buffer *out, sl_bytes answer)
{
    struct fence opening = {0};
    sl_bytes code = answer;
    bool inside = false;

    for (sl_bytes rest = answer; rest.size > 0;) {
        sl_bytes line = sl__take_line(&rest).whole;
        struct fence fence = read_fence(line);

        if (!inside && fence.length > 0) {
            opening = fence;
            code = rest;
            inside = true;
        } else if (inside && fence.bare && fence.mark == opening.mark &&
                   fence.length >= opening.length &&
                   fence.indent < opening.indent + NESTED_INDENT) {
            code.size = (size_t)(line.data - code.data);
            inside = false;
        }
    }
    while (code.size > 0) {
        sl_bytes line = sl__take_line(&code).whole;

        line = sl__bytes_after(line, SL_MIN(span(line, " \t"), opening.indent));
        sl__buffer_append(out, line.data, line.size);
    }
    return out->status;
}
