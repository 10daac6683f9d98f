/* A runtime as its host sees it: starting, posting, closing, threads and stacks. */
#include "runtime/task.h"
#include "support/harness.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

struct host {
    uv_loop_t loop;
    sl_runtime *runtime;
    sl_scope *detached;
    char trace[16];
    sl_error outcome;
};

static void open_host(struct host *host)
{
    sl_error err;

    *host = (struct host){0};
    assert_int_equal(uv_loop_init(&host->loop), 0);
    assert_ok(sl_runtime_open(&host->runtime, &host->loop, &err));
}

static void note(struct host *host, char step)
{
    host->trace[strlen(host->trace)] = step;
}

static void note_closed(void *host)
{
    note(host, 'C');
}

static void note_done(void *context, const sl_error *outcome)
{
    struct host *host = context;

    host->outcome = *outcome;
    note(host, 'D');
}

static sl_task *start(struct host *host, sl_task_fn fn)
{
    sl_task *task;
    sl_error err;

    assert_ok(sl_task_start(&task, host->runtime, fn, note_done, host, &err));
    return task;
}

static void drain(struct host *host)
{
    uv_run(&host->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&host->loop), 0);
}

static void close_host(struct host *host)
{
    sl_runtime_close(host->runtime, note_closed, host);
    drain(host);
}

static sl_status wait_then_clean_up(void *host, sl_error *err SL_UNUSED)
{
    note(host, 'w');
    sl_status rc = sl_sleep_until(SL_FOREVER);
    sl_shield_enter();
    assert_int_equal(sl_sleep_until(sl_after_ms(5)), SL_OK);
    sl_shield_leave();
    note(host, 'c');
    return rc;
}

static void the_host_hears_of_a_cancelled_task(void **state SL_UNUSED)
{
    struct host host;

    open_host(&host);
    assert_int_equal(uv_run(&host.loop, UV_RUN_NOWAIT), 0); /* no task, so not alive */

    sl_task *task = start(&host, wait_then_clean_up);
    assert_string_equal(host.trace, "");
    assert_int_not_equal(uv_run(&host.loop, UV_RUN_NOWAIT), 0);
    sl_task_cancel(task);
    uv_run(&host.loop, UV_RUN_DEFAULT);
    assert_int_equal(host.outcome.status, SL_ECANCELED);
    close_host(&host);
    assert_string_equal(host.trace, "wcDC");
}

static sl_status serve(void *host, sl_error *err SL_UNUSED)
{
    sl_status rc = sl_sleep_until(SL_FOREVER);

    note(host, 's');
    return rc;
}

static sl_status leave_a_server(void *context, sl_error *err)
{
    struct host *host = context;

    assert_int_equal(sl__scope_open_detached(&host->detached, err), SL_OK);
    assert_int_equal(sl_scope_spawn(host->detached, serve, host, err), SL_OK);
    return wait_then_clean_up(host, err);
}

static void note_posted(void *host)
{
    note(host, 'p');
}

static void closing_ends_the_hosts_tasks_before_those_that_serve_them(void **state SL_UNUSED)
{
    struct host host;

    open_host(&host);
    start(&host, leave_a_server);
    uv_run(&host.loop, UV_RUN_NOWAIT);
    close_host(&host);
    assert_string_equal(host.trace, "wcDsC");
}

static void closing_still_runs_posted_work_and_new_tasks(void **state SL_UNUSED)
{
    struct host host;

    open_host(&host);
    assert_int_equal(sl_runtime_post(host.runtime, note_posted, &host), SL_OK);
    close_host(&host);
    assert_string_equal(host.trace, "pC");

    open_host(&host);
    sl_runtime_close(host.runtime, note_closed, &host);
    start(&host, wait_then_clean_up);
    drain(&host);
    assert_string_equal(host.trace, "wcDC");
}

static sl_status close_own_runtime(void *context, sl_error *err)
{
    struct host *host = context;

    sl_runtime_close(host->runtime, note_closed, host);
    return wait_then_clean_up(host, err);
}

static void a_task_may_close_its_own_runtime(void **state SL_UNUSED)
{
    struct host host;

    open_host(&host);
    start(&host, close_own_runtime);
    drain(&host);
    assert_string_equal(host.trace, "wcDC");
}

enum {
    POSTERS = 4,
    LETTERS = 2000
};

struct poster {
    pthread_t thread;
    pthread_t loop_thread;
    sl_runtime *runtime;
    int delivered;
    struct poster *letters[LETTERS]; /* each points back here, and its place is its number */
};

static void deliver(void *context)
{
    struct poster **letter = context;
    struct poster *poster = *letter;

    assert_true(pthread_equal(pthread_self(), poster->loop_thread));
    assert_int_equal(letter - poster->letters, poster->delivered++);
}

static void *post_letters(void *context)
{
    struct poster *poster = context;

    for (int i = 0; i < LETTERS; i++) {
        poster->letters[i] = poster;
        assert_int_equal(sl_runtime_post(poster->runtime, deliver, &poster->letters[i]), SL_OK);
    }
    return NULL;
}

static void posts_from_threads_wake_the_loop_in_order(void **state SL_UNUSED)
{
    static struct poster posters[POSTERS];
    struct host host;

    open_host(&host);
    start(&host, serve);
    for (struct poster *poster = posters; poster < posters + POSTERS; poster++) {
        poster->loop_thread = pthread_self();
        poster->runtime = host.runtime;
        assert_int_equal(pthread_create(&poster->thread, NULL, post_letters, poster), 0);
    }
    for (struct poster *poster = posters; poster < posters + POSTERS; poster++) {
        while (poster->delivered < LETTERS)
            uv_run(&host.loop, UV_RUN_ONCE);
        pthread_join(poster->thread, NULL);
    }
    close_host(&host);
}

static sl_status stay_on_own_loop(void *context, sl_error *err SL_UNUSED)
{
    struct host *host = context;

    for (int i = 0; i < 20000; i++) {
        assert_ptr_equal(sl__loop(), &host->loop);
        assert_int_equal(sl_yield(), SL_OK);
    }
    return SL_OK;
}

static void *run_a_host(void *host)
{
    open_host(host);
    start(host, stay_on_own_loop);
    start(host, stay_on_own_loop);
    uv_run(&((struct host *)host)->loop, UV_RUN_DEFAULT);
    close_host(host);
    return NULL;
}

static void two_runtimes_on_two_threads_do_not_meet(void **state SL_UNUSED)
{
    struct host hosts[2];
    pthread_t other;

    assert_int_equal(pthread_create(&other, NULL, run_a_host, &hosts[0]), 0);
    run_a_host(&hosts[1]);
    pthread_join(other, NULL);
    assert_string_equal(hosts[0].trace, "DDC");
    assert_string_equal(hosts[1].trace, "DDC");
}

/* Shared with the parent: how much of its stack the task had written when it died. */
static volatile size_t *stack_used;

__attribute__((no_sanitize("address"), noinline)) static size_t descend(uintptr_t top)
{
    volatile char frame[1024] = {1};

    *stack_used = top - (uintptr_t)frame;
    return *stack_used < SL_MIB ? descend(top) + (size_t)frame[0] : 0;
}

static sl_status overflow(void *context SL_UNUSED, sl_error *err SL_UNUSED)
{
    descend((uintptr_t)__builtin_frame_address(0));
    return SL_OK;
}

static void an_overflow_faults_before_it_reaches_a_neighbour(void **state SL_UNUSED)
{
    int status;

    stack_used =
        mmap(NULL, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        struct host host;

        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGSEGV, SIG_DFL);
        open_host(&host);
        start(&host, overflow);
        start(&host, serve); /* its stack is mapped just below */
        uv_run(&host.loop, UV_RUN_NOWAIT);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), SIGSEGV);
    assert_in_range(*stack_used, 250 * SL_KIB, 256 * SL_KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overflow_faults_before_it_reaches_a_neighbour),
        cmocka_unit_test(the_host_hears_of_a_cancelled_task),
        cmocka_unit_test(closing_ends_the_hosts_tasks_before_those_that_serve_them),
        cmocka_unit_test(closing_still_runs_posted_work_and_new_tasks),
        cmocka_unit_test(a_task_may_close_its_own_runtime),
        cmocka_unit_test(posts_from_threads_wake_the_loop_in_order),
        cmocka_unit_test(two_runtimes_on_two_threads_do_not_meet),
    };

    setenv("CMOCKA_TEST_ABORT", "1", 1); /* assertions run on other stacks */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
