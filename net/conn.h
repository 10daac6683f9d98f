/* A connection over a Unix socket or TCP, with or without TLS.
 *
 * One task may read while another writes. A failure to connect is SL_FAULT_REJECTED, unless trying
 * again cannot help, as with a bad certificate. A failure after that is SL_FAULT_AMBIGUOUS. */
#ifndef SL_NET_CONN_H
#define SL_NET_CONN_H

#include "net/dns.h"
#include "net/tls.h"

#include <sandloop/runtime.h>

struct sl__conn;

/* These wait, and the caller owns *out. A server that cannot be reached is SL_ECONNECT, and a
 * shortage on this machine, such as of descriptors, is SL_ESYSTEM. */
sl_status sl__conn_open_unix(struct sl__conn **out, const char *path, sl_deadline deadline,
                             sl_error *err);
sl_status sl__conn_open_tcp(struct sl__conn **out, struct sl__dns *dns,
                            const struct sl__endpoint *endpoint, sl_deadline deadline,
                            sl_error *err);

/* Wait for a handshake with `peer`, whose certificate must name its host. `tls` must outlive the
 * connection. After a failure the connection is only good for closing. */
sl_status sl__conn_start_tls(struct sl__conn *conn, struct sl__tls *tls,
                             const struct sl__endpoint *peer, sl_deadline deadline, sl_error *err);

/* No task may be waiting on it. Does not wait. Accepts NULL. */
void sl__conn_close(struct sl__conn *conn);

/* Break it, so that a task that waits on it fails. Does not wait. */
void sl__conn_cut(struct sl__conn *conn);

/* Have sl__conn_close() call `fn`. */
void sl__conn_on_close(struct sl__conn *conn, sl_callback_fn fn, void *context);

/* Waits for at least one byte; *got is 0 at the end. A reset is SL_ECLOSED, and so is TLS that ends
 * without close_notify. A time-out loses nothing, so the call may be made again. */
sl_status sl__conn_read(size_t *got, struct sl__conn *conn, void *buffer, size_t capacity,
                        sl_deadline deadline, sl_error *err);

/* The same without a copy: *out is what has arrived and is not yet consumed, and is empty at the
 * end. It is borrowed until the next peek or read. A waiting connection holds no buffer, and its
 * task can rest (runtime/task.h). */
sl_status sl__conn_peek(sl_bytes *out, struct sl__conn *conn, sl_deadline deadline, sl_error *err);
void sl__conn_consume(struct sl__conn *conn, size_t size);

/* Waits until all is written. A peer that has gone is SL_ECLOSED. */
sl_status sl__conn_write(struct sl__conn *conn, sl_bytes bytes, sl_deadline deadline,
                         sl_error *err);

enum {
    SL_CONN_MAX_PARTS = 4
};

/* The same for several parts at once. It uses them up, so a repeat after a time-out carries on. */
sl_status sl__conn_write_parts(struct sl__conn *conn, sl_bytes *parts, size_t count,
                               sl_deadline deadline, sl_error *err);

/* Let the peer read end-of-file; reading goes on. It counts as a write, and may wait. */
sl_status sl__conn_shutdown(struct sl__conn *conn, sl_deadline deadline, sl_error *err);

/* How many bytes the system has taken to send. What it has not taken cannot have arrived. */
uint64_t sl__conn_sent(const struct sl__conn *conn);

/* Give up the buffers that hold nothing, since it may go unused for long. */
void sl__conn_shrink(struct sl__conn *conn);

/* Whether it is still open and has nothing to read. Does not wait. */
bool sl__conn_is_quiet(struct sl__conn *conn);

#endif
