#include "text_line.h"

#include "frame.h"

#include <string.h>

enum {
    CHECKSUM = 4,
    HEAD = 6, /* the checksum, and enough of the payload to fill two groups */
};

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* FNV-1a. */
static uint32_t checksum(sl_bytes payload, uint32_t number)
{
    uint32_t sum = 2166136261U ^ number;

    for (size_t i = 0; i < payload.size; i++)
        sum = (sum ^ (uint8_t)payload.data[i]) * 16777619U;
    return sum;
}

static char *encode(char *out, const char *bytes, size_t size)
{
    const uint8_t *in = (const uint8_t *)bytes;

    for (size_t at = 0; at < size; at += 3) {
        size_t left = size - at;
        uint32_t group = (uint32_t)in[at] << 16 | (left > 1 ? (uint32_t)in[at + 1] << 8 : 0) |
                         (left > 2 ? in[at + 2] : 0U);

        *out++ = digits[group >> 18];
        *out++ = digits[group >> 12 & 63];
        *out++ = (char)(left > 1 ? digits[group >> 6 & 63] : '=');
        *out++ = (char)(left > 2 ? digits[group & 63] : '=');
    }
    return out;
}

void sl__text_line_write(char *out, sl_bytes payload, uint32_t number)
{
    size_t early = payload.size < HEAD - CHECKSUM ? payload.size : HEAD - CHECKSUM;
    char head[HEAD];

    sl__store_le(head, checksum(payload, number), CHECKSUM);
    memcpy(head + CHECKSUM, payload.data, early);
    *out++ = SL__TEXT_LINE_MARK;
    out = encode(out, head, CHECKSUM + early);
    out = encode(out, payload.data + early, payload.size - early);
    *out = '\n';
}

bool sl__text_line_read(sl_bytes *out, char *room, sl_bytes line, uint32_t number)
{
    uint8_t values[256] = {0}; /* one more than each digit's */
    uint32_t held = 0;
    unsigned bits = 0;
    size_t size = 0;

    if (line.size % 4 != 1 || line.data[0] != SL__TEXT_LINE_MARK)
        return false;
    for (size_t i = 0; digits[i]; i++)
        values[(uint8_t)digits[i]] = (uint8_t)(i + 1);
    for (int padding = 0; padding < 2 && line.data[line.size - 1] == '='; padding++)
        line.size--;
    for (size_t i = 1; i < line.size; i++) {
        uint8_t value = values[(uint8_t)line.data[i]];

        if (value == 0)
            return false;
        held = held << 6 | (value - 1U);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            room[size++] = (char)(held >> bits);
        }
    }
    if (size < CHECKSUM)
        return false;
    *out = (sl_bytes){room + CHECKSUM, size - CHECKSUM};
    return sl__load_le(room, CHECKSUM) == checksum(*out, number);
}
