#include "forked_exit.h"

#include "runtime/util.h"

#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

static pid_t first_process;

static void do_nothing(uv_work_t *request SL_UNUSED)
{
}

/* Any work has libuv start new threads in place of the parent's. */
static void renew_pool(void)
{
    uv_loop_t loop;
    uv_work_t request;

    if (getpid() == first_process || uv_loop_init(&loop) != 0)
        return;
    uv_queue_work(&loop, &request, do_nothing, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
}

static void install(void)
{
    first_process = getpid();
    atexit(renew_pool); /* which runs before any library's destructor */
}

void guard_forked_exit(void)
{
    static uv_once_t once = UV_ONCE_INIT;

    uv_once(&once, install);
}
