#include "feedback/escape.h"

#include "formats/utf8.h"

#include <stdio.h>

#define MOST_COLUMNS 4000
#define CUT_MARK "..."
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./@+"

/* How one character is shown. */
struct glyph {
    char text[8];
    size_t columns;
    size_t consumed;
};

static uint32_t decode(const char *character, size_t size)
{
    uint32_t code = (unsigned char)character[0] & (size == 1 ? 0x7FU : 0x7FU >> size);

    for (size_t i = 1; i < size; i++)
        code = code << 6 | ((unsigned char)character[i] & 0x3FU);
    return code;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* CI services obey "::name::" only at the start of a line, but the other two anywhere in it. */
static bool starts_ci_command(const char *text, bool at_start)
{
    return (at_start && starts_with(text, "::")) || starts_with(text, "##[") ||
           starts_with(text, "##vso[");
}

static struct glyph next_glyph(sl_bytes rest, bool at_start, bool quoted)
{
    static const char named[] = "\n\r\t\"\\";
    size_t size = sl__utf8_character(rest);
    uint32_t code = size ? decode(rest.data, size) : 0;
    const char *name = memchr(named, rest.data[0], quoted ? 5 : 3);
    struct glyph glyph = {.consumed = SL_MAX(size, 1)};

    if (name) {
        snprintf(glyph.text, sizeof glyph.text, "\\%c", "nrt\"\\"[name - named]);
    } else if (size > 1 && is_control(code)) {
        snprintf(glyph.text, sizeof glyph.text, "\\u%04x", (uint16_t)code);
    } else if (is_control(code) || starts_ci_command(rest.data, at_start)) {
        snprintf(glyph.text, sizeof glyph.text, "\\x%02x", (unsigned char)rest.data[0]);
    } else {
        memcpy(glyph.text, rest.data, size);
        glyph.columns = SL_MIN(size, 2);
        return glyph;
    }
    glyph.columns = strlen(glyph.text);
    return glyph;
}

static size_t escape(struct sl__buffer *out, const char *text, size_t columns, bool quoted)
{
    size_t used = 0;
    size_t cut_size = out->size; /* the last place that leaves room for the mark */
    size_t cut_used = 0;
    const char *first_word = text + strspn(text, " ");

    for (sl_bytes rest = sl__text(text); rest.size > 0 && out->status == SL_OK;) {
        struct glyph glyph = next_glyph(rest, !quoted && rest.data == first_word, quoted);

        if (used + glyph.columns > columns) {
            size_t mark = SL_MIN(strlen(CUT_MARK), columns);

            sl__buffer_truncate(out, cut_size);
            sl__buffer_append(out, CUT_MARK, mark);
            return cut_used + mark;
        }
        sl__buffer_puts(out, glyph.text);
        used += glyph.columns;
        rest = sl__bytes_after(rest, glyph.consumed);
        if (used + strlen(CUT_MARK) <= columns) {
            cut_size = out->size;
            cut_used = used;
        }
    }
    return used;
}

size_t sl__escape_within(struct sl__buffer *out, const char *text, size_t columns)
{
    return text ? escape(out, text, columns, false) : 0;
}

void sl__escape(struct sl__buffer *out, const char *text)
{
    sl__escape_within(out, text, MOST_COLUMNS);
}

void sl__escape_field(struct sl__buffer *out, const char *key, const char *value)
{
    if (!value)
        return;

    const char *quote = *value && !value[strspn(value, WORD_CHARACTERS)] ? "" : "\"";
    sl__buffer_printf(out, " %s=%s", key, quote);
    escape(out, value, MOST_COLUMNS, true);
    sl__buffer_puts(out, quote);
}
