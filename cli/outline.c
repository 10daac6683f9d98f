#include "cli/outline.h"

#include "feedback/escape.h"
#include "formats/json_reader.h"
#include "runtime/error.h"
#include "runtime/line.h"

enum {
    INDENT = 2
};

/* Tabs stay, since code has them, and a NUL is shown rather than ending the line. */
static void put_line(struct sl__buffer *out, sl_bytes line, struct sl__arena *arena)
{
    while (line.size > 0) {
        size_t size = SL_MIN(strcspn(line.data, "\t\n"), line.size);
        const char *piece = sl__arena_bytes(arena, (sl_bytes){line.data, size});

        sl__escape_within(out, piece, SIZE_MAX / 2);
        if (size < line.size)
            sl__buffer_puts(out, line.data[size++] ? "\t" : "\\x00");
        line = sl__bytes_after(line, size);
    }
    sl__buffer_puts(out, "\n");
}

static void put_text(struct sl__buffer *out, sl_bytes text, int indent, struct sl__arena *arena)
{
    if (!memchr(text.data, '\n', text.size)) {
        sl__buffer_puts(out, " ");
        put_line(out, text, arena);
        return;
    }
    sl__buffer_puts(out, "\n");
    while (text.size > 0) {
        sl__buffer_printf(out, "%*s| ", indent, "");
        put_line(out, sl__take_line(&text).text, arena);
    }
}

static void put_members(struct sl__buffer *out, const struct sl__value *parent, int indent,
                        struct sl__arena *arena)
{
    SL_VALUE_EACH (item, parent) {
        sl__buffer_printf(out, "%*s", indent, "");
        if (parent->kind == SL_VALUE_MAP)
            sl__escape(out, item->key.data);
        sl__buffer_puts(out, parent->kind == SL_VALUE_MAP ? ":" : "-");
        if (item->kind == SL_VALUE_MAP || item->kind == SL_VALUE_LIST) {
            sl__buffer_puts(out, "\n");
            put_members(out, item, indent + INDENT, arena);
        } else {
            put_text(out, item->text, indent + INDENT, arena);
        }
    }
}

sl_status sl__outline(struct sl__buffer *text, sl_error *err)
{
    struct sl__arena arena = {0};
    const struct sl__value *object = NULL;
    sl_status rc = sl__json_row_parse(&object, &arena, sl__buffer_bytes(text),
                                      (struct sl__place){"the preview"}, err);

    sl__buffer_truncate(text, 0);
    if (object)
        put_members(text, &(struct sl__value){SL_VALUE_MAP, .first = object->first->next}, 0,
                    &arena);
    if (rc == SL_OK && arena.failed)
        rc = sl__no_memory(err);
    sl__arena_free(&arena);
    return rc;
}
