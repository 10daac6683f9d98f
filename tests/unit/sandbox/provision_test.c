/* Creating and destroying, against a provider that fails to order. */
#include "sandbox/handles.h"
#include "support/fake_driver.h"

#define NEVER_RETRIES "retry_delay=1000s"

struct attempt {
    sl_provider *provider;
    sl_semaphore *slot;
    sl_status status;
};

/* Open a sandbox, use nothing of it, and close it. */
static sl_status live(sl_provider *provider, sl_error *err)
{
    sl_sandbox *box;
    sl_status rc = sl_sandbox_open(&box, provider, NULL, soon(), err);

    assert_int_equal(box != NULL, rc == SL_OK);
    return box ? sl_sandbox_close(box, err) : rc;
}

/* As a scheduler would: it holds a slot throughout, and gives it back whatever happens. */
static sl_status run_attempt(void *context, sl_error *err)
{
    struct attempt *attempt = context;
    sl_sandbox_opts opts = {.size = sizeof opts, .slot = attempt->slot};
    sl_sandbox *box;

    if (attempt->slot)
        assert_int_equal(sl_semaphore_acquire(attempt->slot, soon()), SL_OK);
    attempt->status = sl_sandbox_open(&box, attempt->provider, &opts, SL_FOREVER, err);
    sl_sandbox_close(box, NULL);
    if (attempt->slot)
        sl_semaphore_release(attempt->slot);
    return SL_OK;
}

static sl_scope *begin(struct attempt *attempts, size_t count)
{
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    for (size_t i = 0; i < count; i++)
        assert_ok(sl_scope_spawn(scope, run_attempt, &attempts[i], &err));
    return scope;
}

static void finish(sl_scope *scope)
{
    assert_int_equal(sl_scope_wait(scope, soon()), SL_OK);
    assert_int_equal(sl_scope_close(scope, NULL), SL_OK);
}

static void each_class_of_failure_has_its_course(void)
{
    static const struct {
        uint64_t capabilities;
        struct fake_step creates[5];
        sl_status status;
        const char *calls;
    } cases[] = {
        {SL_CAN_RECONCILE, {{0}}, SL_OK, "create destroy"},
        {SL_CAN_RECONCILE, {FAKE_DENIED}, SL_EAUTH_KEY, "create"},
        {SL_CAN_RECONCILE, {FAKE_REFUSED, FAKE_DENIED}, SL_EAUTH_KEY, "create create"},
        {0,
         {FAKE_LIMITED, FAKE_REFUSED, FAKE_LIMITED},
         SL_OK,
         "create create create create destroy"},
        {0,
         {FAKE_REFUSED, FAKE_REFUSED, FAKE_REFUSED, FAKE_LIMITED},
         SL_OK,
         "create create create create create destroy"},
        {0,
         {FAKE_REFUSED, FAKE_REFUSED, FAKE_REFUSED, FAKE_REFUSED},
         SL_ECONNECT,
         "create create create create"},
        {0, {FAKE_RESET}, SL_ENETWORK, "create"},
        {SL_CAN_RECONCILE, {FAKE_RESET}, SL_OK, "create list create destroy"},
        {SL_CAN_RECONCILE, {FAKE_REPLY_LOST}, SL_OK, "create list remove create destroy"},
        {SL_CAN_RECONCILE,
         {FAKE_REPLY_LOST, FAKE_RESET, FAKE_RESET, FAKE_REPLY_LOST},
         SL_ENETWORK,
         "create list remove create list create list create list remove"},
        {0, {{SL_EGUEST, .effect = FAKE_MAKES_HALF}}, SL_EGUEST, "create destroy"},
        {0,
         {{SL_ENETWORK, SL_FAULT_AMBIGUOUS, .effect = FAKE_MAKES_HALF}},
         SL_OK,
         "create destroy create destroy"},
    };
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        sl_provider *provider = fake_open(cases[i].capabilities, NULL);

        memcpy(fake.script[FAKE_CREATE], cases[i].creates, sizeof cases[i].creates);
        assert_status(live(provider, &err), cases[i].status);
        assert_string_equal(fake.log, cases[i].calls);
        assert_int_equal(fake.warnings, fake.calls[FAKE_CREATE] - 1);
        assert_int_equal(fake_alive(), 0);
        fake_close(provider);
    }
}

static void a_token_lasts_for_the_tries_of_one_sandbox(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
    sl_sandbox *bystander;
    sl_error err;

    fake_script(FAKE_CREATE, {0}, FAKE_REPLY_LOST);
    assert_ok(sl_sandbox_open(&bystander, provider, NULL, soon(), &err));
    assert_ok(live(provider, &err));
    assert_string_not_equal(fake.sandboxes[0].token, fake.sandboxes[1].token);
    assert_string_equal(fake.sandboxes[1].token, fake.sandboxes[2].token);
    assert_false(fake.sandboxes[0].gone);
    assert_ok(sl_sandbox_close(bystander, &err));
    fake_close(provider);
}

static void waits_double_and_are_scattered(void)
{
    sl_provider *provider = fake_open(0, "retry_delay=1s");

    for (unsigned tries = 1; tries <= 3; tries++) {
        uint64_t usual = 500U << tries;
        uint64_t least = UINT64_MAX;
        uint64_t most = 0;

        for (int i = 0; i < 2000; i++) {
            uint64_t wait = sl__backoff_ms(provider, tries, &(sl_error){0});

            least = SL_MIN(least, wait);
            most = SL_MAX(most, wait);
        }
        assert_in_range(least, usual * 5 / 10, usual * 6 / 10);
        assert_in_range(most, usual * 14 / 10, usual * 15 / 10);
    }
    assert_int_equal(sl__backoff_ms(provider, 1, &(sl_error){.retry_after_ms = 9000}), 9000);
    fake_close(provider);
}

static void reconciling_comes_after_the_wait(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, "retry_delay=40ms");
    sl_error err;

    fake_script(FAKE_CREATE, FAKE_REPLY_LOST);
    assert_ok(live(provider, &err));
    assert_true(fake.called_at[FAKE_LIST][0] >= fake.called_at[FAKE_CREATE][0] + 20);
    fake_close(provider);
}

static void retry_after_pauses_every_attempt(void)
{
    sl_provider *provider = fake_open(0, NULL);
    struct attempt attempts[] = {{provider}, {provider}, {provider}};

    fake_script(FAKE_CREATE, {SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT, .retry_after_ms = 200});
    sl_scope *scope = begin(attempts, 1);
    while (fake.warnings == 0)
        sl_yield();
    finish(begin(attempts + 1, 2));
    finish(scope);
    assert_int_equal(fake.calls[FAKE_CREATE], 4);
    assert_true(fake.called_at[FAKE_CREATE][1] >= fake.called_at[FAKE_CREATE][0] + 200);
    for (size_t i = 0; i < SL_COUNT(attempts); i++)
        assert_int_equal(attempts[i].status, SL_OK);
    fake_close(provider);
}

static void a_pause_beyond_the_deadline_fails_at_once(void)
{
    sl_provider *provider = fake_open(0, NULL);
    sl_error err;

    fake_script(FAKE_CREATE, {SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT, .retry_after_ms = 3600000});
    assert_status(live(provider, &err), SL_ERATE_LIMIT);
    assert_status(live(provider, &err), SL_ERATE_LIMIT);
    assert_string_equal(fake.log, "create");
    fake_close(provider);
}

static void assert_one_permit(sl_semaphore *slot)
{
    assert_int_equal(sl_semaphore_acquire(slot, soon()), SL_OK);
    assert_int_equal(sl_semaphore_acquire(slot, sl_after_ms(5)), SL_ETIMEDOUT);
    sl_semaphore_release(slot);
}

static void the_slot_is_lent_out_and_comes_back(void)
{
    static const struct {
        const char *delay;
        bool cancelled;
    } cases[] = {{NEVER_RETRIES, true}, {NULL, true}, {NULL, false}};
    sl_semaphore *slot;
    sl_error err;

    assert_ok(sl_semaphore_open(&slot, 1, &err));
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        struct attempt attempt = {fake_open(0, cases[i].delay), slot};

        fake_script(FAKE_CREATE, FAKE_REFUSED);
        sl_scope *scope = begin(&attempt, 1);
        while (fake.calls[FAKE_CREATE] == 0)
            sl_yield();
        assert_int_equal(sl_semaphore_acquire(slot, soon()), SL_OK);
        sl_sleep_until(sl_after_ms(20));
        assert_string_equal(fake.log, "create"); /* no second try without the slot */

        if (cases[i].cancelled) {
            sl_scope_cancel(scope);
            assert_int_equal(sl_scope_wait(scope, soon()), SL_OK);
            assert_int_equal(sl_semaphore_acquire(slot, sl_after_ms(5)), SL_ETIMEDOUT);
        }
        sl_semaphore_release(slot);
        finish(scope);
        assert_int_equal(attempt.status, cases[i].cancelled ? SL_ECANCELED : SL_OK);
        assert_one_permit(slot);
        fake_close(attempt.provider);
    }
    sl_semaphore_close(slot);
}

static void a_cancelled_create_is_reconciled(void)
{
    struct attempt attempt = {fake_open(SL_CAN_RECONCILE, NULL)};

    fake_script(FAKE_CREATE, FAKE_HANGS);
    sl_scope *scope = begin(&attempt, 1);
    fake_await(FAKE_CREATE, 1);
    sl_scope_cancel(scope);
    finish(scope);
    assert_int_equal(attempt.status, SL_ECANCELED);
    assert_string_equal(fake.log, "create list remove");
    fake_close(attempt.provider);
}

static void a_create_that_hangs_times_out(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, "create_timeout=10ms");
    sl_error err;

    fake_script(FAKE_CREATE, FAKE_HANGS, FAKE_HANGS, FAKE_HANGS, FAKE_HANGS);
    assert_status(live(provider, &err), SL_ETIMEDOUT);
    assert_contains(err.message, "create a sandbox");
    assert_int_equal(fake.calls[FAKE_REMOVE], 4);
    fake_close(provider);
}

static void a_failing_reconcile_stops_with_the_first_error(void)
{
    for (enum fake_call failing = FAKE_LIST; failing <= FAKE_REMOVE; failing++) {
        sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
        sl_error err;

        fake_script(FAKE_CREATE, FAKE_REFUSED, FAKE_REPLY_LOST);
        fake_script(failing, FAKE_RESET, FAKE_RESET, FAKE_RESET);
        assert_status(live(provider, &err), SL_ECONNECT);
        assert_contains(err.message, "create 1 failed");
        assert_int_equal(fake.calls[FAKE_CREATE], 2);
        assert_int_equal(fake_alive(), 1);
        fake_close(provider);
    }
}

static void waiting_for_room_uses_no_try(void)
{
    sl_provider *provider = fake_open(0, NULL);
    sl_error err;

    fake_script(FAKE_CREATE, FAKE_REFUSED, FAKE_REFUSED, FAKE_REFUSED);
    for (size_t i = 3; i < 10; i++)
        fake.script[FAKE_CREATE][i] = (struct fake_step){SL_EQUOTA, SL_FAULT_RATE_LIMIT};
    assert_ok(live(provider, &err));
    assert_int_equal(fake.calls[FAKE_CREATE], 11);
    fake_close(provider);
}

static void check_queue(struct fake_step when_full)
{
    sl_provider *provider = fake_open(0, NEVER_RETRIES);
    struct attempt attempts[] = {{provider}, {provider}, {provider}};
    sl_sandbox *holder;
    sl_error err;

    fake.quota = 1;
    fake.when_full = when_full;
    assert_ok(sl_sandbox_open(&holder, provider, NULL, soon(), &err));
    sl_scope *scope = begin(attempts, SL_COUNT(attempts));
    fake_await(FAKE_CREATE, 2);
    sl_sleep_until(sl_after_ms(20));

    size_t refused = fake.calls[FAKE_CREATE] - 1;
    assert_in_range(refused, 1, SL_COUNT(attempts));

    assert_ok(sl_sandbox_close(holder, &err));
    finish(scope);
    assert_int_equal(fake.calls[FAKE_CREATE], 1 + refused + SL_COUNT(attempts));
    for (size_t i = 0; i < SL_COUNT(attempts); i++)
        assert_int_equal(attempts[i].status, SL_OK);
    fake_close(provider);
}

static void each_close_lets_one_in_from_the_queue(void)
{
    check_queue((struct fake_step){SL_EQUOTA, SL_FAULT_RATE_LIMIT});
}

static void clearing_up_a_refused_create_makes_no_room(void)
{
    check_queue((struct fake_step){SL_EQUOTA, SL_FAULT_RATE_LIMIT, .effect = FAKE_MAKES_HALF});
}

static void a_sandbox_that_appears_late_is_destroyed_at_close(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
    const struct fake_sandbox *of_another_run = fake_plant("a", "b", "c");
    sl_error err;

    fake_script(FAKE_CREATE, {SL_ENETWORK, SL_FAULT_AMBIGUOUS, .effect = FAKE_MAKES_IT_LATE});
    assert_ok(live(provider, &err));
    assert_int_equal(fake_alive(), 2);
    fake.sandboxes[1].hidden = false;
    assert_ok(sl_provider_close(provider, &err));
    assert_int_equal(fake_alive(), 1);
    assert_false(of_another_run->gone);
}

static void a_failing_destroy_is_tried_again(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
    sl_error err;

    fake_script(FAKE_DESTROY, FAKE_RESET);
    fake_script(FAKE_REMOVE, FAKE_LIMITED);
    assert_ok(live(provider, &err));
    fake_close(provider);
    assert_string_equal(fake.log, "create destroy list remove remove");
}

static void a_destroy_that_hangs_is_left_for_the_close(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
    sl_sandbox_opts opts = {.size = sizeof opts, .cleanup_ms = 10};
    sl_sandbox *box;
    sl_error err;

    fake_script(FAKE_DESTROY, FAKE_HANGS);
    fake_script(FAKE_LIST, FAKE_HANGS);
    assert_ok(sl_sandbox_open(&box, provider, &opts, soon(), &err));
    assert_status(sl_sandbox_close(box, &err), SL_ETIMEDOUT);
    fake_close(provider);
}

static void survivors_are_named(void)
{
    sl_provider *provider = fake_open(SL_CAN_RECONCILE, NULL);
    sl_error err;

    fake_script(FAKE_DESTROY, FAKE_RESET, {0}, FAKE_RESET);
    for (size_t i = 0; i < FAKE_SCRIPTED; i++)
        fake.script[FAKE_REMOVE][i] = (struct fake_step)FAKE_RESET;
    assert_status(live(provider, &err), SL_ENETWORK);
    assert_contains(err.message, "destroy sandbox box1");
    assert_ok(live(provider, &err));
    assert_status(live(provider, &err), SL_ENETWORK);

    assert_status(sl_provider_close(provider, &err), SL_ENETWORK);
    assert_contains(err.message, "box1");
    assert_contains(err.message, "box3");
    assert_null(strstr(err.message, "box2"));
    assert_contains(err.suggestion, "sandloop gc --provider fake");
}

static void cancelling_at_any_turn_leaves_nothing(void)
{
    for (int turns = 0; turns < 300; turns += 1 + turns / 8) {
        struct attempt attempt = {fake_open(SL_CAN_RECONCILE, NULL)};

        fake_script(FAKE_CREATE, FAKE_REPLY_LOST,
                    {SL_EGUEST, SL_FAULT_REJECTED, 0, FAKE_MAKES_HALF});
        sl_scope *scope = begin(&attempt, 1);
        for (int i = 0; i < turns; i++)
            sl_yield();
        sl_scope_cancel(scope);
        finish(scope);
        assert_int_equal(fake_alive(), 0);
        fake_close(attempt.provider);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(each_class_of_failure_has_its_course),
        task_test(a_token_lasts_for_the_tries_of_one_sandbox),
        task_test(waits_double_and_are_scattered),
        task_test(reconciling_comes_after_the_wait),
        task_test(retry_after_pauses_every_attempt),
        task_test(a_pause_beyond_the_deadline_fails_at_once),
        task_test(the_slot_is_lent_out_and_comes_back),
        task_test(a_cancelled_create_is_reconciled),
        task_test(a_create_that_hangs_times_out),
        task_test(a_failing_reconcile_stops_with_the_first_error),
        task_test(waiting_for_room_uses_no_try),
        task_test(each_close_lets_one_in_from_the_queue),
        task_test(clearing_up_a_refused_create_makes_no_room),
        task_test(a_sandbox_that_appears_late_is_destroyed_at_close),
        task_test(a_failing_destroy_is_tried_again),
        task_test(a_destroy_that_hangs_is_left_for_the_close),
        task_test(survivors_are_named),
        task_test(cancelling_at_any_turn_leaves_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
