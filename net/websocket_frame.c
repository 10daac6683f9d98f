#include "net/websocket_frame.h"

enum {
    /* The first byte. */
    FINAL = 0x80,
    RESERVED = 0x70,
    CONTROL = 0x08,
    OPCODE = 0x0F,
    /* The second. */
    MASKED = 0x80,
    SIZE_IN_2_BYTES = 126,
    SIZE_IN_8_BYTES = 127,
};

static size_t width_of_size(uint8_t second)
{
    if (second == SIZE_IN_8_BYTES)
        return 8;
    return second == SIZE_IN_2_BYTES ? 2 : 0;
}

static bool may_come_next(const struct sl__websocket_parser *parser)
{
    uint8_t first = parser->header[0];
    uint8_t opcode = first & OPCODE;

    if ((first & RESERVED) || (parser->header[1] & MASKED))
        return false;
    if (first & CONTROL)
        return (first & FINAL) && opcode <= SL__WEBSOCKET_PONG &&
               parser->header[1] <= SL__WEBSOCKET_LARGEST_CONTROL;
    return opcode <= SL__WEBSOCKET_BINARY &&
           parser->in_message == (opcode == SL__WEBSOCKET_CONTINUATION);
}

static bool take_header_byte(struct sl__websocket_parser *parser, uint8_t byte)
{
    const uint8_t *header = parser->header;

    parser->header[parser->header_size++] = byte;
    if (parser->header_size == 2 && !may_come_next(parser))
        return false;
    if (parser->header_size < 2 + width_of_size(header[1]))
        return true;

    parser->left = parser->header_size == 2 ? header[1] : 0;
    for (size_t i = 2; i < parser->header_size; i++)
        parser->left = parser->left << 8 | header[i];
    if (!(header[0] & CONTROL)) {
        if (!parser->in_message)
            parser->opcode = header[0] & OPCODE;
        parser->in_message = !(header[0] & FINAL);
    }
    parser->header_size = parser->control_size = 0;
    parser->in_payload = true;
    return parser->left <= INT64_MAX;
}

static void take_payload(struct sl__websocket_piece *out, struct sl__websocket_parser *parser,
                         sl_bytes *input)
{
    sl_bytes bytes = {input->data, (size_t)SL_MIN(parser->left, input->size)};

    *input = sl__bytes_after(*input, bytes.size);
    parser->left -= bytes.size;
    parser->in_payload = parser->left > 0;
    if (parser->header[0] & CONTROL) {
        memcpy(parser->control + parser->control_size, bytes.data, bytes.size);
        parser->control_size += (uint8_t)bytes.size;
        if (parser->left == 0)
            *out = (struct sl__websocket_piece){parser->header[0] & OPCODE,
                                                {parser->control, parser->control_size}};
    } else if (bytes.size > 0) {
        *out = (struct sl__websocket_piece){parser->opcode, bytes};
        parser->opcode = SL__WEBSOCKET_CONTINUATION;
    }
}

sl_status sl__websocket_parse(struct sl__websocket_piece *out, struct sl__websocket_parser *parser,
                              sl_bytes *input)
{
    *out = (struct sl__websocket_piece){0};
    while (!out->bytes.data && input->size > 0) {
        if (!parser->in_payload) {
            if (!take_header_byte(parser, (uint8_t)*input->data))
                return SL_EPROTOCOL;
            *input = sl__bytes_after(*input, 1);
        }
        if (parser->in_payload)
            take_payload(out, parser, input);
    }
    return SL_OK;
}

sl_status sl__websocket_append(struct sl__buffer *out, enum sl__websocket_opcode opcode,
                               sl_bytes head, sl_bytes rest, const uint8_t mask[4])
{
    uint64_t size = (uint64_t)head.size + rest.size;
    uint8_t second = size > UINT16_MAX ? SIZE_IN_8_BYTES : (uint8_t)SL_MIN(size, SIZE_IN_2_BYTES);
    uint8_t header[SL__WEBSOCKET_LONGEST_HEADER] = {(uint8_t)(FINAL | opcode), MASKED | second};
    size_t width = width_of_size(second);

    for (size_t i = 0; i < width; i++)
        header[2 + i] = (uint8_t)(size >> 8 * (width - 1 - i));
    sl__buffer_append(out, header, 2 + width);
    sl__buffer_append(out, mask, 4);
    sl__buffer_append(out, head.data, head.size);
    if (sl__buffer_append(out, rest.data, rest.size) != SL_OK)
        return out->status;

    uint8_t *payload = (uint8_t *)out->data + out->size - size;
    for (size_t i = 0; i < size; i++)
        payload[i] ^= mask[i % 4];
    return SL_OK;
}
