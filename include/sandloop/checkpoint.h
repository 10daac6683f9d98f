/* Checkpoints: some of a sandbox's files as a tar in memory, which can be stored, and restored into
 * a sandbox of any provider. `opts` may be NULL in both calls. */
#ifndef SANDLOOP_CHECKPOINT_H
#define SANDLOOP_CHECKPOINT_H

#include <sandloop/files.h>

/**
 * Save the files and folders at `paths`, which ends with NULL. A path that is not there is left
 * out. What is kept is as for sl_copy_in(). A tar of more than opts->max_bytes, by default 128 MiB,
 * is SL_EFILE_TOO_LARGE.
 * Waits. The caller owns *out, and ends it with sl_file_free().
 */
SL_API sl_status sl_checkpoint_create(sl_bytes *out, sl_sandbox *box, const char *const *paths,
                                      const sl_file_opts *opts, sl_deadline deadline,
                                      sl_error *err);

/**
 * Put each path back: a relative one under this sandbox's workdir. Folders merge, so files that are
 * not in the checkpoint stay. One that is damaged, or of a later version, is SL_EDATA, and is found
 * out before anything is written.
 * Waits. Keeps nothing.
 */
SL_API sl_status sl_checkpoint_restore(sl_sandbox *box, sl_bytes checkpoint,
                                       const sl_file_opts *opts, sl_deadline deadline,
                                       sl_error *err);

#endif
