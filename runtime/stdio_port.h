/* One direction of a descriptor that is shared with other programs, such as stdout.
 *
 * It cannot be made non-blocking without upsetting them, and a stalled one must hold neither the
 * loop nor a thread of libuv's pool. So each port has a thread of its own, which takes no signals:
 * a reader that has gone is SL_ECLOSED, not SIGPIPE. Calls return a bare status. */
#ifndef SL_RUNTIME_STDIO_PORT_H
#define SL_RUNTIME_STDIO_PORT_H

#include <sandloop/error.h>

struct sl__port;

/* `fd` is borrowed. */
sl_status sl__port_open_writer(struct sl__port **out, int fd, sl_error *err);
sl_status sl__port_open_reader(struct sl__port **out, int fd, sl_error *err);

/* Queue `bytes` whole, behind earlier calls. Waits first while 256 KiB are queued.
 * A write that failed earlier gives SL_ECLOSED, SL_EFILE_NO_SPACE or SL_ESYSTEM. */
sl_status sl__port_write(struct sl__port *port, sl_bytes bytes, sl_deadline deadline);

/* Wait until all that is queued has been written. */
sl_status sl__port_flush(struct sl__port *port, sl_deadline deadline);

/* Whether bytes are still queued: a reason to skip output that the next would replace. */
bool sl__port_busy(struct sl__port *port);

/* Whether the descriptor would take more now, so that a delay is not its reader's doing. */
bool sl__port_has_room(const struct sl__port *port);

/* Wait for input. *out is empty at the end, and is borrowed until the next call. */
sl_status sl__port_read(sl_bytes *out, struct sl__port *port, sl_deadline deadline);

/* Drops what is queued and never waits: a thread that is stuck is left to end by itself.
 * Accepts NULL. */
void sl__port_close(struct sl__port *port);

#endif
