#include "runtime/error.h"
#include "runtime/task.h"

#include <sandloop/sync.h>

#include <stdlib.h>

struct sl_semaphore {
    size_t permits; /* 0 while anyone waits: a released permit goes straight to the first */
    size_t overdrawn;
    struct sl__waiters waiters;
};

sl_status sl_semaphore_open(sl_semaphore **out, size_t permits, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = calloc(1, sizeof **out);
    if (!*out)
        return sl__no_memory(err);
    (*out)->permits = permits;
    return SL_OK;
}

void sl_semaphore_close(sl_semaphore *semaphore)
{
    free(semaphore);
}

sl_status sl_semaphore_acquire(sl_semaphore *semaphore, sl_deadline deadline)
{
    if (!semaphore)
        return SL_EINVAL;
    if (semaphore->permits == 0 || sl_cancelled())
        return sl__wait(&semaphore->waiters, deadline);
    semaphore->permits--;
    return SL_OK;
}

void sl__semaphore_overdraw(sl_semaphore *semaphore)
{
    if (semaphore->permits > 0)
        semaphore->permits--;
    else
        semaphore->overdrawn++;
}

void sl_semaphore_release(sl_semaphore *semaphore)
{
    if (!semaphore)
        return;
    if (semaphore->overdrawn > 0)
        semaphore->overdrawn--;
    else if (!sl__wake_one(&semaphore->waiters))
        semaphore->permits++;
}
