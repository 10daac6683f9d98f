/* Frames, in pieces of the size that the first byte gives, are the input over again. */
#include "guest/frame.h"
#include "runtime/util.h"

#include <assert.h>

static void check_frame(const struct sl__frame *frame, const char *source)
{
    char header[SL__FRAME_HEADER];
    sl_bytes fields = frame->payload;

    sl__frame_header(header, frame->type, frame->id, fields.size);
    assert(fields.size <= SL__FRAME_PAYLOAD);
    assert(memcmp(header, source, sizeof header) == 0);
    assert(sl__bytes_equal(fields, (sl_bytes){source + sizeof header, fields.size}));
    for (const char *text; sl__field_next(&text, &fields);)
        assert(text + strlen(text) + 1 == fields.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sl__frame_parser parser;
    enum sl__parsed parsed = SL__PARSED_MORE;
    size_t checked = 1;

    parser.held = 0;
    for (size_t at = 1; at < size && parsed == SL__PARSED_MORE; at += data[0] + 1U) {
        sl_bytes piece = {(const char *)data + at, SL_MIN(size - at, data[0] + 1U)};
        struct sl__frame frame;

        while ((parsed = sl__frame_parse(&frame, &parser, &piece)) == SL__PARSED_ONE) {
            check_frame(&frame, (const char *)data + checked);
            checked += SL__FRAME_HEADER + frame.payload.size;
        }
    }
    assert(size == 0 || parsed == SL__PARSED_BAD || checked + parser.held == size);
    return 0;
}
