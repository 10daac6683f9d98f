#include "formats/utf8.h"

enum {
    MOST_CONTINUATIONS = 3
};

static bool continues(char byte)
{
    return (byte & 0xC0) == 0x80;
}

size_t sl__utf8_character(sl_bytes bytes)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    if (bytes.size == 0)
        return 0;

    uint8_t lead = (uint8_t)bytes.data[0];
    if (lead < 0x80)
        return 1;

    size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead >= 0xF8 || size > bytes.size)
        return 0;

    uint32_t point = lead & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if (!continues(bytes.data[i]))
            return 0;
        point = point << 6 | ((uint8_t)bytes.data[i] & 0x3FU);
    }
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < least[size] || point > 0x10FFFF || surrogate ? 0 : size;
}

size_t sl__utf8_span(sl_bytes bytes)
{
    size_t at = 0;

    for (size_t size; (size = sl__utf8_character(sl__bytes_after(bytes, at))) > 0;)
        at += size;
    return at;
}

sl_bytes sl__utf8_head(sl_bytes bytes, size_t size)
{
    if (size >= bytes.size)
        return bytes;
    for (int i = 0; i < MOST_CONTINUATIONS && size > 0 && continues(bytes.data[size]); i++)
        size--;
    return (sl_bytes){bytes.data, size};
}

sl_bytes sl__utf8_tail(sl_bytes bytes, size_t size)
{
    if (size >= bytes.size)
        return bytes;
    bytes = sl__bytes_after(bytes, bytes.size - size);
    for (int i = 0; i < MOST_CONTINUATIONS && bytes.size > 0 && continues(bytes.data[0]); i++)
        bytes = sl__bytes_after(bytes, 1);
    return bytes;
}
