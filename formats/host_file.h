/* Helpers for work on the host's files. */
#ifndef SL_FORMATS_HOST_FILE_H
#define SL_FORMATS_HOST_FILE_H

#include <sandloop/runtime.h>

/* One bounded step of a longer job: sl__offload_status(), unless the task is cancelled. Waits. */
sl_status sl__offload_step(sl_task_fn fn, void *context, sl_error *err);

/* $TMPDIR, or /tmp. */
const char *sl__temp_folder(void);

/* The rest block, so call them on the pool. This one opens a file in TMPDIR that goes when it is
 * closed. It returns -1 with errno set if it cannot. */
int sl__nameless_file(void);

/* Returns 0 or an errno. */
int sl__write_fully(int file, sl_bytes bytes);

#endif
