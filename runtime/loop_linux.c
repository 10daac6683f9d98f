/* A loop of our own, for a host without libuv. The host watches libuv's epoll descriptor, and a
 * timer descriptor in that set stands for all that epoll does not see. */
#include "runtime/error.h"
#include "runtime/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    LIBUV_DESCRIPTORS = 6 /* epoll, an eventfd, and a pipe each for the loop and the process */
};

struct sl_loop {
    uv_loop_t uv;
    sl_runtime *runtime; /* NULL once it has closed */
    int alarm;
    uv_poll_t alarm_watcher; /* also keeps the loop alive, or libuv would skip its turns */
    bool stepping;
};

/* libuv aborts if its first loop finds no descriptors, or if it has to close 0, 1 or 2. */
static sl_status check_descriptors(int lowest, sl_error *err)
{
    int trial[LIBUV_DESCRIPTORS];
    size_t count = 0;

    if (lowest <= STDERR_FILENO) {
        sl_fail(err, SL_ESYSTEM, "make a loop: descriptor %d is closed", lowest);
        sl__error_suggest(err, "Open /dev/null in place of a closed stdin, stdout or stderr.");
        return SL_ESYSTEM;
    }
    while (count < SL_COUNT(trial) && (trial[count] = fcntl(lowest, F_DUPFD_CLOEXEC, 0)) >= 0)
        count++;

    sl_status rc =
        count < SL_COUNT(trial) ? sl__fail_errno(err, SL_ESYSTEM, errno, "make a loop") : SL_OK;
    while (count > 0)
        close(trial[--count]);
    return rc;
}

/* Setting the alarm also silences it. The timeout is 0 while tasks are ready, handles are closing,
 * or libuv has changes that it gives to epoll only in its next turn. */
static void set_alarm(sl_loop *loop)
{
    struct itimerspec when = {0};

    uv_update_time(&loop->uv);
    int ms = uv_backend_timeout(&loop->uv);
    if (ms >= 0) /* the nanosecond is there because a time of 0 means never */
        when.it_value = (struct timespec){ms / 1000, ms % 1000 * 1000000L + 1};
    timerfd_settime(loop->alarm, 0, &when, NULL);
}

static void on_alarm(uv_poll_t *watcher SL_UNUSED, int status SL_UNUSED, int events SL_UNUSED)
{
}

static void turn(sl_loop *loop)
{
    loop->stepping = true;
    if (loop->runtime)
        loop->runtime->host_sleeps = false;
    uv_run(&loop->uv, UV_RUN_NOWAIT);
    set_alarm(loop);
    if (loop->runtime)
        loop->runtime->host_sleeps = true;
    loop->stepping = false;
}

static sl_status open_uv(sl_loop *loop, sl_error *err)
{
    int failure = uv_loop_init(&loop->uv);

    if (!failure) {
        failure = uv_poll_init(&loop->uv, &loop->alarm_watcher, loop->alarm);
        if (failure)
            uv_loop_close(&loop->uv);
        else
            uv_poll_start(&loop->alarm_watcher, UV_READABLE, on_alarm);
    }
    return failure ? sl__fail_errno(err, SL_ESYSTEM, -failure, "make a loop") : SL_OK;
}

/* It returns when a runtime that is closing has closed. */
static void close_uv(sl_loop *loop)
{
    loop->stepping = true;
    uv_close((uv_handle_t *)&loop->alarm_watcher, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
}

sl_status sl_loop_open(sl_loop **out, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    *out = NULL;

    sl_loop *loop = calloc(1, sizeof *loop);
    if (!loop)
        return sl__no_memory(err);
    loop->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

    sl_status rc = loop->alarm < 0 ? sl__fail_errno(err, SL_ESYSTEM, errno, "make a loop")
                                   : check_descriptors(loop->alarm, err);
    if (rc == SL_OK)
        rc = open_uv(loop, err);
    if (rc == SL_OK && (rc = sl_runtime_open(&loop->runtime, &loop->uv, err)) != SL_OK)
        close_uv(loop);
    if (rc != SL_OK) {
        if (loop->alarm >= 0)
            close(loop->alarm);
        free(loop);
        return rc;
    }
    loop->runtime->holder = &loop->runtime;
    turn(loop); /* epoll is empty until the first */
    *out = loop;
    return SL_OK;
}

sl_runtime *sl_loop_runtime(const sl_loop *loop)
{
    return loop ? loop->runtime : NULL;
}

int sl_loop_descriptor(const sl_loop *loop)
{
    return loop ? uv_backend_fd(&loop->uv) : -1;
}

static sl_status require_host(const sl_loop *loop, sl_error *err)
{
    if (loop->stepping || sl__current_task())
        return sl_fail(err, SL_EINVAL, "this call runs a loop, so no task or callback may make it");
    return SL_OK;
}

sl_status sl_loop_step(sl_loop *loop, sl_error *err)
{
    if (!loop)
        return sl__missing(err, "loop");

    sl_status rc = require_host(loop, err);
    if (rc == SL_OK)
        turn(loop);
    return rc;
}

sl_status sl_loop_close(sl_loop *loop, sl_error *err)
{
    sl_status rc = loop ? require_host(loop, err) : SL_OK;

    if (!loop || rc != SL_OK)
        return rc;
    if (loop->runtime && !loop->runtime->closing)
        sl_runtime_close(loop->runtime, NULL, NULL);
    close_uv(loop);
    close(loop->alarm);
    free(loop);
    return SL_OK;
}
