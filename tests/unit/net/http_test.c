/* Requests and replies, against Python's HTTP server. Each runs over TCP, a Unix socket and TLS. */
#include "support/servers.h"

#include <stdio.h>

#define SIZED_HEAD "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"
#define TOO_LARGE "HTTP/1.1 413 Too Large\r\nContent-Length: 4\r\n\r\nless"

static struct server server;
static struct sl__http *http;
static struct sl__http_response response;
static struct sl__http_stream *stream;
static sl_error err;
static char payload[24 * SL_MIB]; /* more than the system's buffers hold */

static void (*current_body)(void);

static void run_on_each_transport(void)
{
    const struct mock_opts transports[] = {
        {0}, {.where = server_file("mock.sock")}, {.certificate = "server"}};

    remove(transports[1].where);
    for (size_t i = 0; i < SL_COUNT(transports); i++) {
        server = mock_start(transports[i]);
        http = client_of(&server, (struct sl__http_opts){0});
        current_body();
        sl__http_response_free(&response);
        sl__http_close(http);
        server_stop(&server);
    }
}

static sl_status call(struct sl__http_request request, sl_deadline deadline)
{
    sl__http_response_free(&response);
    return sl__http_call(&response, http, &request, deadline, &err);
}

static sl_status get(const char *target)
{
    return call((struct sl__http_request){.target = target}, soon());
}

static void start_upload(const char *target, enum sl__http_upload upload, uint64_t size)
{
    struct sl__http_request request = {"PUT", target, .upload = upload, .upload_size = size};

    assert_ok(sl__http_start(&stream, http, &request, soon(), &err));
}

static void assert_rest(int status, const char *body)
{
    const struct sl__http_response *reply;

    assert_ok(sl__http_await(&reply, stream, soon(), &err));
    assert_int_equal(reply->status, status);
    assert_ok(sl__http_read_all(stream, soon(), &err));
    assert_string_equal(sl__buffer_bytes(&reply->body).data, body);
    sl__http_stream_close(stream);
}

static void calls_share_one_connection(void)
{
    for (size_t size = 0; size < 3 * SL_MIB; size = size * 9 + 1) {
        assert_ok(
            call((struct sl__http_request){"POST", "/echo", .body = {payload, size}}, soon()));
        assert_int_equal(response.status, 200);
        assert_true(sl__bytes_equal(sl__buffer_bytes(&response.body), (sl_bytes){payload, size}));
    }
    assert_ok(call((struct sl__http_request){"HEAD", "/head"}, soon()));
    assert_non_null(sl__http_header(&response, "content-LENGTH"));
    assert_int_equal(response.body.size, 0);
    assert_ok(get("/echo?status=404"));
    assert_int_equal(response.status, 404);
    assert_int_equal(mock_count(http, "connections", 0), 1);
}

static void the_head_says_what_was_asked(void)
{
    struct sl__http_request request = {"POST", "/a%20b/head?k=v",
                                       SL_HTTP_HEADERS({"X-Key", "a b"}, {"X-Absent", NULL})};

    assert_ok(call(request, soon()));
    assert_contains(response.body.data, "POST /a%20b/head?k=v HTTP/1.1\nHost: ");
    assert_contains(response.body.data, "\nX-Key: a b\nUser-Agent: sandloop/");
    assert_contains(response.body.data, "\nContent-Length: 0\n");
    assert_null(strstr(response.body.data, "X-Absent"));
}

static void bad_input_is_never_sent(void)
{
    const struct sl__http_request bad[] = {
        {"GET /x", "/echo"},
        {"GET", "/a b/echo"},
        {"GET", "/echo?secret\r\nX: y"},
        {"GET", "/a/../echo"},
        {"GET", "/a/%2e%2E/echo"},
        {"GET", "echo"},
        {"GET", "ftp://127.0.0.1/echo"},
        {"GET", "http://user:secret@127.0.0.1/echo"},
        {"GET", "/echo", SL_HTTP_HEADERS({"X-Key", "secret\r\nX: y"})},
        {"GET", "/echo", SL_HTTP_HEADERS({"X: secret", "v"})},
        {"GET", "/echo", SL_HTTP_HEADERS({"content-length", "3"})},
        {"PUT", "/echo", .upload = SL_UPLOAD_CHUNKED},
    };

    for (size_t i = 0; i < SL_COUNT(bad); i++) {
        assert_fault(call(bad[i], soon()), SL_EINVAL, SL_FAULT_PERMANENT);
        assert_null(strstr(err.message, "secret"));
    }
    assert_int_equal(mock_count(http, "echo", 0), 0);
}

static void replies_may_come_a_byte_at_a_time(void)
{
    const char *const replies[] = {
        SIZED_HEAD "hello",
        "HTTP/1.0 200 OK\r\n\r\nhello",
        ("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"
         "Connection: close\r\n\r\n2;a=b\r\nhe\r\n3\r\nllo\r\n0\r\nX: y\r\n\r\n"),
    };

    for (size_t i = 0; i < SL_COUNT(replies); i++) {
        assert_ok(get(mock_raw(replies[i], i == 0 ? "keep&bytewise=1" : "close&bytewise=1")));
        assert_string_equal(response.body.data, "hello");
    }
}

static void a_cut_reply_is_ambiguous_and_is_not_resent(void)
{
    const char *const starts[] = {
        "", "HTTP/1.1 2", SIZED_HEAD "he",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n"};
    const char *const endings[] = {"close", "cut", "reset"};
    int sent = 0;

    for (size_t i = 0; i < SL_COUNT(starts) * SL_COUNT(endings); i++) {
        assert_int_equal(mock_count(http, "raw", 0), sent++); /* leaves a connection to reuse */
        assert_fault(get(mock_raw(starts[i / 3], endings[i % 3])), SL_ENETWORK, SL_FAULT_AMBIGUOUS);
        assert_contains(err.message, "GET /raw on ");
        assert_null(strstr(err.message, "then="));
    }
    if (server.port) /* a Unix socket has no reset */
        assert_status(get(mock_raw("HTTP/1.1 200 OK\r\n\r\nhe", "reset")), SL_ENETWORK);
    if (strstr(server.url, "https"))
        assert_status(get(mock_raw("HTTP/1.1 200 OK\r\n\r\nhe", "cut")), SL_ENETWORK);
}

static void bad_and_oversized_replies_are_refused(void)
{
    struct sl__http_request request = {"POST", "/echo", .body = {payload, 100}, .max_reply = 100};

    assert_ok(call(request, soon()));
    request.max_reply = 99;
    assert_fault(call(request, soon()), SL_ELIMIT, SL_FAULT_AMBIGUOUS);
    assert_fault(get("/flood"), SL_EPROTOCOL, SL_FAULT_AMBIGUOUS);
    assert_contains(err.message, "64 KiB");
    assert_fault(get(mock_raw("SSH-2.0\r\n", "stall")), SL_EPROTOCOL, SL_FAULT_AMBIGUOUS);
    assert_status(get(mock_raw("HTTP/1.1 101 OK\r\n\r\n", "stall")), SL_EPROTOCOL);
}

static void a_spoilt_idle_connection_is_not_used(void)
{
    struct sl__http *observer = client_of(&server, (struct sl__http_opts){0});

    assert_ok(get(mock_raw(SIZED_HEAD "hello", "cut")));
    assert_int_equal(mock_count(observer, "closed", 1), 1);
    assert_ok(get(mock_raw(SIZED_HEAD "hello" SIZED_HEAD "stale", "keep")));
    assert_ok(call((struct sl__http_request){"POST", "/echo", .body = sl__text("fresh")}, soon()));
    assert_string_equal(response.body.data, "fresh");
    assert_int_equal(mock_count(observer, "connections", 0), 4);
    sl__http_close(observer);
}

static void uploads_come_in_pieces(void)
{
    for (enum sl__http_upload upload = SL_UPLOAD_SIZED; upload <= SL_UPLOAD_CHUNKED; upload++) {
        start_upload("/echo", upload, 5);
        assert_ok(sl__http_write(stream, sl__text("he"), soon(), &err));
        assert_ok(sl__http_write(stream, sl__text(""), soon(), &err));
        assert_ok(sl__http_write(stream, sl__text("llo"), soon(), &err));
        assert_ok(sl__http_finish(stream, soon(), &err));
        assert_rest(200, "hello");
    }
    assert_int_equal(mock_count(http, "connections", 0), 1);

    start_upload("/echo", SL_UPLOAD_SIZED, 1);
    assert_status(sl__http_write(stream, sl__text("ab"), soon(), &err), SL_EINVAL);
    sl__http_stream_close(stream);
    start_upload("/echo", SL_UPLOAD_SIZED, 1);
    assert_status(sl__http_finish(stream, soon(), &err), SL_EINVAL);
    sl__http_stream_close(stream);
}

static sl_status upload_payload(void *context SL_UNUSED, sl_error *error)
{
    sl_status rc = SL_OK;

    for (size_t at = 0; rc == SL_OK && at < sizeof payload; at += SL_MIB)
        rc = sl__http_write(stream, (sl_bytes){payload + at, SL_MIB}, soon(), error);
    return rc == SL_OK ? sl__http_finish(stream, soon(), error) : rc;
}

static void one_task_reads_while_another_uploads(void)
{
    sl_scope *scope;
    sl_bytes piece;
    size_t total = 0;

    start_upload("/duplex", SL_UPLOAD_CHUNKED, 0);
    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, upload_payload, NULL, &err));
    do {
        assert_ok(sl__http_read(&piece, stream, soon(), &err));
        assert_true(sl__bytes_equal(piece, (sl_bytes){payload + total, piece.size}));
        total += piece.size;
    } while (piece.size > 0);
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(total, sizeof payload);
    sl__http_stream_close(stream);
}

static void an_early_refusal_is_the_answer(void)
{
    const char *const endings[] = {"cut", "deaf"};
    const struct sl__http_response *reply;
    sl_scope *scope;

    for (size_t i = 0; i < SL_COUNT(endings); i++) {
        const char *target = mock_raw(TOO_LARGE, endings[i]);

        assert_ok(call((struct sl__http_request){"PUT", target, .body = {payload, sizeof payload}},
                       soon()));
        assert_int_equal(response.status, 413);
        assert_string_equal(response.body.data, "less");

        start_upload(target, SL_UPLOAD_CHUNKED, 0);
        assert_fault(upload_payload(NULL, &err), SL_EPROVIDER, SL_FAULT_PERMANENT);
        assert_contains(err.message, "answered 413");
        assert_rest(413, "less");

        start_upload(target, SL_UPLOAD_CHUNKED, 0);
        assert_ok(sl_scope_open(&scope, &err));
        assert_ok(sl_scope_spawn(scope, upload_payload, NULL, &err));
        assert_ok(sl__http_await(&reply, stream, soon(), &err));
        assert_status(sl_scope_close(scope, &err), SL_EPROVIDER);
        assert_rest(413, "less");
    }
    start_upload(mock_raw("", "reset"), SL_UPLOAD_CHUNKED, 0);
    assert_fault(upload_payload(NULL, &err), SL_ENETWORK, SL_FAULT_AMBIGUOUS);
    sl__http_stream_close(stream);
}

static void a_read_that_timed_out_can_be_repeated(void)
{
    sl_bytes piece;

    assert_ok(
        sl__http_start(&stream, http, &(struct sl__http_request){.target = "/hold"}, soon(), &err));
    assert_ok(sl__http_read(&piece, stream, soon(), &err));
    assert_true(sl__bytes_equal(piece, sl__text("open")));
    assert_fault(sl__http_read(&piece, stream, sl_after_ms(20), &err), SL_ETIMEDOUT,
                 SL_FAULT_AMBIGUOUS);
    assert_ok(get("/release"));
    assert_rest(200, "");
}

static void an_upgrade_hands_over_what_followed_the_headers(void)
{
    const char *const targets[] = {"/attach?status=101", "/attach?status=200"};
    struct sl__conn *conn;

    for (size_t i = 0; i < SL_COUNT(targets); i++) {
        struct sl__http_request request = {"POST", targets[i], .body = sl__text("{}")};
        char text[32] = "";
        size_t size = 0;
        size_t got;

        assert_ok(sl__http_upgrade(&conn, &response, http, &request, "tcp", soon(), &err));
        assert_non_null(conn);
        sl__http_response_free(&response);
        assert_ok(sl__conn_write(conn, sl__text(" and "), soon(), &err));
        assert_ok(sl__conn_shutdown(conn, soon(), &err));
        do {
            assert_ok(sl__conn_read(&got, conn, text + size, 3, soon(), &err));
            size += got;
        } while (got > 0);
        assert_string_equal(text, "hello and bye");
        sl__conn_close(conn);
    }

    struct sl__http_request refused = {"POST", mock_raw("HTTP/1.1 404 No\r\n\r\ngone", "close")};
    assert_ok(sl__http_upgrade(&conn, &response, http, &refused, "tcp", soon(), &err));
    assert_null(conn);
    assert_int_equal(response.status, 404);
    assert_string_equal(response.body.data, "gone");
}

static void run_transport_test(void **state)
{
    void *body = (void *)run_on_each_transport;

    current_body = (void (*)(void)) * state;
    run_task_test(&body);
}

#define transport_test(body)                                                                       \
    ((struct CMUnitTest){#body, run_transport_test, NULL, NULL, (void *)(body)})

int main(void)
{
    const struct CMUnitTest tests[] = {
        transport_test(calls_share_one_connection),
        transport_test(the_head_says_what_was_asked),
        transport_test(bad_input_is_never_sent),
        transport_test(replies_may_come_a_byte_at_a_time),
        transport_test(a_cut_reply_is_ambiguous_and_is_not_resent),
        transport_test(bad_and_oversized_replies_are_refused),
        transport_test(a_spoilt_idle_connection_is_not_used),
        transport_test(uploads_come_in_pieces),
        transport_test(one_task_reads_while_another_uploads),
        transport_test(an_early_refusal_is_the_answer),
        transport_test(a_read_that_timed_out_can_be_repeated),
        transport_test(an_upgrade_hands_over_what_followed_the_headers),
    };
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (char)random_below(&seed, 256);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
