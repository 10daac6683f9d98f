#include "net/proxy_request.h"
#include "support/harness.h"

#define REWRITTEN " HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n"

/* Append what the server would get of `input`, fed in random pieces of up to `most` bytes. */
static sl_status pass(struct sl__buffer *out, sl_bytes input, size_t most, uint64_t *seed)
{
    struct sl__proxy_request request;
    sl_status rc = SL_OK;

    sl__proxy_request_init(&request);
    while (rc == SL_OK && input.size > 0) {
        size_t size = 1 + random_below(seed, SL_MIN(most, input.size));
        sl_bytes piece = {input.data, size};
        bool in_head = request.phase == SL_REQUEST_IN_HEAD;
        sl_bytes body;

        rc = sl__proxy_request_feed(&body, &request, &piece, NULL);
        input = sl__bytes_after(input, size - piece.size);
        if (rc == SL_OK && in_head && request.phase != SL_REQUEST_IN_HEAD && !request.is_connect)
            sl__proxy_request_head(out, &request, NULL);
        sl__buffer_append(out, body.data, body.size);
    }
    sl__proxy_request_free(&request);
    return rc;
}

static void one_request_passes_however_it_is_cut(void **state SL_UNUSED)
{
    const char *const cases[][2] = {
        {"CONNECT a.test:443 HTTP/1.1\r\nHost: b\r\n\r\n\26\3any bytes", "\26\3any bytes"},
        {"GET HTTP://A.test.?q#f HTTP/1.1\r\nHOST: b.test\r\nProxy-Authorization: x\r\nEmpty:\r\n"
         "Connection: upgrade\r\nUpgrade: h2c\r\nA: b\r\n\r\nGET http://b.test/ HTTP/1.1\r\n\r\n",
         "GET /?q" REWRITTEN "Empty: \r\nA: b\r\n\r\n"},
        {"PUT http://a.test:80/p HTTP/1.1\r\nContent-Length: 2\r\n\r\nabcd",
         "PUT /p" REWRITTEN "Content-Length: 2\r\n\r\nab"},
        {"PUT http://a.test HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nT: "
         "t\r\n\r\nb",
         "PUT /" REWRITTEN "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nT: t\r\n\r\n"},
    };
    uint64_t seed = 1;

    for (size_t round = 0; round < 1000; round++) {
        const char *const *pair = cases[round % SL_COUNT(cases)];
        struct sl__buffer out = {0};

        assert_int_equal(pass(&out, sl__text(pair[0]), 1 + round / 4, &seed), SL_OK);
        assert_string_equal(out.data, pair[1]);
        sl__buffer_free(&out);
    }
}

static void nothing_passes_of_a_bad_head(void **state SL_UNUSED)
{
    const char *const heads[] = {
        "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        "GET https://a.test/ HTTP/1.1\r\n\r\n",
        "GET http://b.test@a.test/ HTTP/1.1\r\n\r\n",
        "GET http://a.test:0/ HTTP/1.1\r\n\r\n",
        "CONNECT a.test HTTP/1.1\r\n\r\n",
        "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
        "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        "GET http://a.test/ HTTP/1.1\r\nHost : b.test\r\n\r\n",
        "\26\3\1",
    };
    struct sl__buffer out = {0};
    struct sl__buffer endless = {0};
    uint64_t seed = 1;

    for (size_t i = 0; i < SL_COUNT(heads); i++)
        assert_int_not_equal(pass(&out, sl__text(heads[i]), 9, &seed), SL_OK);
    sl__buffer_printf(&endless, "GET http://a.test/%0*d", SL_PROXY_REQUEST_MAX_HEAD, 0);
    assert_int_equal(pass(&out, sl__buffer_bytes(&endless), SIZE_MAX, &seed), SL_EPROTOCOL);
    assert_int_equal(out.size, 0);
    sl__buffer_free(&endless);
    sl__buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_request_passes_however_it_is_cut),
        cmocka_unit_test(nothing_passes_of_a_bad_head),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
