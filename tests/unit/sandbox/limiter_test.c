/* The limiter, against an account that has a quota. */
#include "sandbox/limiter.h"
#include "support/harness.h"

enum {
    ATTEMPTS = 200
};

static const sl_error full = {SL_EQUOTA, SL_FAULT_RATE_LIMIT};

struct account {
    struct sl__limiter limiter;
    size_t quota;
    size_t later_quota; /* from the twentieth sandbox on, if it is not 0 */
    size_t live;
    size_t most_live;
    size_t creates;
    size_t arrived;
    size_t made;
    size_t overtaken; /* the most places by which an attempt was served late */
};

static bool create(struct account *account)
{
    bool has_room = account->live < account->quota;

    account->creates++;
    account->live += has_room;
    account->most_live = SL_MAX(account->most_live, account->live);
    sl_yield();
    return has_room;
}

static sl_status attempt(void *context, sl_error *err)
{
    struct account *account = context;
    size_t place = account->arrived++;
    struct sl__turn turn = {0};
    sl_status rc;

    while ((rc = sl__limiter_enter(&account->limiter, &turn, soon(), err)) == SL_OK &&
           !create(account))
        sl__limiter_fail(&account->limiter, &turn, &full);
    if (rc != SL_OK)
        return rc;
    sl__limiter_succeed(&account->limiter, &turn);
    if (account->made > place)
        account->overtaken = SL_MAX(account->overtaken, account->made - place);
    if (++account->made == 20 && account->later_quota)
        account->quota = account->later_quota;

    sl_sleep_until(sl_after_ms(50));
    account->live--;
    sl__limiter_leave(&account->limiter);
    return SL_OK;
}

static void run_attempts(struct account *account, size_t most_live)
{
    sl_scope *scope;
    sl_error err;

    sl__limiter_init(&account->limiter, 2, most_live, 64);
    assert_ok(sl_scope_open(&scope, &err));
    for (size_t i = 0; i < ATTEMPTS; i++)
        assert_ok(sl_scope_spawn(scope, attempt, account, &err));
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(account->made, ATTEMPTS);
    assert_int_equal(account->limiter.live, 0);
}

static void it_settles_at_the_quota_and_keeps_the_order(void)
{
    struct account account = {.quota = 15};

    run_attempts(&account, 0);
    assert_int_equal(account.most_live, 15);
    assert_in_range(account.creates, ATTEMPTS + 1, 2 * ATTEMPTS - 1);
    assert_in_range(account.overtaken, 0, 15);
}

static void it_finds_room_that_others_have_made(void)
{
    struct account account = {.quota = 5, .later_quota = 20};

    run_attempts(&account, 0);
    assert_in_range(account.most_live, 10, 20);
}

static void a_known_bound_costs_no_refusal(void)
{
    struct account account = {.quota = 40};

    run_attempts(&account, 40);
    assert_int_equal(account.creates, ATTEMPTS);
}

static void a_pause_is_honoured_and_no_burst_follows(void)
{
    const sl_error limited = {SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT, .retry_after_ms = 100};
    struct sl__turn turns[3] = {0};
    struct sl__limiter limiter;
    sl_error err;

    sl__limiter_init(&limiter, 1, 0, 0);
    for (size_t i = 0; i < SL_COUNT(turns); i++)
        assert_ok(sl__limiter_enter(&limiter, &turns[i], soon(), &err));

    sl_deadline earliest = sl_after_ms(100);
    for (size_t i = 0; i < SL_COUNT(turns); i++)
        sl__limiter_fail(&limiter, &turns[i], &limited);
    for (size_t i = 0; i < SL_COUNT(turns); i++, earliest += 75) {
        assert_ok(sl__limiter_enter(&limiter, &turns[i], soon(), &err));
        assert_true(sl_now() >= earliest);
    }
}

static void a_pause_beyond_the_deadline_is_not_waited_for(void)
{
    const sl_error limited = {SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT, .retry_after_ms = 3600000};
    struct sl__turn turn = {0};
    struct sl__limiter limiter;
    sl_error err;

    sl__limiter_init(&limiter, 1, 0, 0);
    assert_ok(sl__limiter_enter(&limiter, &turn, soon(), &err));

    sl_deadline earliest = sl_after_ms(limited.retry_after_ms);
    sl__limiter_fail(&limiter, &turn, &limited);
    assert_status(sl__limiter_enter(&limiter, &turn, earliest, &err), SL_ERATE_LIMIT);
}

static void a_wait_for_room_ends_at_its_deadline(void)
{
    struct sl__turn turns[2] = {0};
    struct sl__limiter limiter;
    sl_error err;

    sl__limiter_init(&limiter, 1, 1, 0);
    assert_ok(sl__limiter_enter(&limiter, &turns[0], soon(), &err));
    assert_status(sl__limiter_enter(&limiter, &turns[1], sl_after_ms(5), &err), SL_EQUOTA);
    assert_null(limiter.queue.first);
}

static sl_status begin_destroy(void *limiter, sl_error *err SL_UNUSED)
{
    sl__limiter_begin_destroy(limiter, soon());
    return SL_OK;
}

static void destroys_take_turns_until_their_deadline(void)
{
    struct sl__limiter limiter;
    sl_scope *scope;
    sl_error err;

    sl__limiter_init(&limiter, 1, 0, 1);
    sl__limiter_begin_destroy(&limiter, soon());
    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, begin_destroy, &limiter, &err));
    sl_scope_cancel(scope);
    assert_status(sl_scope_wait(scope, sl_after_ms(2)), SL_ETIMEDOUT);
    sl__limiter_end_destroy(&limiter);
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(limiter.destroying, 1);

    sl__limiter_begin_destroy(&limiter, sl_after_ms(2));
    assert_int_equal(limiter.destroying, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(it_settles_at_the_quota_and_keeps_the_order),
        task_test(it_finds_room_that_others_have_made),
        task_test(a_known_bound_costs_no_refusal),
        task_test(a_pause_is_honoured_and_no_burst_follows),
        task_test(a_pause_beyond_the_deadline_is_not_waited_for),
        task_test(a_wait_for_room_ends_at_its_deadline),
        task_test(destroys_take_turns_until_their_deadline),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
