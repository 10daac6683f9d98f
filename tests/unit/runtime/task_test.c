/* Tasks, scopes, cancellation, shields and deadlines. */
#include "runtime/task.h"
#include "support/harness.h"

#include <pthread.h>

static sl_status wait_forever(void *ended, sl_error *err SL_UNUSED)
{
    sl_status rc = sl_sleep_until(SL_FOREVER);

    ++*(int *)ended;
    return rc;
}

static sl_status fail_with(void *message, sl_error *err)
{
    return sl_fail(err, SL_EFILE, "%s", (const char *)message);
}

/* Run `fn` as a task that is cancelled before it starts. */
static void run_cancelled(sl_task_fn fn, void *context)
{
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    sl_scope_cancel(scope);
    assert_ok(sl_scope_spawn(scope, fn, context, &err));
    assert_ok(sl_scope_close(scope, &err));
}

static sl_status take_turns(void *trace, sl_error *err SL_UNUSED)
{
    char name[2] = {(char)('a' + strlen(trace))};

    for (int turn = 0; turn < 3; turn++) {
        strcat(trace, name);
        assert_int_equal(sl_yield(), SL_OK);
    }
    return SL_OK;
}

static void children_take_turns_in_order(void)
{
    char trace[16] = "";
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    for (int i = 0; i < 3; i++)
        assert_ok(sl_scope_spawn(scope, take_turns, trace, &err));
    assert_string_equal(trace, "");
    assert_ok(sl_scope_close(scope, &err));
    assert_string_equal(trace, "abcabcabc");
}

static void the_first_failure_cancels_the_rest_and_is_returned(void)
{
    int ended = 0;
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, wait_forever, &ended, &err));
    assert_ok(sl_scope_spawn(scope, fail_with, "first", &err));
    assert_ok(sl_scope_spawn(scope, fail_with, "second", &err));
    assert_status(sl_scope_close(scope, &err), SL_EFILE);
    assert_string_equal(err.message, "first");
    assert_int_equal(ended, 1);
    assert_false(sl_cancelled());
}

static sl_status return_bare(void *status, sl_error *err)
{
    sl_fail(err, SL_EFILE, "an earlier failure that was handled");
    return *(sl_status *)status;
}

static void a_bare_status_does_not_inherit_an_old_message(void)
{
    static const sl_status statuses[] = {SL_ETIMEDOUT, SL_ECANCELED, SL_OK};

    for (size_t i = 0; i < SL_COUNT(statuses); i++) {
        sl_status status = statuses[i];
        sl_error err = {0};
        sl_scope *scope;

        assert_ok(sl_scope_open(&scope, &err));
        assert_ok(sl_scope_spawn(scope, return_bare, &status, &err));
        assert_status(sl_scope_close(scope, &err), status);
        assert_string_equal(err.message, status ? sl_status_describe(status)->meaning : "");
    }
}

static sl_status try_every_wait(void *ran, sl_error *err)
{
    struct sl__waiters nobody = {0};
    sl_semaphore *semaphore;
    sl_stream *stream;
    sl_scope *scope;
    char byte;
    size_t got;

    assert_int_equal(sl_semaphore_open(&semaphore, 1, err), SL_OK);
    assert_int_equal(sl_stream_open(&stream, 0, err), SL_OK);
    assert_int_equal(sl_scope_open(&scope, err), SL_OK);
    for (int round = 0; round < 2; round++) {
        assert_true(sl_cancelled());
        assert_int_equal(sl_yield(), SL_ECANCELED);
        assert_int_equal(sl_sleep_until(0), SL_ECANCELED);
        assert_int_equal(sl__wait(&nobody, SL_FOREVER), SL_ECANCELED);
        assert_int_equal(sl__checkpoint(SL_FOREVER), SL_ECANCELED);
        assert_int_equal(sl_scope_wait(scope, SL_FOREVER), SL_ECANCELED);
        assert_int_equal(sl_semaphore_acquire(semaphore, SL_FOREVER), SL_ECANCELED);
        assert_int_equal(sl_stream_write(stream, sl__text("x"), SL_FOREVER), SL_ECANCELED);
        assert_int_equal(sl_stream_read(&got, stream, &byte, 1, SL_FOREVER), SL_ECANCELED);
    }
    sl_stream_close(stream);
    sl_semaphore_close(semaphore);
    *(bool *)ran = true;
    return sl_scope_close(scope, err);
}

static void cancellation_is_sticky_and_reaches_every_wait(void)
{
    bool ran = false;

    run_cancelled(try_every_wait, &ran);
    assert_true(ran);
}

struct nest {
    int depth;
    int ended;
};

static sl_status nest_deeper(void *context, sl_error *err)
{
    struct nest *nest = context;
    sl_scope *scope;

    assert_int_equal(sl_scope_open(&scope, err), SL_OK);
    assert_int_equal(sl_scope_spawn(scope, wait_forever, &nest->ended, err), SL_OK);
    if (++nest->depth < 50)
        assert_int_equal(sl_scope_spawn(scope, nest_deeper, nest, err), SL_OK);
    return sl_scope_close(scope, err);
}

static void cancellation_reaches_every_descendant(void)
{
    struct nest nest = {0};
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, nest_deeper, &nest, &err));
    while (nest.depth < 50)
        sl_yield();
    assert_status(sl_scope_wait(scope, sl_after_ms(5)), SL_ETIMEDOUT);
    assert_int_equal(nest.ended, 0);
    sl_scope_cancel(scope);
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(nest.ended, 50);
}

static sl_status nap(void *count, sl_error *err SL_UNUSED)
{
    sl_deadline until = sl_after_ms(20);

    assert_int_equal(sl_sleep_until(until), SL_OK);
    assert_true(sl_now() >= until);
    ++*(int *)count;
    return SL_OK;
}

static sl_status clean_up_shielded(void *naps, sl_error *err)
{
    struct sl__waiters nobody = {0};
    sl_scope *scope;

    sl_shield_enter();
    sl_shield_enter();
    assert_int_equal(sl_scope_open(&scope, err), SL_OK);
    assert_int_equal(sl_scope_spawn(scope, nap, naps, err), SL_OK);
    nap(naps, err);
    sl_shield_leave();
    assert_false(sl_cancelled());
    assert_int_equal(sl__wait(&nobody, sl_after_ms(1)), SL_ETIMEDOUT);
    sl_shield_leave();
    assert_true(sl_cancelled());
    return sl_scope_close(scope, err);
}

static void a_shield_holds_off_cancellation_but_not_deadlines(void)
{
    int naps = 0;
    sl_scope *scope;
    sl_error err;

    run_cancelled(clean_up_shielded, &naps);
    assert_int_equal(naps, 2);

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, clean_up_shielded, &naps, &err));
    sl_yield();
    sl_scope_cancel(scope); /* this time, in the middle of the shielded wait */
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(naps, 4);
}

static sl_status forget_a_scope(void *ended, sl_error *err)
{
    sl_scope *scope;

    assert_int_equal(sl_scope_open(&scope, err), SL_OK);
    return sl_scope_spawn(scope, wait_forever, ended, err);
}

static void a_forgotten_scope_is_cancelled_and_awaited(void)
{
    int ended = 0;
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, forget_a_scope, &ended, &err));
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(ended, 1);
}

static sl_status open_detached(void *scope, sl_error *err)
{
    return sl__scope_open_detached(scope, err);
}

static void a_detached_scope_outlives_the_task_that_opened_it(void)
{
    int naps = 0;
    sl_scope *scope;
    sl_error err;

    run_cancelled(open_detached, &scope);
    assert_ok(sl_scope_spawn(scope, nap, &naps, &err));
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(naps, 1);
}

static void a_deadline_is_never_early_even_after_a_long_turn(void)
{
    int naps = 0;

    for (sl_deadline busy_until = sl_after_ms(30); sl_now() < busy_until;)
        continue;
    nap(&naps, NULL);
    assert_true(sl_after_ms(SL_UNLIMITED) == SL_FOREVER);
    assert_true(sl_after_ms(SL_UNLIMITED - 1) == SL_FOREVER);
}

static sl_status spin(void *context SL_UNUSED, sl_error *err SL_UNUSED)
{
    while (sl__checkpoint(SL_FOREVER) == SL_OK)
        continue;
    return SL_OK;
}

static void busy_tasks_do_not_starve_timers(void)
{
    int naps = 0;
    sl_status rc = SL_OK;
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, spin, NULL, &err));
    nap(&naps, &err);
    for (sl_deadline deadline = sl_after_ms(5); rc == SL_OK;)
        rc = sl__checkpoint(deadline);
    assert_int_equal(rc, SL_ETIMEDOUT);
    sl_scope_cancel(scope);
    assert_ok(sl_scope_close(scope, &err));
}

static void ten_thousand_tasks_sleep_at_once(void)
{
    int ended = 0;
    int naps = 0;
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    for (int i = 0; i < 10000; i++)
        assert_ok(sl_scope_spawn(scope, wait_forever, &ended, &err));
    nap(&naps, &err);
    assert_int_equal(ended, 0);
    sl_scope_cancel(scope);
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(ended, 10000);
}

static sl_status sum_across_switches(void *total, sl_error *err SL_UNUSED)
{
    _Alignas(16) double sum = 0;
    double step = *(double *)total;

    for (int i = 0; i < 100; i++) {
        sum += step;
        sl_yield();
    }
    assert_int_equal((uintptr_t)&sum % 16, 0);
    *(double *)total = sum;
    return SL_OK;
}

static void a_switch_keeps_registers_and_alignment(void)
{
    double totals[] = {0.25, 0.5};
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    for (size_t i = 0; i < SL_COUNT(totals); i++)
        assert_ok(sl_scope_spawn(scope, sum_across_switches, &totals[i], &err));
    assert_ok(sl_scope_close(scope, &err));
    assert_true(totals[0] == 25 && totals[1] == 50);
}

static sl_status note_thread(void *thread, sl_error *err)
{
    *(pthread_t *)thread = pthread_self();
    return sl_fail(err, SL_EFILE, "from the pool");
}

static sl_status offload_something(void *context SL_UNUSED, sl_error *err)
{
    pthread_t thread = pthread_self();

    assert_int_equal(sl__offload_status(note_thread, &thread, err), SL_EFILE);
    assert_string_equal(err->message, "from the pool");
    assert_false(pthread_equal(thread, pthread_self()));
    return SL_OK;
}

static void offloaded_work_is_awaited_even_after_cancellation(void)
{
    run_cancelled(offload_something, NULL);
}

static void waiting_outside_a_task_is_refused(void **state SL_UNUSED)
{
    sl_scope *scope;
    sl_error err;

    assert_int_equal(sl_yield(), SL_EINVAL);
    assert_int_equal(sl_sleep_until(SL_FOREVER), SL_EINVAL);
    assert_status(sl_scope_open(&scope, &err), SL_EINVAL);
    assert_null(scope);
    assert_false(sl_cancelled());
    assert_ok(sl_scope_close(NULL, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(children_take_turns_in_order),
        task_test(the_first_failure_cancels_the_rest_and_is_returned),
        task_test(a_bare_status_does_not_inherit_an_old_message),
        task_test(cancellation_is_sticky_and_reaches_every_wait),
        task_test(cancellation_reaches_every_descendant),
        task_test(a_shield_holds_off_cancellation_but_not_deadlines),
        task_test(a_forgotten_scope_is_cancelled_and_awaited),
        task_test(a_detached_scope_outlives_the_task_that_opened_it),
        task_test(a_deadline_is_never_early_even_after_a_long_turn),
        task_test(busy_tasks_do_not_starve_timers),
        task_test(ten_thousand_tasks_sleep_at_once),
        task_test(a_switch_keeps_registers_and_alignment),
        task_test(offloaded_work_is_awaited_even_after_cancellation),
        cmocka_unit_test(waiting_outside_a_task_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
