#include "cli/bench/stats.h"
#include "support/harness.h"

static void percentiles_go_by_nearest_rank(void **state SL_UNUSED)
{
    uint64_t us[200];
    struct sl__times times = {us, SL_COUNT(us)};

    for (size_t i = 0; i < times.count; i++)
        us[i] = times.count - i;
    sl__times_sort(times);
    assert_int_equal(sl__times_percentile(times, 0), 1);
    assert_int_equal(sl__times_percentile(times, 50), 100);
    assert_int_equal(sl__times_percentile(times, 95), 190);
    assert_int_equal(sl__times_percentile(times, 99), 198);
    assert_int_equal(sl__times_percentile(times, 100), 200);
}

static void few_times_give_one_of_them(void **state SL_UNUSED)
{
    uint64_t us[] = {UINT64_C(1) << 32, 30, 10};

    assert_int_equal(sl__times_percentile((struct sl__times){us + 1, 1}, 50), 30);
    sl__times_sort((struct sl__times){NULL, 0});
    sl__times_sort((struct sl__times){us, 3});
    assert_int_equal(sl__times_percentile((struct sl__times){us, 2}, 50), 10);
    assert_int_equal(sl__times_percentile((struct sl__times){us, 3}, 50), 30);
    assert_int_equal(sl__times_percentile((struct sl__times){us, 3}, 95), UINT64_C(1) << 32);
}

static void a_bin_holds_its_lower_edge(void **state SL_UNUSED)
{
    static const uint64_t cases[][3] = {
        {0, 0, 10}, {10, 10, 15}, {999, 700, 1000}, {1000, 1000, 1500}, {4000000, 3000000, 5000000},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_int_equal(sl__bin_of(cases[i][0]).from, cases[i][1]);
        assert_int_equal(sl__bin_of(cases[i][0]).to, cases[i][2]);
    }
    assert_int_equal(sl__bin_of(UINT64_MAX - 1).to, UINT64_MAX);
}

static void every_time_is_in_one_bin(void **state SL_UNUSED)
{
    uint64_t seed = 1;
    uint64_t us[1000];
    struct sl__times times = {us, SL_COUNT(us)};
    size_t binned = 0;

    for (size_t i = 0; i < times.count; i++)
        us[i] = random_below(&seed, UINT64_C(2) << random_below(&seed, 30));
    sl__times_sort(times);
    for (struct sl__bin bin = sl__bin_of(0); bin.to < UINT64_MAX; bin = sl__bin_of(bin.to)) {
        size_t expected = 0;

        for (size_t i = 0; i < times.count; i++)
            expected += us[i] >= bin.from && us[i] < bin.to;
        assert_int_equal(sl__times_within(times, bin), expected);
        binned += expected;
    }
    assert_int_equal(binned, times.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_go_by_nearest_rank),
        cmocka_unit_test(few_times_give_one_of_them),
        cmocka_unit_test(a_bin_holds_its_lower_edge),
        cmocka_unit_test(every_time_is_in_one_bin),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
