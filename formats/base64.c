#include "formats/base64.h"

#include <mbedtls/base64.h>

typedef int (*coder_fn)(uint8_t *out, size_t room, size_t *size, const uint8_t *in, size_t in_size);

static sl_status append_coded(struct sl__buffer *out, coder_fn code, sl_bytes in, size_t room)
{
    uint8_t *end = (uint8_t *)sl__buffer_reserve(out, room);
    size_t size = 0;

    if (!end)
        return out->status;

    bool valid = code(end, room, &size, (const uint8_t *)in.data, in.size) == 0;
    sl__buffer_commit(out, valid ? size : 0);
    return valid ? SL_OK : SL_EINVAL;
}

sl_status sl__base64_encode(struct sl__buffer *out, sl_bytes bytes)
{
    return append_coded(out, mbedtls_base64_encode, bytes, (bytes.size + 2) / 3 * 4 + 1);
}

sl_status sl__base64_decode(struct sl__buffer *out, sl_bytes text)
{
    return append_coded(out, mbedtls_base64_decode, text, text.size / 4 * 3 + 3);
}
