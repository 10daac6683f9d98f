#include "sweep/report/text.h"

#include "formats/utf8.h"

#define REPLACEMENT "\xEF\xBF\xBD"

/* What a format writes for an ASCII character, or NULL for the character itself. */
typedef const char *const spellings[128];

/* The code of the control character that `character` is, or -1. */
static int control_code(sl_bytes character)
{
    uint8_t first = (uint8_t)character.data[0];

    if (character.size == 2 && first == 0xC2 && (uint8_t)character.data[1] < 0xA0)
        return (uint8_t)character.data[1];
    if (first == '\t' || first == '\n' || first == '\r')
        return -1;
    return first < ' ' || first == 0x7F ? first : -1;
}

/* U+FFFE and U+FFFF are UTF-8, but XML forbids them. */
static bool is_forbidden(sl_bytes character)
{
    return character.size == 0 ||
           (character.size == 3 && memcmp(character.data, "\xEF\xBF", 2) == 0 &&
            (uint8_t)character.data[2] >= 0xBE);
}

static void put_spelled(struct sl__buffer *out, sl_bytes text, spellings special)
{
    size_t written = 0;

    for (size_t at = 0, size; at < text.size; at += size) {
        uint8_t first = (uint8_t)text.data[at];
        sl_bytes character = {text.data + at,
                              first < 0x80 ? 1 : sl__utf8_character(sl__bytes_after(text, at))};
        const char *spelling = first < 0x80 ? special[first] : NULL;
        int control = control_code(character);

        size = SL_MAX(character.size, 1);
        if (is_forbidden(character))
            spelling = REPLACEMENT;
        if (!spelling && control < 0)
            continue;
        sl__buffer_append(out, text.data + written, at - written);
        if (spelling)
            sl__buffer_puts(out, spelling);
        else
            sl__buffer_printf(out, "\\x%02x", (unsigned)control);
        written = at + size;
    }
    sl__buffer_append(out, text.data + written, text.size - written);
}

void sl__xml_text(struct sl__buffer *out, sl_bytes text)
{
    static spellings special = {['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['\r'] = "&#13;"};

    put_spelled(out, text, special);
}

void sl__xml_attribute(struct sl__buffer *out, const char *name, sl_bytes value)
{
    static spellings special = {
        ['<'] = "&lt;",  ['>'] = "&gt;",   ['&'] = "&amp;",  ['"'] = "&quot;",
        ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;",
    };

    sl__buffer_printf(out, " %s=\"", name);
    put_spelled(out, value, special);
    sl__buffer_puts(out, "\"");
}

/* Some spreadsheets trim spaces first. */
static bool could_be_formula(sl_bytes text)
{
    static const char signs[] = {'=', '+', '-', '@', '\t', '\r', '\n'};
    size_t at = 0;

    while (at < text.size && text.data[at] == ' ')
        at++;
    return at < text.size && memchr(signs, text.data[at], sizeof signs);
}

void sl__csv_cell(struct sl__buffer *out, sl_bytes text)
{
    static spellings special = {['"'] = "\"\""};

    if (text.size == 0)
        return;
    sl__buffer_puts(out, could_be_formula(text) ? "\"'" : "\"");
    put_spelled(out, text, special);
    sl__buffer_puts(out, "\"");
}

void sl__script_json(struct sl__buffer *out, sl_bytes json)
{
    for (const char *angle; (angle = memchr(json.data, '<', json.size));) {
        size_t before = (size_t)(angle - json.data);

        sl__buffer_append(out, json.data, before);
        sl__buffer_puts(out, "\\u003c");
        json = sl__bytes_after(json, before + 1);
    }
    sl__buffer_append(out, json.data, json.size);
}

size_t sl__script_size(sl_bytes text)
{
    size_t size = text.size;

    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];

        if (byte == '\n' || byte == '"' || byte == '\\')
            size += 1;
        else if (byte < ' ' || byte == '<' || byte == 0x7F)
            size += 5;
    }
    return size;
}
