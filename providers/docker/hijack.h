/* A hijacked connection: raw stdin one way, and framed output the other. */
#ifndef SL_PROVIDERS_DOCKER_HIJACK_H
#define SL_PROVIDERS_DOCKER_HIJACK_H

#include "net/conn.h"
#include "providers/docker/demux.h"

struct sl__hijack {
    struct sl__conn *conn;
    struct sl__demux demux;
};

/* Wait for stdout or stderr, which is borrowed until the next call, and empty at the end.
 * An error of the engine's, or an end inside a frame, is a failure. */
sl_status sl__hijack_read(struct sl__docker_piece *out, struct sl__hijack *hijack,
                          sl_deadline deadline, sl_error *err);

#endif
