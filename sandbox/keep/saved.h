/* The saved workdir, which stands in for a sandbox that its provider cannot suspend. */
#ifndef SL_SANDBOX_KEEP_SAVED_H
#define SL_SANDBOX_KEEP_SAVED_H

#include "sandbox/keep/picture.h"

/* Whether the workdir is a host's folder, which needs no saving and must not be written over. */
bool sl__workdir_is_mounted(const sl_sandbox *box);

/* As sl__picture_take(), for a sandbox that is about to be destroyed. Its processes are killed
 * first, since a file that they moved meanwhile could be missed. */
sl_status sl__workdir_take(struct sl__picture **out, sl_sandbox *box, sl_registry *registry,
                           sl_deadline deadline, sl_error *err);

/* Overwrite each secret in a developed picture with as many stars. Blocks. */
void sl__picture_blot(struct sl__picture *picture, const char *const *secrets);

/* Write a developed picture as a tar. An sl__write_fn. */
sl_status sl__picture_save(void *picture, int file, sl_error *err);

/* Warn of what a saved picture leaves out. Waits. */
void sl__warn_of_unsaved(const sl_sandbox *box, const struct sl__picture *picture);

/* Make the workdir of a fresh sandbox what the tar at `path` has. Waits. */
sl_status sl__workdir_restore(sl_sandbox *box, const char *path, sl_deadline deadline,
                              sl_error *err);

#endif
