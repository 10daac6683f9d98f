#include "formats/units.h"

#include "support/harness.h"

struct spelling {
    const char *text;
    uint64_t amount;
};

static void durations_in_the_usual_spellings(void **state SL_UNUSED)
{
    static const struct spelling cases[] = {
        {"3", 3000},
        {"1.1s", 1100},
        {".5", 500},
        {"250ms", 250},
        {" 3 S ", 3000},
        {"2 minutes", 120000},
        {"1h30m", 5400000},
        {"1m 30s", 90000},
        {"1d", 86400000},
        {"0.0001", 1},
        {"1e3", 1000000},
        {"0", 0},
        {"None", SL_UNLIMITED},
    };
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        uint64_t ms = 7;

        assert_ok(sl__duration_parse(&ms, cases[i].text, &err));
        assert_int_equal(ms, cases[i].amount);
    }
}

static void sizes_in_the_usual_spellings(void **state SL_UNUSED)
{
    static const struct spelling cases[] = {
        {"4096", 4096},   {"64k", 64 * SL_KIB},        {"512MB", 512 * SL_MIB},
        {"1G", SL_GIB},   {"1.5 GiB", 3 * SL_GIB / 2}, {"2Gi", 2 * SL_GIB},
        {"10 bytes", 10}, {"unlimited", SL_UNLIMITED},
    };
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        uint64_t bytes = 7;

        assert_ok(sl__size_parse(&bytes, cases[i].text, &err));
        assert_int_equal(bytes, cases[i].amount);
    }
}

static void what_is_unclear_is_refused(void **state SL_UNUSED)
{
    static const char *const cases[] = {"",    "s",    "-1",  "1,5",  "1:30", "1m30",      "1s1m",
                                        "1 2", "0x10", "nan", "1e99", "1e",   "3 furlongs"};
    uint64_t amount;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_status(sl__duration_parse(&amount, cases[i], &err), SL_EINVAL);
        assert_status(sl__size_parse(&amount, cases[i], &err), SL_EINVAL);
        assert_status(sl__count_parse(&amount, cases[i], &err), SL_EINVAL);
        assert_contains(err.message, cases[i]);
    }
}

static void rounding_carries_into_the_next_unit(void **state SL_UNUSED)
{
    assert_string_equal(sl__duration_text(999).text, "999ms");
    assert_string_equal(sl__duration_text(59990).text, "1m");
    assert_string_equal(sl__duration_text(125000).text, "2m05s");
    assert_string_equal(sl__duration_text(3599900).text, "1h");
    assert_string_equal(sl__size_text(1536).text, "1.5 KiB");
    assert_string_equal(sl__size_text(SL_MIB - 1).text, "1 MiB");
}

static void what_is_printed_parses_back_nearly(void **state SL_UNUSED)
{
    uint64_t seed = 1;
    sl_error err;

    for (int i = 0; i < 20000; i++) {
        uint64_t amount = random_below(&seed, UINT64_C(2) << random_below(&seed, 48));
        uint64_t back;

        assert_ok(sl__duration_parse(&back, sl__duration_text(amount).text, &err));
        assert_in_range(back, amount - amount / 19, amount + amount / 19);
        assert_ok(sl__size_parse(&back, sl__size_text(amount).text, &err));
        assert_in_range(back, amount - amount / 19, amount + amount / 19);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_in_the_usual_spellings),
        cmocka_unit_test(sizes_in_the_usual_spellings),
        cmocka_unit_test(what_is_unclear_is_refused),
        cmocka_unit_test(rounding_carries_into_the_next_unit),
        cmocka_unit_test(what_is_printed_parses_back_nearly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
