/* The TLS state of one connection. Nothing here waits.
 *
 * It reads from a non-blocking descriptor, but writes to a buffer, which the caller sends. So
 * mbedTLS is never left half-way through a write, where a read from another task would upset it. */
#ifndef SL_NET_TLS_LINK_H
#define SL_NET_TLS_LINK_H

#include "net/tls.h"
#include "net/url.h"

struct sl__tls_link;

enum {
    SL_TLS_RECORD_SIZE = 16384
};

/* `tls`, which has been loaded, `fd` and `outgoing` are borrowed for the link's life. */
sl_status sl__tls_link_open(struct sl__tls_link **out, struct sl__tls *tls,
                            const struct sl__endpoint *peer, int fd, struct sl__buffer *outgoing,
                            sl_error *err);

/* Accepts NULL. */
void sl__tls_link_close(struct sl__tls_link *link);

/* These two set *blocked when they must be called again once the descriptor is readable.
 * Otherwise the handshake is over, and a read of no bytes is the peer's close_notify. */
sl_status sl__tls_link_handshake(bool *blocked, struct sl__tls_link *link, sl_error *err);
sl_status sl__tls_link_read(size_t *got, bool *blocked, struct sl__tls_link *link, void *buffer,
                            size_t capacity, sl_error *err);

/* Give up its buffers, if it is between records. A read that is blocked does so too. */
void sl__tls_link_shrink(struct sl__tls_link *link);

/* Take one record's worth from the front of *bytes. */
sl_status sl__tls_link_write(struct sl__tls_link *link, sl_bytes *bytes, sl_error *err);

/* Write close_notify. */
sl_status sl__tls_link_end(struct sl__tls_link *link, sl_error *err);

#endif
