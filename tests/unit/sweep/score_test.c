#include "sweep/score.h"

#include "support/harness.h"
#include "sweep/verdict.h"

#include <math.h>

static void pass_at_k_is_the_share_of_draws_with_a_pass(void **state SL_UNUSED)
{
    for (unsigned n = 1; n <= 10; n++) {
        for (unsigned c = 0; c <= n; c++) {
            unsigned draws[11] = {0};
            unsigned hits[11] = {0};

            for (unsigned draw = 1; draw < 1U << n; draw++) {
                draws[__builtin_popcount(draw)]++;
                hits[__builtin_popcount(draw)] += (draw & ((1U << c) - 1)) != 0;
            }
            for (unsigned k = 1; k <= n; k++)
                assert_true(fabsl(sl__pass_at_k(n, c, k) * draws[k] - hits[k]) < 1e-9);
        }
    }
}

static void a_lost_sandbox_is_an_error_and_a_crashed_one_a_failure(void **state SL_UNUSED)
{
    static const struct {
        enum sl__phase phase;
        sl_status status;
        sl_verdict verdict;
        const char *reason;
    } cases[] = {
        {SL_PHASE_RUN, SL_ELOST, SL_VERDICT_ERROR, "lost"},
        {SL_PHASE_BUILD, SL_ETIMEDOUT, SL_VERDICT_ERROR, "build"},
        {SL_PHASE_CREATE, SL_ERATE_LIMIT, SL_VERDICT_ERROR, "create"},
        {SL_PHASE_COPY, SL_EFILE_NO_SPACE, SL_VERDICT_ERROR, "copy"},
        {SL_PHASE_SETUP, SL_ECRASHED, SL_VERDICT_ERROR, "setup"},
        {SL_PHASE_RUN, SL_ECRASHED, SL_VERDICT_FAILED, "crashed"},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        struct sl__result result = {0};

        sl__judge_failure(&result, cases[i].phase, false, &(sl_error){cases[i].status});
        assert_int_equal(result.mark.verdict, cases[i].verdict);
        assert_string_equal(result.reason, cases[i].reason);
    }
}

static void only_a_failure_that_all_would_meet_stops_the_run(void **state SL_UNUSED)
{
    const struct sl__plan fixed = {0};
    const struct sl__plan by_task = {.sandbox_varies = true};

    assert_true(sl__dooms_the_run(&(sl_error){SL_EAUTH_KEY}, &by_task, true));
    assert_true(sl__dooms_the_run(&(sl_error){SL_ENO_NAMESPACES}, &by_task, false));
    assert_true(sl__dooms_the_run(&(sl_error){SL_EIMAGE_NOT_FOUND}, &fixed, false));
    assert_false(sl__dooms_the_run(&(sl_error){SL_EIMAGE_NOT_FOUND}, &by_task, false));
    assert_false(sl__dooms_the_run(&(sl_error){SL_ECREATE}, &fixed, true));
    assert_false(sl__dooms_the_run(&(sl_error){SL_ECONNECT, SL_FAULT_REJECTED}, &fixed, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pass_at_k_is_the_share_of_draws_with_a_pass),
        cmocka_unit_test(a_lost_sandbox_is_an_error_and_a_crashed_one_a_failure),
        cmocka_unit_test(only_a_failure_that_all_would_meet_stops_the_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
