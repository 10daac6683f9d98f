/* A checkpoint is a plain tar with these entries, in this order:
 *
 *     version      SL__CHECKPOINT_KIND and SL__CHECKPOINT_VERSION
 *     0.path       the first path, as it was given
 *     0, 0/...     the file or folder that was there; then 1.path, 1, and so on
 *     end          empty: a tar that is cut between two entries would otherwise look whole
 */
#ifndef SL_SANDBOX_CHECKPOINT_FORMAT_H
#define SL_SANDBOX_CHECKPOINT_FORMAT_H

#include <sandloop/error.h>

#define SL__CHECKPOINT_KIND "sandloop checkpoint "
#define SL__CHECKPOINT_VERSION "1\n"

/* Gets one path's tree stream. It may wait. */
typedef sl_status (*sl__checkpoint_part_fn)(void *context, const char *path, sl_bytes tree,
                                            sl_error *err);

/* Hand over each part in turn, or only check them if `on_part` is NULL. Only a task may call it.
 * It yields, and fails with SL_EDATA. */
sl_status sl__read_checkpoint(sl_bytes checkpoint, sl__checkpoint_part_fn on_part, void *context,
                              sl_deadline deadline, sl_error *err);

#endif
