#include "formats/json_writer.h"

#include "formats/utf8.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns the size of the character at the start of `bytes` if it needs no escape, or else 0. */
static size_t plain_size(sl_bytes bytes)
{
    uint8_t lead = (uint8_t)bytes.data[0];

    if (lead < 0x80)
        return lead >= ' ' && lead != '"' && lead != '\\' && lead != 0x7F;

    size_t size = sl__utf8_character(bytes);
    bool control = size == 2 && lead == 0xC2 && (uint8_t)bytes.data[1] < 0xA0;
    return control ? 0 : size;
}

/* Returns how many bytes it stood for. */
static size_t put_escape(struct sl__buffer *out, sl_bytes bytes)
{
    static const char *const short_forms[128] = {
        ['"'] = "\\\"", ['\\'] = "\\\\", ['\n'] = "\\n", ['\r'] = "\\r", ['\t'] = "\\t"};
    size_t size = sl__utf8_character(bytes);

    if (size == 0) {
        sl__buffer_puts(out, "\\ufffd");
        return 1;
    }

    uint8_t point = (uint8_t)bytes.data[size - 1]; /* below U+00A0, the last byte is the number */
    if (size == 1 && short_forms[point])
        sl__buffer_puts(out, short_forms[point]);
    else
        sl__buffer_printf(out, "\\u%04x", point);
    return size;
}

static void put_quoted(struct sl__buffer *out, sl_bytes bytes)
{
    sl__buffer_puts(out, "\"");
    while (bytes.size > 0) {
        size_t run = 0;

        for (size_t size; run < bytes.size && (size = plain_size(sl__bytes_after(bytes, run)));)
            run += size;
        sl__buffer_append(out, bytes.data, run);
        if (run < bytes.size)
            run += put_escape(out, sl__bytes_after(bytes, run));
        bytes = sl__bytes_after(bytes, run);
    }
    sl__buffer_puts(out, "\"");
}

static void break_line(struct sl__json_writer *json)
{
    if (json->pretty)
        sl__buffer_printf(json->out, "\n%*s", (int)(2 * json->depth), "");
}

static void separate(struct sl__json_writer *json)
{
    if (json->depth == 0)
        return;
    if (json->after_value)
        sl__buffer_puts(json->out, ",");
    break_line(json);
}

void sl__json_key(struct sl__json_writer *json, sl_bytes key)
{
    separate(json);
    put_quoted(json->out, key);
    sl__buffer_puts(json->out, json->pretty ? ": " : ":");
    json->after_key = true;
}

static void begin_value(struct sl__json_writer *json, const char *key)
{
    if (key)
        sl__json_key(json, sl__text(key));
    else if (!json->after_key)
        separate(json);
    json->after_key = false;
    json->after_value = true;
}

static void begin_container(struct sl__json_writer *json, const char *key, const char *bracket)
{
    sl__json_raw(json, key, sl__text(bracket));
    json->depth++;
    json->after_value = false;
}

static void end_container(struct sl__json_writer *json, const char *bracket)
{
    json->depth--;
    if (json->after_value)
        break_line(json);
    sl__buffer_puts(json->out, bracket);
    json->after_value = true;
}

void sl__json_begin_object(struct sl__json_writer *json, const char *key)
{
    begin_container(json, key, "{");
}

void sl__json_end_object(struct sl__json_writer *json)
{
    end_container(json, "}");
}

void sl__json_begin_array(struct sl__json_writer *json, const char *key)
{
    begin_container(json, key, "[");
}

void sl__json_end_array(struct sl__json_writer *json)
{
    end_container(json, "]");
}

void sl__json_raw(struct sl__json_writer *json, const char *key, sl_bytes value)
{
    begin_value(json, key);
    sl__buffer_append(json->out, value.data, value.size);
}

void sl__json_bytes(struct sl__json_writer *json, const char *key, sl_bytes bytes)
{
    begin_value(json, key);
    put_quoted(json->out, bytes);
}

void sl__json_string(struct sl__json_writer *json, const char *key, const char *text)
{
    if (text)
        sl__json_bytes(json, key, sl__text(text));
    else
        sl__json_null(json, key);
}

void sl__json_int(struct sl__json_writer *json, const char *key, int64_t number)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRId64, number);
    sl__json_raw(json, key, sl__text(text));
}

void sl__json_uint(struct sl__json_writer *json, const char *key, uint64_t number)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRIu64, number);
    sl__json_raw(json, key, sl__text(text));
}

void sl__json_double(struct sl__json_writer *json, const char *key, double number)
{
    char text[40];

    if (!isfinite(number)) {
        sl__json_null(json, key);
        return;
    }
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }

    /* Whatever stands between the digits is the locale's decimal point. */
    size_t whole = strspn(text, "0123456789+-e");
    sl__json_raw(json, key, (sl_bytes){text, whole});
    if (text[whole] != '\0') {
        sl__buffer_puts(json->out, ".");
        sl__buffer_puts(json->out, text + whole + strcspn(text + whole, "0123456789"));
    }
}

void sl__json_bool(struct sl__json_writer *json, const char *key, bool truth)
{
    sl__json_raw(json, key, sl__text(truth ? "true" : "false"));
}

void sl__json_null(struct sl__json_writer *json, const char *key)
{
    sl__json_raw(json, key, sl__text("null"));
}
