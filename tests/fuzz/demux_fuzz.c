/* An engine's stream gives the same output whole as a byte at a time. */
#include "providers/docker/demux.h"
#include "runtime/util.h"

#include <assert.h>

static uint64_t digest(const uint8_t *data, size_t size, size_t step)
{
    struct sl__demux demux = {0};
    uint64_t sum = 0;

    for (size_t at = 0; at < size; at += step) {
        sl_bytes input = {(const char *)data + at, SL_MIN(step, size - at)};
        struct sl__docker_piece piece;
        enum sl__parsed parsed;

        while ((parsed = sl__demux_next(&piece, &demux, &input)) == SL__PARSED_ONE) {
            for (size_t i = 0; i < piece.bytes.size; i++)
                sum = sum * 1031 + 4U * (uint8_t)piece.bytes.data[i] + piece.stream;
        }
        if (parsed == SL__PARSED_BAD)
            return ~sum;
    }
    return sum + sl__demux_between_frames(&demux);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(digest(data, size, 1) == digest(data, size, size));
    return 0;
}
