#include "providers/local/launcher_file.h"

#include "guest/image.h"
#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Those that packaging/apparmor/sandloop names. */
static const char *const installed[] = {"/usr/local/libexec/sandloop/sandloop-guest",
                                        "/usr/libexec/sandloop/sandloop-guest"};

static bool is_this_build(int fd)
{
    sl_bytes image = sl__guest_image();
    char chunk[16 * 1024];
    size_t done = 0;
    ssize_t size;

    while ((size = read(fd, chunk, sizeof chunk)) > 0) {
        if ((size_t)size > image.size - done || memcmp(chunk, image.data + done, (size_t)size) != 0)
            return false;
        done += (size_t)size;
    }
    return done == image.size;
}

static sl_status open_checked(struct sl__launcher_file *out, const char *path, sl_error *err)
{
    int fd = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

    if (fd < 0)
        return sl__fail_errno(err, SL_EPROVIDER_CONFIG, errno, "open the launcher %s", path);
    if (!is_this_build(fd)) {
        close(fd);
        sl_fail(err, SL_EPROVIDER_CONFIG, "%s is not the launcher of this build of sandloop", path);
        sl__error_suggest(err, "Install this build's sandloop-guest there, or unset "
                               "SANDLOOP_LAUNCHER.");
        return SL_EPROVIDER_CONFIG;
    }
    *out = (struct sl__launcher_file){path, fd};
    snprintf(out->program, sizeof out->program, "/proc/self/fd/%d", fd);
    return SL_OK;
}

sl_status sl__launcher_file_open(struct sl__launcher_file *out, const char *named, sl_error *err)
{
    *out = (struct sl__launcher_file){0};
    if (named)
        return open_checked(out, named, err);
    for (size_t i = 0; i < SL_COUNT(installed) && !out->path; i++)
        open_checked(out, installed[i], NULL);
    return SL_OK;
}

void sl__launcher_file_close(struct sl__launcher_file *file)
{
    if (file->path)
        close(file->fd);
}
