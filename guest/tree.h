/* A file or a folder as a stream of frames: the one form in which files cross any provider.
 *
 * Each entry is followed by its data, and the stream closes with an end mark, so that a cut one is
 * never taken for whole. The first entry is the root, whose path is empty. */
#ifndef SL_GUEST_TREE_H
#define SL_GUEST_TREE_H

#include "frame.h"

enum {
    SL__TREE_PATH = 4096, /* with its NUL */
    SL__TREE_ENTRY_HEAD = 21,
    SL__TREE_ENTRY_FRAME = SL__FRAME_HEADER + SL__TREE_ENTRY_HEAD + 2 * SL__TREE_PATH,
    SL__TREE_USUAL_MODE = 1 << 16, /* 0644 for a new file; an existing one keeps its own */
};

enum sl__tree_frame {
    SL__TREE_ENTRY = 1,
    SL__TREE_DATA,
    SL__TREE_END
};

enum sl__tree_kind {
    SL__TREE_FILE = 1,
    SL__TREE_FOLDER,
    SL__TREE_LINK,
    SL__TREE_OTHER,
    SL__TREE_HARD_LINK,   /* `link` is the path of an earlier entry */
    SL__TREE_FOLDER_DONE, /* after its contents, when its mode and time can be set */
};

/* How much of a path to pack. A link at the path itself is followed. */
enum sl__tree_depth {
    SL__DEPTH_SELF = 1, /* its entry alone */
    SL__DEPTH_FILE,     /* a regular file, with its data */
    SL__DEPTH_CHILDREN, /* a folder and its entries, without data */
    SL__DEPTH_ALL,
    /* The same, but what the user may not read, and a folder on another file system, come as
     * SL__TREE_OTHER. */
    SL__DEPTH_OWN,
};

struct sl__tree_entry {
    enum sl__tree_kind kind;
    uint32_t mode;
    uint64_t size;    /* as the file system had it; the data frames are what counts */
    int64_t modified; /* 0 means now */
    const char *path;
    const char *link;
};

struct sl__tree_event {
    enum sl__tree_frame type;
    struct sl__tree_entry entry;
    sl_bytes data;
};

/* Write an entry's frame and return its size, or 0 if a path is too long. */
size_t sl__tree_encode(char out[SL__TREE_ENTRY_FRAME], const struct sl__tree_entry *entry);

/* As sl__frame_parse(). An entry's paths are not checked here: the unpacker does that. */
enum sl__parsed sl__tree_parse(struct sl__tree_event *out, struct sl__frame_parser *parser,
                               sl_bytes *input);

#endif
