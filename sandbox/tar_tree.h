/* Reading a tar archive as the events of a tree stream. */
#ifndef SL_SANDBOX_TAR_TREE_H
#define SL_SANDBOX_TAR_TREE_H

#include "guest/tree.h"

#include <sandloop/error.h>

struct archive;

/* Set `archive`, which is open and stays the caller's, and zero the rest. */
struct sl__tar_reader {
    struct archive *archive;
    bool in_file;
    char path[SL__TREE_PATH];
    char link[SL__TREE_PATH];
    char data[SL__FRAME_PAYLOAD];
};

/* The next event, borrowed until the next call. Paths lose "./" and slashes at either end, so the
 * archive's own root, if it has one, has an empty path. They are otherwise unchecked. */
sl_status sl__tar_next(struct sl__tree_event *out, struct sl__tar_reader *reader, sl_error *err);

#endif
