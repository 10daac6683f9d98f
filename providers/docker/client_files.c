#include "providers/docker/client_files.h"

#include "formats/utf8.h"
#include "net/ascii.h"
#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int read_to_end(struct sl__buffer *out, int file)
{
    char block[4096];

    for (;;) {
        ssize_t size = read(file, block, sizeof block);

        if (size == 0 || (size < 0 && errno != EINTR))
            return size == 0 ? 0 : errno;
        if (size > 0 && sl__buffer_append(out, block, (size_t)size) != SL_OK)
            return ENOMEM;
        if (out->size > SL_LARGEST_CLIENT_FILE)
            return EFBIG;
    }
}

sl_status sl__client_file_read(struct sl__buffer *out, const char *folder, const char *name,
                               sl_error *err)
{
    struct sl__buffer path = {0};

    if (sl__buffer_printf(&path, "%s/%s", folder, name) != SL_OK)
        return sl__no_memory(err);

    int file = open(path.data, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang us */
    int failure = file < 0 ? errno : read_to_end(out, file);
    sl_status rc = SL_OK;

    if (failure == ENOMEM)
        rc = sl__no_memory(err);
    else if (failure == EFBIG)
        rc = sl_fail(err, SL_ELIMIT, "%s is larger than 1 MiB", path.data);
    else if (failure)
        rc = sl__fail_errno(err, sl__file_status(failure == ENOTDIR ? ENOENT : failure), failure,
                            "read %s", path.data);
    if (file >= 0)
        close(file);
    sl__buffer_free(&path);
    return rc;
}

sl_status sl__client_file_parse(struct sl__json_reply *out, const char *folder, const char *name,
                                sl_error *err)
{
    struct sl__buffer file = {0};
    sl_error failure;
    sl_status rc = folder ? sl__client_file_read(&file, folder, name, &failure) : SL_OK;
    sl_bytes json = sl__buffer_bytes(&file);

    *out = (struct sl__json_reply){0};
    sl__ascii_skip(&json, SL_BYTE_ORDER_MARK);
    if (rc == SL_OK && strspn(json.data, " \t\r\n") < json.size)
        rc = sl__json_reply_parse(out, json, &failure);
    sl__buffer_free(&file);
    if (rc == SL_EPROTOCOL) /* the parser's own words could quote a password */
        return sl_fail(err, SL_EPROVIDER_CONFIG, "%s/%s is not a valid JSON object", folder, name);
    return rc == SL_OK || rc == SL_EFILE_NOT_FOUND ? SL_OK : sl__error_copy(err, &failure);
}
