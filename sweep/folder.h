/* A run's folder on disk. Every call here blocks, so make it on the pool. */
#ifndef SL_SWEEP_FOLDER_H
#define SL_SWEEP_FOLDER_H

#include "runtime/util.h"

#include <sandloop/error.h>

struct sl__folder {
    const char *path; /* borrowed */
    int dir;
    int journal; /* locked for as long as it is open */
    uint64_t journal_size;
};

/* Make the folder and take its lock. It is SL_ERUN_FOLDER if the folder has another writer, or a
 * stranger's file that would be replaced. Close *out even after a failure. */
sl_status sl__folder_open(struct sl__folder *out, const char *path, sl_error *err);
void sl__folder_close(struct sl__folder *folder);

/* SL_ERUN_FOLDER if the folder at `path`, which need not exist yet, lies within `input`. */
sl_status sl__folder_check_outside(const char *path, const char *input, sl_error *err);

/* Get ready to write: cut the journal to `size`, end its last line if that needs it, and remove the
 * summary, which is about to be out of date. */
sl_status sl__folder_begin(struct sl__folder *folder, uint64_t size, bool add_newline,
                           sl_error *err);

/* Replace a file at the top, so that a reader sees all of it or none. */
sl_status sl__folder_publish(struct sl__folder *folder, const char *name, sl_bytes contents,
                             sl_error *err);

sl_status sl__folder_write(struct sl__folder *folder, const char *name, sl_bytes contents,
                           sl_error *err);

/* See that all that was written under the folder is on the disk. */
sl_status sl__folder_flush(struct sl__folder *folder, sl_error *err);

/* Add whole lines to results.jsonl and flush them to the disk. A failure adds none. */
sl_status sl__folder_append(struct sl__folder *folder, sl_bytes lines, sl_error *err);

#endif
