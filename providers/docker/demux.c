#include "providers/docker/demux.h"

#include "runtime/util.h"

enum {
    SIZE_AT = 4
};

static bool take_head_byte(struct sl__demux *demux, unsigned char byte)
{
    if (demux->have == 0 ? byte > SL__DOCKER_ENGINE_ERROR : demux->have < SIZE_AT && byte != 0)
        return false;
    demux->left = demux->have < SIZE_AT ? 0 : demux->left << 8 | byte;
    demux->head[demux->have++] = byte;
    if (demux->have == sizeof demux->head && demux->left == 0)
        demux->have = 0;
    return true;
}

enum sl__parsed sl__demux_next(struct sl__docker_piece *out, struct sl__demux *demux,
                               sl_bytes *input)
{
    while (input->size > 0 && demux->have < sizeof demux->head) {
        if (!take_head_byte(demux, (unsigned char)*input->data))
            return SL__PARSED_BAD;
        *input = sl__bytes_after(*input, 1);
    }
    if (input->size == 0)
        return SL__PARSED_MORE;

    /* Stream 0 is stdin, whose echo counts as stdout. */
    out->stream = demux->head[0] ? (enum sl__docker_stream)demux->head[0] : SL__DOCKER_STDOUT;
    out->bytes = (sl_bytes){input->data, SL_MIN(input->size, demux->left)};
    *input = sl__bytes_after(*input, out->bytes.size);
    demux->left -= out->bytes.size;
    if (demux->left == 0)
        demux->have = 0;
    return SL__PARSED_ONE;
}
