/* A host without libuv. It steps only when the descriptor is readable, so a lost wake-up hangs. */
#include "runtime/socket.h"
#include "runtime/task.h"
#include "support/harness.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HANG_MS = 60 * 1000,
    FEW_STEPS = 20,
};

struct host {
    sl_loop *loop;
    sl_runtime *runtime;
    sl_semaphore *semaphore;
    sl_stream *stream;
    int far_end;
    bool done;
    bool closed;
    int posts;
    sl_status status;
};

static int open_host(void **state)
{
    struct host *host = *state = calloc(1, sizeof *host);
    sl_error err;

    assert_ok(sl_loop_open(&host->loop, &err));
    assert_ok(sl_semaphore_open(&host->semaphore, 0, &err));
    assert_ok(sl_stream_open(&host->stream, 1, &err));
    host->runtime = sl_loop_runtime(host->loop);
    return 0;
}

static int close_host(void **state)
{
    struct host *host = *state;
    sl_error err;

    assert_ok(sl_loop_close(host->loop, &err));
    sl_semaphore_close(host->semaphore);
    sl_stream_close(host->stream);
    free(host);
    return 0;
}

static bool readable(const struct host *host, int timeout_ms)
{
    struct pollfd query = {.fd = sl_loop_descriptor(host->loop), .events = POLLIN};

    return poll(&query, 1, timeout_ms) == 1;
}

static int step_until(struct host *host, const bool *condition)
{
    sl_error err;
    int steps = 0;

    for (; !*condition; steps++) {
        assert_true(readable(host, HANG_MS));
        assert_ok(sl_loop_step(host->loop, &err));
    }
    return steps;
}

/* Step until there is nothing to do, which must be soon. */
static void settle(struct host *host)
{
    sl_error err;

    for (int steps = 0; readable(host, 20); steps++) {
        assert_true(steps < FEW_STEPS);
        assert_ok(sl_loop_step(host->loop, &err));
    }
}

static void note_done(void *context, const sl_error *outcome)
{
    struct host *host = context;

    host->status = outcome->status;
    host->done = true;
}

static sl_task *start(struct host *host, sl_task_fn fn)
{
    sl_task *task;
    sl_error err;

    host->done = false;
    assert_ok(sl_task_start(&task, host->runtime, fn, note_done, host, &err));
    return task;
}

static void finish(struct host *host, sl_status expected)
{
    assert_in_range(step_until(host, &host->done), 1, FEW_STEPS);
    assert_int_equal(host->status, expected);
}

static void an_idle_loop_is_not_readable(void **state)
{
    sl_error err;

    assert_false(readable(*state, 20));
    assert_ok(sl_loop_step(((struct host *)*state)->loop, &err));
    assert_false(readable(*state, 20));
}

static sl_status nap(void *context SL_UNUSED, sl_error *err SL_UNUSED)
{
    return sl_sleep_until(sl_after_ms(50));
}

static void a_new_task_and_its_deadline_wake_the_host(void **state)
{
    for (int round = 0; round < 2; round++) {
        start(*state, nap);
        finish(*state, SL_OK);
        settle(*state);
    }
}

static sl_status await_permit(void *host, sl_error *err SL_UNUSED)
{
    return sl_semaphore_acquire(((struct host *)host)->semaphore, sl_after_ms(100 * HANG_MS));
}

static sl_status await_bytes(void *host, sl_error *err SL_UNUSED)
{
    char byte;
    size_t got;

    return sl_stream_read(&got, ((struct host *)host)->stream, &byte, 1, SL_FOREVER);
}

static void calls_between_steps_wake_the_host(void **state)
{
    struct host *host = *state;

    start(host, await_permit);
    settle(host);
    sl_semaphore_release(host->semaphore);
    finish(host, SL_OK);

    sl_task *task = start(host, await_permit);
    settle(host);
    sl_task_cancel(task);
    finish(host, SL_ECANCELED);

    start(host, await_bytes);
    settle(host);
    assert_int_equal(sl_stream_write(host->stream, sl__text("xy"), 0), SL_EINVAL); /* no room */
    assert_false(readable(host, 0));
    assert_int_equal(sl_stream_write(host->stream, sl__text("x"), 0), SL_OK);
    finish(host, SL_OK);

    start(host, await_bytes);
    settle(host);
    sl_stream_end(host->stream);
    finish(host, SL_OK);
}

static void do_nothing(void *context SL_UNUSED)
{
}

/* Woken by the pool, it runs after libuv has polled, so epoll does not yet know of its socket. */
static sl_status read_a_new_socket(void *context, sl_error *err)
{
    struct host *host = context;
    struct sl__socket *socket;
    char byte;
    size_t got;

    assert_int_equal(sl__socket_pair(&socket, &host->far_end, SOCK_STREAM, err), SL_OK);
    sl__offload(do_nothing, NULL);
    host->done = true;

    sl_status rc = sl__socket_read(&got, socket, &byte, 1, SL_FOREVER, err);
    sl__socket_close(socket);
    return rc;
}

static void a_socket_first_watched_late_in_a_step_wakes_the_host(void **state)
{
    struct host *host = *state;

    for (int round = 0; round < 20; round++) {
        start(host, read_a_new_socket);
        step_until(host, &host->done);
        host->done = false;
        assert_int_equal(write(host->far_end, "x", 1), 1);
        finish(host, SL_OK);
        close(host->far_end);
    }
    settle(host);
}

static sl_status spin(void *context SL_UNUSED, sl_error *err SL_UNUSED)
{
    while (sl_yield() == SL_OK)
        continue;
    return SL_ECANCELED;
}

static void a_step_returns_while_a_task_is_still_ready(void **state)
{
    struct host *host = *state;
    sl_task *task = start(host, spin);
    sl_error err;

    for (int steps = 0; steps < FEW_STEPS; steps++) {
        assert_true(readable(host, HANG_MS));
        assert_ok(sl_loop_step(host->loop, &err));
    }
    sl_task_cancel(task);
    finish(host, SL_ECANCELED);
}

static void note_post(void *context)
{
    struct host *host = context;

    host->posts++;
    host->done = true;
}

static void *post(void *host)
{
    assert_int_equal(sl_runtime_post(((struct host *)host)->runtime, note_post, host), SL_OK);
    return NULL;
}

static void a_post_wakes_a_host_that_has_no_task(void **state)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, post, *state), 0);
    finish(*state, SL_OK);
    pthread_join(thread, NULL);
    settle(*state);
}

static sl_status clean_up_slowly(void *host, sl_error *err)
{
    sl_status rc = await_permit(host, err);

    sl_shield_enter();
    assert_int_equal(nap(NULL, err), SL_OK);
    post(host);
    sl_shield_leave();
    return rc;
}

static void note_closed(void *context)
{
    struct host *host = context;

    assert_null(sl_loop_runtime(host->loop));
    assert_int_equal(sl_runtime_post(host->runtime, note_post, host), SL_ECLOSED);
    assert_int_equal(sl_task_start(NULL, host->runtime, nap, NULL, NULL, NULL), SL_ECANCELED);
    host->closed = true;
}

static void the_runtime_can_be_closed_step_by_step(void **state)
{
    struct host *host = *state;

    start(host, clean_up_slowly);
    settle(host);
    sl_runtime_close(host->runtime, note_closed, host);
    step_until(host, &host->closed);
    assert_int_equal(host->status, SL_ECANCELED);
    assert_int_equal(host->posts, 1);
    settle(host);
}

static void closing_the_loop_blocks_until_its_tasks_have_cleaned_up(void **state)
{
    struct host *host = *state;
    sl_error err;

    start(host, clean_up_slowly);
    assert_ok(sl_loop_close(host->loop, &err));
    host->loop = NULL;
    assert_int_equal(host->status, SL_ECANCELED);
    assert_int_equal(host->posts, 1);
}

static void closing_the_loop_finishes_a_close_that_has_begun(void **state)
{
    struct host *host = *state;
    sl_error err;

    start(host, clean_up_slowly);
    sl_runtime_close(host->runtime, note_closed, host);
    assert_ok(sl_loop_close(host->loop, &err));
    host->loop = NULL;
    assert_true(host->closed);
}

static void post_again(void *context)
{
    struct host *host = context;

    host->status = sl_runtime_post(host->runtime, post_again, host);
}

static void posts_that_never_stop_do_not_hold_up_closing(void **state)
{
    struct host *host = *state;

    post_again(host);
    sl_runtime_close(host->runtime, note_closed, host);
    assert_in_range(step_until(host, &host->closed), 1, FEW_STEPS);
    assert_int_equal(host->status, SL_ECLOSED);
}

static void try_to_reenter(void *context)
{
    struct host *host = context;
    sl_error err;

    assert_status(sl_loop_step(host->loop, &err), SL_EINVAL);
    assert_status(sl_loop_close(host->loop, &err), SL_EINVAL);
    host->done = true;
}

static sl_status reenter_from_a_task(void *host, sl_error *err)
{
    try_to_reenter(host);
    return sl_run(nap, NULL, err);
}

static void tasks_and_callbacks_may_not_run_the_loop(void **state)
{
    struct host *host = *state;

    assert_int_equal(sl_runtime_post(host->runtime, try_to_reenter, host), SL_OK);
    finish(host, SL_OK);
    start(host, reenter_from_a_task);
    finish(host, SL_EINVAL);
}

static void null_is_refused_or_ignored(void **state)
{
    struct host *host = *state;
    size_t got;

    assert_int_equal(sl_loop_open(NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_loop_step(NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_loop_close(NULL, NULL), SL_OK);
    assert_int_equal(sl_loop_descriptor(NULL), -1);
    assert_null(sl_loop_runtime(NULL));
    assert_int_equal(sl_run(NULL, NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_runtime_open(NULL, NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_runtime_post(NULL, do_nothing, NULL), SL_EINVAL);
    assert_int_equal(sl_runtime_post(host->runtime, NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_task_start(NULL, NULL, nap, NULL, NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_task_start(NULL, host->runtime, NULL, NULL, NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_scope_open(NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_scope_spawn(NULL, nap, NULL, NULL), SL_EINVAL);
    assert_int_equal(sl_scope_wait(NULL, 0), SL_EINVAL);
    assert_int_equal(sl_semaphore_open(NULL, 0, NULL), SL_EINVAL);
    assert_int_equal(sl_semaphore_acquire(NULL, 0), SL_EINVAL);
    assert_int_equal(sl_stream_open(NULL, 0, NULL), SL_EINVAL);
    assert_int_equal(sl_stream_write(NULL, sl__text("x"), 0), SL_EINVAL);
    assert_int_equal(sl_stream_write(host->stream, (sl_bytes){NULL, 1}, 0), SL_EINVAL);
    assert_int_equal(sl_stream_read(&got, host->stream, NULL, 1, 0), SL_EINVAL);
    sl_task_cancel(NULL);
    sl_scope_cancel(NULL);
    sl_semaphore_release(NULL);
    sl_stream_end(NULL);
}

static void a_closed_stdin_is_an_error_and_not_an_abort(void **state SL_UNUSED)
{
    int saved = dup(STDIN_FILENO);
    sl_loop *loop;
    sl_error err;

    close(STDIN_FILENO);
    assert_status(sl_loop_open(&loop, &err), SL_ESYSTEM);
    assert_contains(err.message, "descriptor 0 is closed");
    assert_null(loop);
    assert_int_equal(dup(saved), STDIN_FILENO);
    close(saved);
}

#define host_test(body) cmocka_unit_test_setup_teardown(body, open_host, close_host)

int main(void)
{
    const struct CMUnitTest tests[] = {
        host_test(an_idle_loop_is_not_readable),
        host_test(a_new_task_and_its_deadline_wake_the_host),
        host_test(calls_between_steps_wake_the_host),
        host_test(a_socket_first_watched_late_in_a_step_wakes_the_host),
        host_test(a_step_returns_while_a_task_is_still_ready),
        host_test(a_post_wakes_a_host_that_has_no_task),
        host_test(the_runtime_can_be_closed_step_by_step),
        host_test(closing_the_loop_blocks_until_its_tasks_have_cleaned_up),
        host_test(closing_the_loop_finishes_a_close_that_has_begun),
        host_test(posts_that_never_stop_do_not_hold_up_closing),
        host_test(tasks_and_callbacks_may_not_run_the_loop),
        host_test(null_is_refused_or_ignored),
        cmocka_unit_test(a_closed_stdin_is_an_error_and_not_an_abort),
    };

    setenv("CMOCKA_TEST_ABORT", "1", 1); /* assertions run on other stacks */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
