#include "agent/lock.h"

#include "runtime/error.h"
#include "runtime/file_lock.h"
#include "runtime/random.h"
#include "runtime/task.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

/* A blocking flock() would hold a thread of the pool, and could not be cancelled. */
enum {
    MOST_PAUSE_MS = 60
};

struct attempt {
    const char *folder;
    int fd;
    int failure;
};

static void try_once(void *context)
{
    struct attempt *attempt = context;

    if (attempt->fd < 0)
        attempt->fd = open(attempt->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    attempt->failure = attempt->fd < 0 || flock(attempt->fd, LOCK_EX | LOCK_NB) != 0 ? errno : 0;
}

sl_status sl__lock_take(int *out, const char *folder, sl_deadline deadline, sl_error *err)
{
    struct attempt attempt = {folder, -1};
    sl_status rc = SL_OK;

    sl__offload(try_once, &attempt);
    while (rc == SL_OK && attempt.failure == EWOULDBLOCK) {
        uint64_t pause_ms = 1 + (uint64_t)(sl__random_fraction() * MOST_PAUSE_MS);

        if (sl_now() >= deadline)
            rc = sl_fail(err, SL_ETIMEDOUT, "another process holds the lock on %s", folder);
        else
            rc = sl__explain(err, sl_sleep_until(sl_after_ms(pause_ms)));
        if (rc == SL_OK)
            sl__offload(try_once, &attempt);
    }
    if (rc == SL_OK && attempt.failure)
        rc = sl__fail_errno(err, sl__file_status(attempt.failure), attempt.failure, "lock %s",
                            folder);
    if (rc != SL_OK)
        sl__lock_release(&attempt.fd);
    *out = attempt.fd;
    return rc;
}

void sl__lock_release(int *lock)
{
    sl__unlock_and_close(*lock);
    *lock = -1;
}
