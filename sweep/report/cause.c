#include "sweep/report/cause.h"

#include "formats/utf8.h"
#include "runtime/line.h"

#define ELLIPSIS "\xE2\x80\xA6"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Take the first line off *text, and return it with no blanks at its end. */
static sl_bytes take_line(sl_bytes *text)
{
    sl_bytes line = sl__take_line(text).text;

    while (line.size > 0 && is_blank(line.data[line.size - 1]))
        line.size--;
    return line;
}

sl_bytes sl__exception_name(sl_bytes line)
{
    static const char *const endings[] = {"Error", "Exception", "Interrupt", "Iteration", "Exit"};
    size_t size = 0;

    while (size < line.size && (is_word(line.data[size]) || line.data[size] == '.'))
        size++;
    if (size < line.size && line.data[size] != ':')
        size = 0;
    for (size_t i = 0; i < SL_COUNT(endings); i++) {
        size_t ending = strlen(endings[i]);

        /* A bare "Error:" says nothing without what follows it. */
        if (size > ending && memcmp(line.data + size - ending, endings[i], ending) == 0)
            return (sl_bytes){line.data, size};
    }
    return (sl_bytes){line.data, 0};
}

static sl_bytes compiler_error(sl_bytes line)
{
    const char *word = memmem(line.data, line.size, "error: ", strlen("error: "));

    if (!word)
        word = memmem(line.data, line.size, "error[", strlen("error["));
    return sl__bytes_after(line, word ? (size_t)(word - line.data) : line.size);
}

sl_bytes sl__telling_line(sl_bytes output)
{
    sl_bytes exception = {"", 0};
    sl_bytes error = exception;
    sl_bytes last = exception;

    while (output.size > 0) {
        sl_bytes line = take_line(&output);

        if (sl__exception_name(line).size > 0)
            exception = line;
        if (error.size == 0)
            error = compiler_error(line);
        if (line.size > 0)
            last = line;
    }
    if (exception.size > 0)
        return exception;
    return error.size > 0 ? error : last;
}

/* The size of the quotation that `text` starts with, or 0. */
static size_t quotation_size(sl_bytes text)
{
    static const char *const marks[][2] = {
        {"'", "'"}, {"\"", "\""}, {"`", "`"}, {"`", "'"}, {"\xE2\x80\x98", "\xE2\x80\x99"},
    };

    for (size_t i = 0; i < SL_COUNT(marks); i++) {
        size_t mark = strlen(marks[i][0]);

        if (text.size <= mark || memcmp(text.data, marks[i][0], mark) != 0)
            continue;

        const char *end = memmem(text.data + mark, text.size - mark, marks[i][1], mark);
        if (end)
            return (size_t)(end - text.data) + mark;
    }
    return 0;
}

/* Take a word, a quotation or one character off *line, and return what stands for it. */
static sl_bytes take_piece(sl_bytes *line)
{
    size_t size = quotation_size(*line);
    sl_bytes piece = sl__text("'" ELLIPSIS "'");

    if (size == 0 && is_word(line->data[0])) {
        while (size < line->size &&
               (is_word(line->data[size]) || (line->data[size] == '\'' && size + 1 < line->size &&
                                              is_word(line->data[size + 1]))))
            size++;
        piece = is_digit(line->data[0]) ? sl__text("N") : (sl_bytes){line->data, size};
    } else if (size == 0) {
        size = sl__utf8_character(*line);
        piece = size > 0 && line->data[0] ? (sl_bytes){line->data, size} : sl__text("?");
    }
    *line = sl__bytes_after(*line, SL_MAX(size, 1));
    return piece;
}

struct sl__sign sl__sign_of(sl_bytes line)
{
    struct sl__sign sign = {""};
    sl_bytes name = sl__exception_name(line);
    size_t size = 0;

    if (name.size > 0)
        line = name;
    while (line.size > 0 && is_blank(line.data[0]))
        line = sl__bytes_after(line, 1);
    while (line.size > 0) {
        sl_bytes piece = take_piece(&line);
        sl_bytes kept = sl__utf8_head(piece, sizeof sign.text - sizeof ELLIPSIS - size);

        memcpy(sign.text + size, kept.data, kept.size);
        size += kept.size;
        if (kept.size < piece.size) {
            memcpy(sign.text + size, ELLIPSIS, sizeof ELLIPSIS);
            break;
        }
    }
    return sign;
}
