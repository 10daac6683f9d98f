/* Waiting without a stack. */
#include "runtime/task.h"
#include "support/harness.h"

struct sleeper {
    struct sl__waiters bell;
    sl_deadline deadline;
    bool allowed;
    bool shielded;
    bool rung;
    int calls;
    sl_status status;
};

static sl_status await_bell(void *context, sl_error *err SL_UNUSED)
{
    struct sleeper *sleeper = context;

    sleeper->calls++;
    if (sleeper->shielded)
        sl_shield_enter();
    sl__allow_rest(sleeper->allowed);
    while (sleeper->status == SL_OK && !sleeper->rung)
        sleeper->status = sl__rest(&sleeper->bell, sleeper->deadline);
    sl__allow_rest(false);
    return SL_OK;
}

static sl_scope *put_to_sleep(struct sleeper *sleeper)
{
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, await_bell, sleeper, &err));
    assert_ok(sl_yield());
    return scope;
}

/* Wakes it for nothing, and then for good. */
static int count_calls(struct sleeper sleeper)
{
    sl_scope *scope = put_to_sleep(&sleeper);
    sl_error err;

    assert_true(sl__wake_one(&sleeper.bell));
    assert_ok(sl_yield());
    sleeper.rung = true;
    assert_true(sl__wake_one(&sleeper.bell));
    assert_ok(sl_scope_close(scope, &err));
    assert_ok(sleeper.status);
    return sleeper.calls;
}

static void a_rested_task_starts_afresh(void)
{
    assert_int_equal(count_calls((struct sleeper){.deadline = soon(), .allowed = true}), 3);
}

static void it_is_a_plain_wait_unless_allowed_and_unshielded(void)
{
    struct sleeper shielded = {.deadline = soon(), .allowed = true, .shielded = true};

    assert_int_equal(count_calls((struct sleeper){.deadline = soon()}), 1);
    assert_int_equal(count_calls(shielded), 1);
}

static void a_deadline_ends_a_rest(void)
{
    struct sleeper sleeper = {.deadline = sl_after_ms(5), .allowed = true};
    sl_error err;

    assert_ok(sl_scope_close(put_to_sleep(&sleeper), &err));
    assert_status(sleeper.status, SL_ETIMEDOUT);
    assert_true(sl_now() >= sleeper.deadline);
}

static void cancellation_ends_a_rest(void)
{
    struct sleeper sleeper = {.deadline = SL_FOREVER, .allowed = true};
    sl_scope *scope = put_to_sleep(&sleeper);
    sl_error err;

    sl_scope_cancel(scope);
    assert_ok(sl_scope_close(scope, &err));
    assert_status(sleeper.status, SL_ECANCELED);
    assert_int_equal(sleeper.calls, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_rested_task_starts_afresh),
        task_test(it_is_a_plain_wait_unless_allowed_and_unshielded),
        task_test(a_deadline_ends_a_rest),
        task_test(cancellation_ends_a_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
