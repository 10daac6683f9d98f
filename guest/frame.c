#include "frame.h"

#include <string.h>

void sl__store_le(char *out, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        out[i] = (char)(value >> (8 * i));
}

uint64_t sl__load_le(const char *in, size_t width)
{
    uint64_t value = 0;

    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)(unsigned char)in[i] << (8 * i);
    return value;
}

void sl__frame_header(char out[SL__FRAME_HEADER], uint8_t type, uint32_t id, size_t size)
{
    sl__store_le(out, type, 1);
    sl__store_le(out + 1, size, 3);
    sl__store_le(out + 4, id, 4);
}

static size_t whole_size(const char *header)
{
    return SL__FRAME_HEADER + sl__load_le(header + 1, 3);
}

static void skip(sl_bytes *input, size_t size)
{
    input->data += size;
    input->size -= size;
}

/* Move input into `partial` until it holds `wanted` bytes, and say whether it does. */
static bool gather(struct sl__frame_parser *parser, sl_bytes *input, size_t wanted)
{
    if (parser->held < wanted && input->size > 0) {
        size_t missing = wanted - parser->held;
        size_t taken = missing < input->size ? missing : input->size;

        memcpy(parser->partial + parser->held, input->data, taken);
        parser->held += taken;
        skip(input, taken);
    }
    return parser->held >= wanted;
}

enum sl__parsed sl__frame_parse(struct sl__frame *out, struct sl__frame_parser *parser,
                                sl_bytes *input)
{
    bool in_one_piece = parser->held == 0 && input->size >= SL__FRAME_HEADER &&
                        input->size >= whole_size(input->data);
    const char *frame = in_one_piece ? input->data : parser->partial;

    if (!in_one_piece && !gather(parser, input, SL__FRAME_HEADER))
        return SL__PARSED_MORE;

    size_t size = whole_size(frame);
    if (size > sizeof parser->partial)
        return SL__PARSED_BAD;
    if (in_one_piece)
        skip(input, size);
    else if (!gather(parser, input, size))
        return SL__PARSED_MORE;

    parser->held = 0;
    *out = (struct sl__frame){
        .type = (uint8_t)frame[0],
        .id = (uint32_t)sl__load_le(frame + 4, 4),
        .payload = {frame + SL__FRAME_HEADER, size - SL__FRAME_HEADER},
    };
    return SL__PARSED_ONE;
}

char sl__field_next(const char **text, sl_bytes *fields)
{
    const char *start = fields->data;
    const char *end = fields->size > 1 ? memchr(start + 1, '\0', fields->size - 1) : NULL;

    if (!end)
        return 0;
    *text = start + 1;
    skip(fields, (size_t)(end - start) + 1);
    return *start;
}
