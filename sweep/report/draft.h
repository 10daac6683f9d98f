/* A file that is written in pieces, and takes its name only once it is whole. All of it blocks, so
 * call it on the pool. */
#ifndef SL_SWEEP_REPORT_DRAFT_H
#define SL_SWEEP_REPORT_DRAFT_H

#include "runtime/buffer.h"

struct sl__draft {
    struct sl__buffer text; /* what has yet to be written */

    const char *path;
    struct sl__buffer draft_path; /* empty if `path` is written in place */
    int file;
};

/* A link or a device is written through, not replaced. `path` is borrowed.
 * Close it even after a failure. */
sl_status sl__draft_open(struct sl__draft *draft, const char *path, sl_error *err);

/* Write `text` and empty it, if it has grown large. */
sl_status sl__draft_spill(struct sl__draft *draft, sl_error *err);

/* Write the rest, and give the file its name. */
sl_status sl__draft_finish(struct sl__draft *draft, sl_error *err);

/* Removes a file that was not finished. A zeroed one may be closed. */
void sl__draft_close(struct sl__draft *draft);

#endif
