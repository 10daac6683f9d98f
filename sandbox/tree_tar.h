/* Writing the events of a tree stream as a tar archive, in GNU's format. */
#ifndef SL_SANDBOX_TREE_TAR_H
#define SL_SANDBOX_TREE_TAR_H

#include "guest/tree.h"

#include <sandloop/error.h>

struct sl__tar_writer;

struct sl__tar_opts {
    uint32_t uid;
    uint32_t gid;
    bool gzip; /* it takes time, so write such an archive on the pool */
    /* The root's name in the archive, with no slash at either end. It is borrowed. If it is NULL or
     * empty, the root must be a folder, and only its contents are written. */
    const char *prefix;
    /* Takes the next piece, which is never empty. It may wait. */
    sl_status (*write)(void *context, sl_bytes piece, sl_error *err);
    void *context;
};

/* Does not wait. The caller owns *out; on failure it is NULL. */
sl_status sl__tar_writer_open(struct sl__tar_writer **out, const struct sl__tar_opts *opts,
                              sl_error *err);

/* Waits if `write` does, and passes on its error. SL__TREE_END completes the archive. Sockets,
 * pipes and devices are left out. A tar gives a file's size first, so data that does not come to
 * the entry's size is SL_EFILE. After any failure the writer can only be closed. */
sl_status sl__tar_write(struct sl__tar_writer *writer, const struct sl__tree_event *event,
                        sl_error *err);

/* Writes nothing, so an archive that had not ended stays incomplete. Accepts NULL. */
void sl__tar_writer_close(struct sl__tar_writer *writer);

#endif
