#include "providers/e2b/envelope.h"

enum {
    FLAG_LAST = 2
};

/* Of the envelope that `bytes` starts with or, if that cannot be told yet, of a header. */
static uint64_t size_needed(sl_bytes bytes)
{
    uint64_t size = 0;

    for (size_t i = 1; i < SL__ENVELOPE_HEADER && bytes.size >= SL__ENVELOPE_HEADER; i++)
        size = size << 8 | (uint8_t)bytes.data[i];
    return SL__ENVELOPE_HEADER + size;
}

static bool is_acceptable(sl_bytes bytes)
{
    return bytes.size == 0 || ((bytes.data[0] & ~FLAG_LAST) == 0 &&
                               size_needed(bytes) <= SL__ENVELOPE_HEADER + SL__LARGEST_ENVELOPE);
}

static sl_bytes take(sl_bytes *input, uint64_t most)
{
    sl_bytes taken = {input->data, (size_t)SL_MIN(input->size, most)};

    *input = sl__bytes_after(*input, taken.size);
    return taken;
}

sl_status sl__envelope_next(struct sl__envelope *out, struct sl__buffer *partial, sl_bytes *input)
{
    *out = (struct sl__envelope){0};
    if (partial->size == size_needed(sl__buffer_bytes(partial)))
        sl__buffer_free(partial);

    bool in_one_piece = partial->size == 0 && input->size >= size_needed(*input);
    sl_bytes held = in_one_piece ? take(input, size_needed(*input)) : sl__buffer_bytes(partial);

    while (is_acceptable(held) && held.size < size_needed(held) && input->size > 0) {
        sl_bytes piece = take(input, size_needed(held) - held.size);

        if (sl__buffer_append(partial, piece.data, piece.size) != SL_OK)
            return SL_ENOMEM;
        held = sl__buffer_bytes(partial);
    }
    if (!is_acceptable(held))
        return SL_EPROTOCOL;
    if (held.size == size_needed(held))
        *out = (struct sl__envelope){true, held.data[0] == FLAG_LAST,
                                     sl__bytes_after(held, SL__ENVELOPE_HEADER)};
    return SL_OK;
}

void sl__envelope_begin(struct sl__buffer *out)
{
    sl__buffer_append(out, (char[SL__ENVELOPE_HEADER]){0}, SL__ENVELOPE_HEADER);
}

void sl__envelope_end(struct sl__buffer *out)
{
    for (size_t i = 1; i < SL__ENVELOPE_HEADER && out->status == SL_OK; i++)
        out->data[i] = (char)((out->size - SL__ENVELOPE_HEADER) >> (8 * (4 - i)));
}
