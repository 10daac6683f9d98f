/* sl_run() and sl_with_deadline(). */
#include "support/harness.h"

static sl_status nap_and_count(void *count, sl_error *err SL_UNUSED)
{
    sl_status rc = sl_sleep_until(sl_after_ms(2));

    ++*(int *)count;
    return rc;
}

static sl_status refuse(void *context SL_UNUSED, sl_error *err)
{
    return sl_fail(err, SL_ELIMIT, "too much");
}

static void run_returns_as_its_task_does(void **state SL_UNUSED)
{
    sl_error err = {.message = "untouched"};
    int count = 0;

    assert_ok(sl_run(nap_and_count, &count, &err));
    assert_int_equal(count, 1);
    assert_string_equal(err.message, "untouched");
    assert_status(sl_run(refuse, NULL, &err), SL_ELIMIT);
    assert_string_equal(err.message, "too much");
    assert_int_equal(sl_run(refuse, NULL, NULL), SL_ELIMIT);
}

static void a_call_in_time_returns_as_its_function_does(void)
{
    sl_error err;
    int count = 0;

    assert_ok(sl_with_deadline(nap_and_count, &count, soon(), &err));
    assert_int_equal(count, 1);
    assert_status(sl_with_deadline(refuse, NULL, soon(), &err), SL_ELIMIT);
    assert_string_equal(err.message, "too much");
    assert_status(sl_with_deadline(NULL, NULL, soon(), &err), SL_EINVAL);
}

static sl_status hang_then_clean_up(void *count, sl_error *err)
{
    sl_status rc = sl_sleep_until(SL_FOREVER);

    sl_shield_enter();
    assert_int_equal(nap_and_count(count, err), SL_OK);
    sl_shield_leave();
    return rc;
}

static void a_late_call_is_cancelled_and_cleans_up(void)
{
    sl_error err;
    int count = 0;

    assert_status(sl_with_deadline(hang_then_clean_up, &count, sl_after_ms(2), &err), SL_ETIMEDOUT);
    assert_int_equal(err.status, SL_ETIMEDOUT);
    assert_status(sl_with_deadline(hang_then_clean_up, &count, 0, &err), SL_ETIMEDOUT);
    assert_int_equal(count, 2);
    assert_false(sl_cancelled());
}

static sl_status hang_then_return(void *status, sl_error *err SL_UNUSED)
{
    sl_sleep_until(SL_FOREVER);
    return *(sl_status *)status;
}

static void a_late_call_keeps_any_other_status(void)
{
    sl_error err;

    assert_ok(sl_with_deadline(hang_then_return, &(sl_status){SL_OK}, 0, &err));
    assert_status(sl_with_deadline(hang_then_return, &(sl_status){SL_ELOST}, 0, &err), SL_ELOST);
}

static sl_status call_while_cancelled(void *count, sl_error *err)
{
    assert_int_equal(sl_with_deadline(hang_then_clean_up, count, soon(), err), SL_ECANCELED);
    sl_shield_enter();
    assert_int_equal(sl_with_deadline(nap_and_count, count, soon(), err), SL_OK);
    sl_shield_leave();
    return SL_OK;
}

static void cancellation_reaches_a_call_unless_it_is_shielded(void)
{
    sl_error err;
    int count = 0;

    assert_ok(sl_with_deadline(call_while_cancelled, &count, sl_after_ms(2), &err));
    assert_int_equal(count, 2);
}

static void a_call_needs_a_task(void **state SL_UNUSED)
{
    assert_int_equal(sl_with_deadline(refuse, NULL, SL_FOREVER, NULL), SL_EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(run_returns_as_its_task_does),
        task_test(a_call_in_time_returns_as_its_function_does),
        task_test(a_late_call_is_cancelled_and_cleans_up),
        task_test(a_late_call_keeps_any_other_status),
        task_test(cancellation_reaches_a_call_unless_it_is_shielded),
        cmocka_unit_test(a_call_needs_a_task),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
