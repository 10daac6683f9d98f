/* Hiding secrets in files that were brought back from a sandbox. */
#ifndef SL_SWEEP_MASK_FILES_H
#define SL_SWEEP_MASK_FILES_H

/* Overwrite each value of `secrets`, a list of one or more "NAME=VALUE", with as many stars, in
 * every file under `path`. It follows no link. Blocks, and returns 0 or an errno. */
int sl__mask_files(const char *path, const char *const *secrets);

#endif
