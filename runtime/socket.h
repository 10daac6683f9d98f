/* A connected socket, or any other descriptor that can be polled, for tasks.
 *
 * It polls and then calls the system itself, rather than using libuv's streams. So no buffer is
 * still in use when a wait is cancelled, and a closed peer never raises SIGPIPE. */
#ifndef SL_RUNTIME_SOCKET_H
#define SL_RUNTIME_SOCKET_H

#include <sandloop/error.h>

struct sl__socket;

/* Makes `fd` non-blocking and takes it over, also on failure. */
sl_status sl__socket_adopt(struct sl__socket **out, int fd, sl_error *err);

/* A connected pair of Unix sockets of `type`. The caller gets the far end as a plain, blocking,
 * close-on-exec descriptor. */
sl_status sl__socket_pair(struct sl__socket **out, int *far_end, int type, sl_error *err);

/* Ends the connection, whoever else has the descriptor. No task may be waiting on it.
 * Accepts NULL. */
void sl__socket_close(struct sl__socket *socket);

int sl__socket_fd(const struct sl__socket *socket);

/* Wait until a call may succeed; it can still find nothing to do. They return a bare status.
 * The first can rest (runtime/task.h). */
sl_status sl__socket_wait_readable(struct sl__socket *socket, sl_deadline deadline);
sl_status sl__socket_wait_writable(struct sl__socket *socket, sl_deadline deadline);

/* Waits for at least one byte; *got is 0 at the end. A reset is SL_ECLOSED. */
sl_status sl__socket_read(size_t *got, struct sl__socket *socket, void *buffer, size_t capacity,
                          sl_deadline deadline, sl_error *err);

/* Waits until all is written. A peer that has gone is SL_ECLOSED. */
sl_status sl__socket_write(struct sl__socket *socket, sl_bytes bytes, sl_deadline deadline,
                           sl_error *err);

/* Send one packet, with a copy of `fd` unless that is -1. */
sl_status sl__socket_send_fd(struct sl__socket *socket, sl_bytes packet, int fd,
                             sl_deadline deadline, sl_error *err);

/* Let the peer read end-of-file. */
void sl__socket_shutdown(struct sl__socket *socket);

/* Whether the peer has closed or shut down its end. Does not wait. */
bool sl__socket_hung_up(const struct sl__socket *socket);

#endif
