/* One of a command's streams, on its way to our stdout or stderr.
 *
 * A slow reader slows the command, and gets every byte however long it takes. But a reader that
 * has stalled must not keep us waiting on a command that has timed out, and only the end of the
 * stream tells which of the two it is. So once the command must be over, a spout stops holding it
 * back and keeps the little that remains. */
#ifndef SL_CLI_SPOUT_H
#define SL_CLI_SPOUT_H

#include "runtime/buffer.h"
#include "runtime/stdio_port.h"
#include "runtime/task.h"

/* Set `port` and `over_by`, and leave the rest zero. Calls return a bare status. */
struct sl__spout {
    struct sl__port *port;
    sl_deadline over_by;

    struct sl__buffer kept;
    struct sl__waiters written;
};

/* Waits for room. More output than can have been under way at `over_by` is SL_ECOMMAND_TIMEOUT. */
sl_status sl__spout_write(struct sl__spout *spout, sl_bytes bytes);

/* Wait until a write has failed, which the writer itself would hear of only at its next. */
sl_status sl__spout_await_failure(struct sl__spout *spout);

/* Wait until all has been written, and free what it holds. */
sl_status sl__spout_finish(struct sl__spout *spout, sl_deadline deadline);

#endif
