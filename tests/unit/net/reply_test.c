/* Parsing a response, and classing its status. */
#include "net/reply.h"
#include "support/harness.h"

#include <stdio.h>

#define OK "HTTP/1.1 200 OK\r\nEmpty:\r\nX-Name:  a b \r\n"
#define CHUNKED OK "Transfer-Encoding: chunked\r\n\r\n"

static struct sl__reply reply;
static sl_error err;
static uint64_t seed = 1;

/* Feed *text in random pieces and then its end, leaving in *text what the reply did not use. */
static sl_status parse(sl_bytes *text, enum sl__reply_kind kind)
{
    sl_status rc = SL_OK;

    sl__http_response_free(&reply.response);
    sl__reply_init(&reply, kind);
    while (rc == SL_OK && reply.phase <= SL_REPLY_IN_BODY) {
        size_t size = 1 + random_below(&seed, random_below(&seed, 2) ? 3 : 200);
        sl_bytes input = {text->data, SL_MIN(size, text->size)};
        sl_bytes piece;

        rc = sl__reply_feed(&piece, &reply, &input, &err);
        sl__buffer_append(&reply.response.body, piece.data, piece.size);
        *text = sl__bytes_after(*text, (size_t)(input.data - text->data));
    }
    return rc;
}

static void any_split_gives_the_same_reply(void **state SL_UNUSED)
{
    const struct {
        const char *text, *body, *rest;
        enum sl__reply_kind kind;
        enum sl__reply_phase phase;
    } cases[] = {
        {OK "Content-Length: 2\r\n\r\nhi!", "hi", "!", SL_REPLY_TO_PLAIN, SL_REPLY_ENDED},
        {OK "Content-Length: 0\r\n\r\n!", "", "!", SL_REPLY_TO_PLAIN, SL_REPLY_ENDED},
        {OK "\r\nto the end", "to the end", "", SL_REPLY_TO_PLAIN, SL_REPLY_ENDED},
        {CHUNKED "1\r\na\r\n2;x=y\r\nbc\r\n3\r\ndef\r\n0\r\nLate: 1\r\n\r\n!", "abcdef", "!",
         SL_REPLY_TO_PLAIN, SL_REPLY_ENDED},
        {"HTTP/1.1 103 Hints\r\nLate: 1\r\n\r\n" CHUNKED "0\r\n\r\n", "", "", SL_REPLY_TO_PLAIN,
         SL_REPLY_ENDED},
        {"HTTP/1.1 304 Same\r\nEmpty: \r\nX-Name: a b\r\nContent-Length: 9\r\n\r\n!", "", "!",
         SL_REPLY_TO_PLAIN, SL_REPLY_ENDED},
        {CHUNKED "!", "", "!", SL_REPLY_TO_HEAD, SL_REPLY_ENDED},
        {OK "\r\n\nraw", "", "\nraw", SL_REPLY_TO_UPGRADE, SL_REPLY_SWITCHED},
        {"HTTP/1.1 101 UPGRADED\r\nEmpty:\r\nX-Name: a b\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
         "\r\nraw",
         "", "raw", SL_REPLY_TO_UPGRADE, SL_REPLY_SWITCHED},
        {OK "Content-Length: 2\r\n\r\nno", "no", "", SL_REPLY_TO_UPGRADE, SL_REPLY_ENDED},
        {OK "Content-Length: 2\r\n\r\nraw", "", "raw", SL_REPLY_TO_CONNECT, SL_REPLY_SWITCHED},
    };

    for (size_t round = 0; round < 500 * SL_COUNT(cases); round++) {
        size_t i = round % SL_COUNT(cases);
        sl_bytes text = sl__text(cases[i].text);

        assert_ok(parse(&text, cases[i].kind));
        assert_string_equal(reply.response.body.data, cases[i].body);
        assert_string_equal(text.data, cases[i].rest);
        assert_int_equal(reply.phase, cases[i].phase);
        assert_string_equal(sl__http_header(&reply.response, "x-name"), "a b");
        assert_string_equal(sl__http_header(&reply.response, "Empty"), "");
        assert_null(sl__http_header(&reply.response, "Late"));
    }
}

static void a_reply_cut_anywhere_is_an_error(void **state SL_UNUSED)
{
    const char *const texts[] = {OK "Content-Length: 2\r\n\r\nhi", CHUNKED "1\r\na\r\n0\r\n\r\n"};

    for (size_t i = 0; i < SL_COUNT(texts); i++) {
        for (size_t size = 0; size < strlen(texts[i]); size++)
            assert_status(parse(&(sl_bytes){texts[i], size}, SL_REPLY_TO_PLAIN), SL_ENETWORK);
    }
}

static void unclear_framing_is_refused(void **state SL_UNUSED)
{
    const char *const texts[] = {
        OK "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        OK "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        OK "Content-Length: -1\r\n\r\n",
        CHUNKED "fffffffffffffffff\r\n",
    };

    for (size_t i = 0; i < SL_COUNT(texts); i++) {
        sl_bytes text = sl__text(texts[i]);

        assert_status(parse(&text, SL_REPLY_TO_PLAIN), SL_EPROTOCOL);
    }
}

static void endless_framing_is_refused(void **state SL_UNUSED)
{
    const char *const cases[][2] = {
        {OK, "A: b\r\n"}, {"", "HTTP/1.1 100 Go\r\n\r\n"}, {CHUNKED "0\r\n", "A: b\r\n"}};

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        struct sl__buffer text = {0};

        sl__buffer_puts(&text, cases[i][0]);
        while (text.size < 2 * (size_t)SL_REPLY_MAX_FRAMING)
            sl__buffer_puts(&text, cases[i][1]);
        assert_status(parse(&(sl_bytes){text.data, text.size}, SL_REPLY_TO_PLAIN), SL_EPROTOCOL);
        assert_contains(err.message, "64 KiB");
        sl__buffer_free(&text);
    }
}

static sl_status check(int status, const char *headers)
{
    char text[256];

    snprintf(text, sizeof text, "HTTP/1.1 %d X\r\n%s\r\n", status, headers);
    assert_ok(parse(&(sl_bytes){text, strlen(text)}, SL_REPLY_TO_HEAD));
    return sl__http_check(&reply.response, sl__text("no\x1b[2J\nway\n"), &err);
}

static void statuses_are_classed(void **state SL_UNUSED)
{
    const struct {
        int code;
        sl_status status;
        sl_fault fault;
    } cases[] = {
        {302, SL_EPROVIDER, SL_FAULT_PERMANENT},          {401, SL_EAUTH, SL_FAULT_PERMANENT},
        {404, SL_EPROVIDER_RESOURCE, SL_FAULT_PERMANENT}, {408, SL_ETIMEDOUT, SL_FAULT_AMBIGUOUS},
        {429, SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT},       {503, SL_EPROVIDER, SL_FAULT_AMBIGUOUS},
    };

    assert_ok(check(204, ""));
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_status(check(cases[i].code, ""), cases[i].status);
        assert_int_equal(err.fault, cases[i].fault);
    }
    assert_string_equal(err.message, "the server answered 503: no [2J way");
}

static void retry_after_is_seconds_or_a_date(void **state SL_UNUSED)
{
    const struct {
        const char *value;
        uint64_t seconds;
    } cases[] = {
        {"2", 2},
        {"99999999999999999999999", 86400},
        {"-1", 0},
        {"soon", 0},
        {"Sun, 06 Nov 1994 08:50:07 GMT", 30},
        {"Sunday, 06-Nov-94 08:50:07 GMT", 30},
        {"Sun Nov  6 08:50:07 1994", 30},
        {"Sun, 06 Nov 1994 08:00:00 GMT", 0},
    };
    char headers[128];

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        snprintf(headers, sizeof headers,
                 "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nRetry-After: %s\r\n", cases[i].value);
        assert_status(check(429, headers), SL_ERATE_LIMIT);
        assert_int_equal(err.retry_after_ms, cases[i].seconds * 1000);
    }
    assert_status(check(503, "Retry-After: Fri, 01 Jan 2999 00:00:00 GMT\r\n"), SL_EPROVIDER);
    assert_int_equal(err.retry_after_ms, 86400000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_reply),
        cmocka_unit_test(a_reply_cut_anywhere_is_an_error),
        cmocka_unit_test(unclear_framing_is_refused),
        cmocka_unit_test(endless_framing_is_refused),
        cmocka_unit_test(statuses_are_classed),
        cmocka_unit_test(retry_after_is_seconds_or_a_date),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
