/* Removing a file or folder from disk. */
#ifndef SL_GUEST_REMOVE_H
#define SL_GUEST_REMOVE_H

/* Removes folders at any depth, locked ones too, and follows no link. Blocks, and returns 0 or an
 * errno. A path that is not there counts as removed. */
int sl__remove_tree(const char *path);

#endif
