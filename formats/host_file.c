#include "formats/host_file.h"

#include "runtime/error.h"
#include "runtime/task.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

sl_status sl__offload_step(sl_task_fn fn, void *context, sl_error *err)
{
    return sl_cancelled() ? sl__explain(err, SL_ECANCELED) : sl__offload_status(fn, context, err);
}

const char *sl__temp_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

int sl__nameless_file(void)
{
    char name[PATH_MAX];

    snprintf(name, sizeof name, "%s/sandloop-XXXXXX", sl__temp_folder());

    int file = mkostemp(name, O_CLOEXEC);
    if (file >= 0)
        unlink(name);
    return file;
}

int sl__write_fully(int file, sl_bytes bytes)
{
    while (bytes.size > 0) {
        ssize_t written = write(file, bytes.data, bytes.size);

        if (written < 0 && errno != EINTR)
            return errno;
        bytes = sl__bytes_after(bytes, (size_t)SL_MAX(written, 0));
    }
    return 0;
}
