#include "engine.h"

#include "forked_exit.h"

#include "runtime/error.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>

enum {
    MOST_WARNING_BYTES = 64 * 1024
};

static struct engine *ours;

static void disown(void)
{
    ours = NULL;
}

static void *run_loop(void *loop)
{
    struct pollfd work = {sl_loop_descriptor(loop), POLLIN};

    while (sl_loop_step(loop, NULL) == SL_OK)
        poll(&work, 1, -1);
    return NULL;
}

/* The thread takes no signal, so that one interrupts the thread that Python handles it on. */
static int start_thread(sl_loop *loop)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, NULL, run_loop, loop);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure) {
        pthread_setname_np(thread, "sandloop");
        pthread_detach(thread);
    }
    return failure;
}

static sl_status start(struct engine *engine, sl_error *err)
{
    sl_status rc = sl_loop_open(&engine->loop, err);

    if (rc != SL_OK)
        return rc;
    guard_forked_exit();
    engine->runtime = sl_loop_runtime(engine->loop);
    engine->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;

    int failure = pthread_atfork(NULL, NULL, disown);
    if (!failure)
        failure = start_thread(engine->loop);
    if (!failure)
        return SL_OK;
    sl_loop_close(engine->loop, NULL);
    return sl__fail_errno(err, SL_ESYSTEM, failure, "start sandloop's thread");
}

sl_status engine_get(struct engine **out, sl_error *err)
{
    sl_status rc = SL_OK;

    if (!ours) {
        struct engine *engine = calloc(1, sizeof *engine);

        rc = engine ? start(engine, err) : sl__no_memory(err);
        if (rc == SL_OK)
            ours = engine;
        else
            free(engine);
    }
    *out = ours;
    return rc;
}

bool engine_is_ours(const struct engine *engine)
{
    return engine == ours;
}

void engine_lock(struct engine *engine)
{
    pthread_mutex_lock(&engine->lock);
}

void engine_unlock(struct engine *engine)
{
    pthread_mutex_unlock(&engine->lock);
}

void engine_hear(void *context, const sl_event *event)
{
    struct engine *engine = context;

    if (event->kind != SL_EVENT_DIAGNOSTIC || event->count != 1 || !event->message)
        return;
    engine_lock(engine);
    if (engine->warnings.size < MOST_WARNING_BYTES)
        sl__buffer_append(&engine->warnings, event->message, strlen(event->message) + 1);
    engine_unlock(engine);
}

struct sl__buffer engine_take_warnings(struct engine *engine)
{
    engine_lock(engine);
    struct sl__buffer warnings = engine->warnings;
    engine->warnings = (struct sl__buffer){0};
    engine_unlock(engine);
    return warnings;
}
