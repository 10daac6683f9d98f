#include "net/http.h"
#include "support/harness.h"

#include <stdio.h>

static void urls_are_taken_apart(void **state SL_UNUSED)
{
    const char *const cases[][2] = {
        {"HTTPS://Api.Test", "https||api.test:443||"},
        {"http://a.test:/p/q?x=1?#f", "http||a.test:80|/p/q|?x=1?"},
        {"tcp://[::1]:2376?x", "tcp||[::1]:2376||?x"},
        {"tcp://a_b", "tcp||a_b||"},
        {"http://u:p@ss@a.test:8/@", "http|u:p@ss|a.test:8|/@|"},
        {"unix:///run/a b.sock", "unix|||/run/a b.sock|"},
    };
    struct sl__url url;
    sl_error err;
    char parts[400];

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_ok(sl__url_parse(&url, sl__text(cases[i][0]), &err));
        snprintf(parts, sizeof parts, "%s|%.*s|%s|%.*s|%.*s", url.scheme, (int)url.userinfo.size,
                 url.userinfo.data, sl__endpoint_format(&url.endpoint, 0).text, (int)url.path.size,
                 url.path.data, (int)url.query.size, url.query.data);
        assert_string_equal(parts, cases[i][1]);
    }
}

static void bad_urls_are_refused_unquoted(void **state SL_UNUSED)
{
    const char *const cases[] = {
        "",           "secret",         "://secret",       "http://",         "http://u:secret@",
        "http://a:0", "http://a:65536", "http://a:secret", "http://a b",      "http://a/\r\n",
        "http://::1", "http://[::1",    "http://[::1]x",   "http://[a.test]", "http://a\\b",
    };
    struct sl__url url;
    struct sl__http *http;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_status(sl__url_parse(&url, sl__text(cases[i]), &err), SL_EINVAL);
        assert_null(strstr(err.message, "secret"));
        assert_status(sl__http_open(&http, &(struct sl__http_opts){cases[i]}, &err),
                      SL_EPROVIDER_CONFIG);
    }
}

static void queries_are_built(void **state SL_UNUSED)
{
    struct sl__buffer target = {0};

    sl__url_escape_path(&target, sl__text("/a/b:c?"));
    sl__url_add_query(&target, "k", "a&b=c +");
    sl__url_add_query(&target, "absent", NULL);
    sl__url_add_query(&target, "e", "");
    assert_string_equal(target.data, "/a/b%3Ac%3F?k=a%26b%3Dc%20%2B&e=");
    sl__buffer_free(&target);
}

static void any_bytes_survive_escaping_as_one_segment(void **state SL_UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        char bytes[16];
        sl_bytes text = {bytes, random_below(&seed, sizeof bytes)};
        struct sl__buffer target = {0};
        struct sl__buffer back = {0};

        for (size_t i = 0; i < text.size; i++)
            bytes[i] = (char)(round % 2 ? (int)random_below(&seed, 256)
                                        : "%2e./?"[random_below(&seed, 6)]);
        sl__buffer_puts(&target, "/");
        sl__url_escape(&target, text);
        assert_null(strpbrk(target.data + 1, "/?# "));
        bool dots = sl__bytes_equal(text, sl__text(".")) || sl__bytes_equal(text, sl__text(".."));
        assert_int_equal(sl__url_is_target(sl__buffer_bytes(&target)), !dots);
        sl__url_unescape(&back, sl__text(target.data + 1));
        assert_true(sl__bytes_equal(sl__buffer_bytes(&back), text));
        sl__buffer_free(&target);
        sl__buffer_free(&back);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_taken_apart),
        cmocka_unit_test(bad_urls_are_refused_unquoted),
        cmocka_unit_test(queries_are_built),
        cmocka_unit_test(any_bytes_survive_escaping_as_one_segment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
