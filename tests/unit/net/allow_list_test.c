/* The list and the address guard as pure functions: nothing here connects or looks a name up. */
#include "net/allow_list.h"
#include "support/harness.h"

#include <stdio.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool names(const char *item, const char *target)
{
    struct sl__endpoint server;

    return sl__authority_parse(&server, sl__text(target)) &&
           sl__allow_list_names(LIST("other.test", item), &server);
}

static bool admits(const char *item, const char *address)
{
    struct sl__ip ip = sl__ip_parse(address);

    assert_int_not_equal(ip.size, 0);
    return sl__allow_list_admits(LIST(item), &ip, 443);
}

static void an_item_covers_what_it_names(void **state SL_UNUSED)
{
    const char *const cases[][2] = {
        {"a.test", "a.test:1"},         {"A.Test.", "a.TEST:443"},  {"a.test", "a.test.:443"},
        {"a.test:443", "a.test:443"},   {"*.a.test", "b.a.test:1"}, {"*.a.test.:8", "c.b.a.test:8"},
        {"192.0.2.1", "192.0.2.1:443"}, {"::1", "[0::1]:443"},      {"[::1]:80", "[::1]:80"},
    };
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_ok(sl__allow_list_check(LIST(cases[i][0]), &err));
        assert_true(names(cases[i][0], cases[i][1]));
    }
}

static void an_item_covers_nothing_else(void **state SL_UNUSED)
{
    const char *const cases[][2] = {
        {"a.test", "b.a.test:1"},     {"a.test", "ba.test:1"},         {"a.test", "a.test.b:1"},
        {"a.test:443", "a.test:80"},  {"*.a.test", "a.test:1"},        {"*.a.test", "ba.test:1"},
        {"*.a.test", ".a.test:1"},    {"a.test", "a.test..:1"},        {"*.2.1", "192.0.2.1:1"},
        {"a.test", "a.test@b.net:1"}, {"a.test", "b.net/a.test:1"},    {"localhost", "127.0.0.1:1"},
        {"192.0.2.1", "192.0.2.2:1"}, {"192.0.2.1", "[c000:201::]:1"},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++)
        assert_false(names(cases[i][0], cases[i][1]));
}

static void what_is_no_host_is_refused(void **state SL_UNUSED)
{
    const char *const items[] = {
        "",          "*",         "*.",          "a.*.test",        ".a.test",
        "a b",       "a.test/",   "a.test:0",    "a.test:65536",    "10.0.0.0/8",
        "*.1.2.3.4", "https://a", "bücher.test", "me:secret@a.test"};
    const char *many[SL_MOST_ALLOWED_HOSTS + 2] = {0};
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(items); i++) {
        assert_status(sl__allow_list_check(LIST("a.test", items[i]), &err), SL_EINVAL);
        assert_null(strstr(err.message, "secret"));
    }
    for (size_t i = 0; i <= SL_MOST_ALLOWED_HOSTS; i++)
        many[i] = "a.test";
    assert_status(sl__allow_list_check(many, &err), SL_ELIMIT);
    assert_ok(sl__allow_list_check(many + 1, &err));
}

static void a_name_may_lead_only_to_a_public_address(void **state SL_UNUSED)
{
    const char *const public[] = {"192.0.2.1",        "172.15.255.255",     "172.32.0.0",
                                  "100.128.0.0",      "223.255.255.255",    "2001:db8::1",
                                  "::ffff:192.0.2.1", "64:ff9b::192.0.2.1", "2002:c000:201::"};
    const char *const closed[] = {
        "0.0.0.0",
        "127.0.0.1",
        "127.9.9.9",
        "10.1.2.3",
        "172.16.0.0",
        "172.31.255.255",
        "192.168.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1",
        "fd00::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::10.0.0.1",
        "64:ff9b::10.0.0.1",
        "64:ff9b:1::1",
        "2002:a00:1::",
        "2001::1",
    };

    for (size_t i = 0; i < SL_COUNT(public); i++)
        assert_true(admits("a.test", public[i]));
    for (size_t i = 0; i < SL_COUNT(closed); i++) {
        assert_false(admits("a.test", closed[i]));
        assert_true(admits(closed[i], closed[i]));
    }
}

static void localhost_opens_loopback_alone_and_a_port_only_itself(void **state SL_UNUSED)
{
    assert_true(admits("localhost", "127.0.0.1"));
    assert_true(admits("localhost:443", "::1"));
    assert_false(admits("localhost:80", "127.0.0.1"));
    assert_false(admits("localhost", "10.0.0.1"));
    assert_false(admits("localhost", "0.0.0.0"));
    assert_false(admits("*.localhost", "127.0.0.1"));
    assert_false(admits("10.0.0.1:80", "10.0.0.1"));
}

static void a_wildcard_covers_exactly_the_names_under_it(void **state SL_UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 20000; round++) {
        char name[8] = "";
        char target[16];
        size_t length = 1 + random_below(&seed, sizeof name - 1);

        for (size_t i = 0; i < length; i++)
            name[i] = "ab."[random_below(&seed, 3)];
        snprintf(target, sizeof target, "%s:1", name);

        bool well_formed = name[0] != '.' && !strstr(name, "..");
        if (name[length - 1] == '.')
            name[--length] = '\0';
        assert_int_equal(names("*.A.b", target),
                         well_formed && length > 4 && sl__same(name + length - 4, ".a.b"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_item_covers_what_it_names),
        cmocka_unit_test(an_item_covers_nothing_else),
        cmocka_unit_test(what_is_no_host_is_refused),
        cmocka_unit_test(a_name_may_lead_only_to_a_public_address),
        cmocka_unit_test(localhost_opens_loopback_alone_and_a_port_only_itself),
        cmocka_unit_test(a_wildcard_covers_exactly_the_names_under_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
