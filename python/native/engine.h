/* The library's own thread, which runs one runtime for as long as the process lives.
 *
 * So time limits, leases and clean-up go on while Python is busy, and after its event loop ends. */
#ifndef SL_PYTHON_ENGINE_H
#define SL_PYTHON_ENGINE_H

#include "runtime/buffer.h"

#include <sandloop/feedback.h>
#include <sandloop/runtime.h>

#include <pthread.h>

struct engine {
    sl_loop *loop;
    sl_runtime *runtime;
    pthread_mutex_t lock;
    struct sl__buffer warnings; /* under the lock; each ends with a NUL */
};

/* This process's engine, which the first call starts. Calls must not overlap. */
sl_status engine_get(struct engine **out, sl_error *err);

/* A child of fork() has no use of its parent's engine: the thread is gone, and may hold the lock.
 */
bool engine_is_ours(const struct engine *engine);

void engine_lock(struct engine *engine);
void engine_unlock(struct engine *engine);

/* A listener whose context is the engine. It keeps the first warning of each kind. */
void engine_hear(void *context, const sl_event *event);

/* The warnings since the last call, which the caller frees. */
struct sl__buffer engine_take_warnings(struct engine *engine);

#endif
