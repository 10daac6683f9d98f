/* What all file operations share: options, retries, and errors that name the path. */
#ifndef SL_SANDBOX_TRANSFER_H
#define SL_SANDBOX_TRANSFER_H

#include "sandbox/handles.h"

#include <sandloop/files.h>

struct sl__transfer {
    sl_sandbox *box;
    const char *verb; /* for errors: "read", "copy to" */
    sl_deadline deadline;
    /* It is a `put` if it produces, a `get` if it consumes, and else a `remove`. */
    struct sl__file_request request;
    /* Optional: called with request.context before each try, and after one that succeeded. */
    void (*rewind)(void *context, const sl_file_opts *opts);
    sl_task_fn finish;
    sl_file_opts opts;
};

sl_status sl__transfer_run(struct sl__transfer *transfer, const sl_file_opts *opts, sl_error *err);

/* For a tree stream that is malformed or cut short. */
sl_status sl__bad_tree(sl_error *err);
sl_status sl__too_large(sl_error *err, uint64_t limit);

#endif
