#include "providers/docker/hijack.h"

#include "net/fault.h"

static sl_status broken(sl_error *err, const char *what, sl_bytes words)
{
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                          sl_fail(err, SL_EPROTOCOL, "%s%.*s", what, (int)words.size, words.data));
}

sl_status sl__hijack_read(struct sl__docker_piece *out, struct sl__hijack *hijack,
                          sl_deadline deadline, sl_error *err)
{
    enum sl__parsed parsed = SL__PARSED_MORE;

    *out = (struct sl__docker_piece){0};
    while (parsed == SL__PARSED_MORE) {
        sl_bytes arrived;
        sl_status rc = sl__conn_peek(&arrived, hijack->conn, deadline, err);

        if (rc != SL_OK)
            return sl__closed_as(err, SL_ENETWORK, rc);
        if (arrived.size == 0 && sl__demux_between_frames(&hijack->demux))
            return SL_OK;
        if (arrived.size == 0)
            return broken(err, "the engine's stream ended inside a frame", sl__text(""));

        sl_bytes rest = arrived;
        parsed = sl__demux_next(out, &hijack->demux, &rest);
        sl__conn_consume(hijack->conn, arrived.size - rest.size);
    }
    if (parsed == SL__PARSED_BAD)
        return broken(err, "the engine's stream is not framed", sl__text(""));
    return out->stream == SL__DOCKER_ENGINE_ERROR ? broken(err, "the engine says: ", out->bytes)
                                                  : SL_OK;
}
