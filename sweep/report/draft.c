#include "sweep/report/draft.h"

#include "formats/host_file.h"
#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static sl_status refuse(const struct sl__draft *draft, int errnum, sl_error *err)
{
    sl_status status =
        sl__fail_errno(err, sl__file_status(errnum), errnum, "write %s", draft->path);

    sl__error_suggest(
        err, "Name a file in a folder that exists, that you may write to and that has room.");
    return status;
}

sl_status sl__draft_open(struct sl__draft *draft, const char *path, sl_error *err)
{
    struct stat info;

    *draft = (struct sl__draft){.path = path, .file = -1};
    if (lstat(path, &info) < 0 || S_ISREG(info.st_mode)) {
        if (sl__buffer_printf(&draft->draft_path, "%s.%d.part", path, (int)getpid()) != SL_OK)
            return sl__no_memory(err);
        path = draft->draft_path.data;
    }
    draft->file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return draft->file < 0 ? refuse(draft, errno, err) : SL_OK;
}

static sl_status flush(struct sl__draft *draft, sl_error *err)
{
    if (draft->text.status != SL_OK)
        return sl__explain(err, draft->text.status);

    int errnum = sl__write_fully(draft->file, sl__buffer_bytes(&draft->text));
    sl__buffer_truncate(&draft->text, 0);
    return errnum != 0 ? refuse(draft, errnum, err) : SL_OK;
}

sl_status sl__draft_spill(struct sl__draft *draft, sl_error *err)
{
    bool due = draft->text.size >= 256 * SL_KIB || draft->text.status != SL_OK;

    return due ? flush(draft, err) : SL_OK;
}

sl_status sl__draft_finish(struct sl__draft *draft, sl_error *err)
{
    sl_status rc = flush(draft, err);

    if (rc != SL_OK)
        return rc;

    int closed = close(draft->file);
    draft->file = -1;
    if (closed < 0 ||
        (draft->draft_path.size > 0 && rename(draft->draft_path.data, draft->path) < 0))
        return refuse(draft, errno, err);
    sl__buffer_free(&draft->draft_path);
    return SL_OK;
}

void sl__draft_close(struct sl__draft *draft)
{
    if (draft->path && draft->file >= 0)
        close(draft->file);
    if (draft->draft_path.size > 0)
        unlink(draft->draft_path.data);
    sl__buffer_free(&draft->draft_path);
    sl__buffer_free(&draft->text);
}
