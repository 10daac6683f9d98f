#include "sweep/interval.h"

#include "runtime/util.h"
#include "support/harness.h"

#include <math.h>

static struct sl__moments moments_of(const double *values, size_t count)
{
    struct sl__moments moments = {0};

    while (count-- > 0)
        sl__moments_add(&moments, *values++);
    return moments;
}

/* The differences of Student's sleep data, whose interval is in every textbook. */
static void a_mean_has_students_interval(void **state SL_UNUSED)
{
    static const double gains[] = {1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4};
    struct sl__moments moments = moments_of(gains, SL_COUNT(gains));
    struct sl__estimate estimate = sl__estimate_mean(&moments);

    assert_float_equal(estimate.value, 1.58, 1e-6);
    assert_float_equal(estimate.low, 0.7001, 1e-4);
    assert_float_equal(estimate.high, 2.4599, 1e-4);
}

static void too_few_tasks_give_no_bounds_and_equal_ones_give_some_width(void **state SL_UNUSED)
{
    struct sl__moments moments = {0};

    assert_true(isnan(sl__estimate_share(&moments).value));
    sl__moments_add(&moments, 1);
    assert_true(sl__estimate_share(&moments).value == 1 && isnan(sl__estimate_share(&moments).low));
    while (moments.count < 164)
        sl__moments_add(&moments, 1);
    assert_true(sl__estimate_share(&moments).high == 1);
    assert_float_equal(sl__estimate_share(&moments).low, 0.9768, 1e-4);
}

/* Each task has its own chance, evenly spread from 0 to that of the easiest, and five attempts. */
static void the_interval_holds_the_truth_19_times_in_20(void **state SL_UNUSED)
{
    static const struct {
        uint64_t tasks;
        uint64_t easiest_percent;
    } worlds[] = {{10, 100}, {30, 10}, {164, 100}, {164, 6}};
    uint64_t seed = 95;

    for (size_t world = 0; world < SL_COUNT(worlds); world++) {
        double truth = (double)worlds[world].easiest_percent / 200;
        unsigned held = 0;

        for (unsigned trial = 0; trial < 1000; trial++) {
            struct sl__moments moments = {0};

            while (moments.count < worlds[world].tasks) {
                uint64_t chance = random_below(&seed, 100 * worlds[world].easiest_percent + 1);
                unsigned passed = 0;

                for (int attempt = 0; attempt < 5; attempt++)
                    passed += random_below(&seed, 10000) < chance;
                sl__moments_add(&moments, passed / 5.0);
            }

            struct sl__estimate estimate = sl__estimate_share(&moments);
            held += estimate.low <= truth && truth <= estimate.high;
        }
        assert_in_range(held, 930, 985);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mean_has_students_interval),
        cmocka_unit_test(too_few_tasks_give_no_bounds_and_equal_ones_give_some_width),
        cmocka_unit_test(the_interval_holds_the_truth_19_times_in_20),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
