/* Reading a file or folder from disk as a tree stream. Calls block, and return 0 or an errno. */
#ifndef SL_GUEST_PACK_H
#define SL_GUEST_PACK_H

#include "tree.h"

#include <dirent.h>
#include <sys/types.h>

enum {
    SL__PACK_NESTING = 128
};

struct sl__packer {
    const char *root;
    enum sl__tree_depth depth;
    bool started;
    bool ended;
    int file;     /* whose data comes next, or -1 */
    dev_t device; /* the root's */
    size_t nesting;
    DIR *folders[SL__PACK_NESTING];
    size_t path_lengths[SL__PACK_NESTING];
    char path[SL__TREE_PATH]; /* of the current entry; after a failure, of the one at fault */
};

/* `root` is borrowed. */
void sl__packer_init(struct sl__packer *packer, const char *root, enum sl__tree_depth depth);

/* Put the next frames in `buffer`, which must exceed SL__TREE_ENTRY_FRAME. *size is 0 at the end.
 */
int sl__packer_fill(size_t *size, struct sl__packer *packer, char *buffer, size_t capacity);

void sl__packer_close(struct sl__packer *packer);

#endif
