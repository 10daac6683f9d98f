#include "cli/spout.h"

#define MOST_KEPT (8 * SL_MIB)

sl_status sl__spout_write(struct sl__spout *spout, sl_bytes bytes)
{
    sl_status rc =
        spout->kept.size ? SL_ETIMEDOUT : sl__port_write(spout->port, bytes, spout->over_by);

    sl__wake_all(&spout->written);
    if (rc != SL_ETIMEDOUT)
        return rc;
    if (spout->kept.size > MOST_KEPT)
        return SL_ECOMMAND_TIMEOUT;
    return sl__buffer_append(&spout->kept, bytes.data, bytes.size);
}

sl_status sl__spout_await_failure(struct sl__spout *spout)
{
    sl_status rc;

    do {
        rc = sl__port_flush(spout->port, SL_FOREVER);
    } while (rc == SL_OK && (rc = sl__wait(&spout->written, SL_FOREVER)) == SL_OK);
    return rc;
}

sl_status sl__spout_finish(struct sl__spout *spout, sl_deadline deadline)
{
    sl_status rc = SL_OK;

    if (spout->kept.size > 0)
        rc = sl__port_write(spout->port, sl__buffer_bytes(&spout->kept), deadline);
    sl__buffer_free(&spout->kept);
    return rc == SL_OK ? sl__port_flush(spout->port, deadline) : rc;
}
