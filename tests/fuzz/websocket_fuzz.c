/* A server's frames give the same messages whole as a byte at a time. */
#include "net/websocket_frame.h"

#include <assert.h>

static uint64_t digest(const uint8_t *data, size_t size, size_t step)
{
    struct sl__websocket_parser parser = {0};
    uint64_t sum = 0;

    for (size_t at = 0; at < size; at += step) {
        sl_bytes input = {(const char *)data + at, SL_MIN(step, size - at)};

        while (input.size > 0) {
            struct sl__websocket_piece piece;

            if (sl__websocket_parse(&piece, &parser, &input) != SL_OK)
                return ~sum;
            if (piece.opcode != SL__WEBSOCKET_CONTINUATION)
                sum = sum * 1031 + 256 + piece.opcode;
            for (size_t i = 0; i < piece.bytes.size; i++)
                sum = sum * 1031 + (uint8_t)piece.bytes.data[i];
        }
    }
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(digest(data, size, 1) == digest(data, size, size));
    return 0;
}
