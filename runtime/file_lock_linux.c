#include "runtime/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

void sl__unlock_and_close(int fd)
{
    if (fd < 0)
        return;
    flock(fd, LOCK_UN);
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(fd);
}
