/* The digest of what sl_copy_in() would copy. */
#ifndef SL_SWEEP_TREE_DIGEST_H
#define SL_SWEEP_TREE_DIGEST_H

#include "formats/digest.h"

/* Add the names, modes and contents at and under `path`, but not `path` itself or any times.
 * Waits, and heeds cancellation. Whatever cannot be read is SL_EJOB. */
sl_status sl__digest_tree(struct sl__digest *digest, const char *path, sl_error *err);

#endif
