/* The engine's framing of stdout and stderr on one stream. It does no I/O and copies nothing. */
#ifndef SL_PROVIDERS_DOCKER_DEMUX_H
#define SL_PROVIDERS_DOCKER_DEMUX_H

#include "guest/frame.h"

enum sl__docker_stream {
    SL__DOCKER_STDOUT = 1,
    SL__DOCKER_STDERR,
    SL__DOCKER_ENGINE_ERROR
};

/* A zeroed one is at the start. */
struct sl__demux {
    unsigned char head[8]; /* the stream, three zeros, and a big-endian size */
    size_t have;
    size_t left; /* of the payload */
};

struct sl__docker_piece {
    enum sl__docker_stream stream;
    sl_bytes bytes; /* within the input, and never empty */
};

/* Take the next piece of a payload off the front of `input`. */
enum sl__parsed sl__demux_next(struct sl__docker_piece *out, struct sl__demux *demux,
                               sl_bytes *input);

/* Whether the stream may end here. */
static inline bool sl__demux_between_frames(const struct sl__demux *demux)
{
    return demux->have == 0;
}

#endif
