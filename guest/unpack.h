/* Writing a tree stream to disk. Calls block, and return 0 or an errno: EXDEV for an entry that
 * leads out of the destination, and EPROTO for a stream that makes no sense. */
#ifndef SL_GUEST_UNPACK_H
#define SL_GUEST_UNPACK_H

#include "tree.h"

#include <sys/types.h>

enum sl__link_policy {
    SL__LINKS_FOLLOW, /* inside a sandbox: paths resolve as they do for a command */
    SL__LINKS_INERT,  /* links may point anywhere, and nothing is written through one */
    SL__LINKS_INSIDE, /* the same, and a link that leads out of the destination is refused */
};

struct sl__unpacker {
    const char *root;
    enum sl__link_policy policy;
    bool started;
    bool ended;
    bool made_root;
    int root_folder; /* or -1 */
    int file;        /* that is being written, or -1 */
    uint32_t file_mode;
    int64_t file_modified;
    char path[SL__TREE_PATH]; /* of the current entry; after a failure, of the one at fault */
    struct sl__frame_parser parser;
};

/* `root` is borrowed. */
void sl__unpacker_init(struct sl__unpacker *unpacker, const char *root,
                       enum sl__link_policy policy);

/* Take the stream in pieces of any size. It was whole if `ended` is set afterwards. */
int sl__unpacker_feed(struct sl__unpacker *unpacker, sl_bytes bytes);

/* Or take it already parsed. */
int sl__unpacker_take(struct sl__unpacker *unpacker, const struct sl__tree_event *event);

void sl__unpacker_close(struct sl__unpacker *unpacker);

/* Make the folders that lead to `path`. */
int sl__make_parents(const char *path);

/* The same with `mode`, less the umask, in place of 0755. */
int sl__make_parents_as(const char *path, mode_t mode);

#endif
