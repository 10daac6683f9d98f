/* What differs between the versions of mbedTLS, and between TLS 1.2 and 1.3. */
#include "support/servers.h"

#include <malloc.h>
#include <mbedtls/ssl.h>
#include <mbedtls/version.h>
#include <pthread.h>
#include <uv.h>

#ifdef MBEDTLS_SSL_PROTO_TLS1_3
#define NEWEST_TLS "TLSv1.3"
#else
#define NEWEST_TLS "TLSv1.2"
#endif

static sl_error err;

static void the_headers_are_those_of_the_library(void **state SL_UNUSED)
{
    assert_int_equal(mbedtls_version_get_number() >> 16, MBEDTLS_VERSION_NUMBER >> 16);
}

static void each_version_of_tls_is_spoken_and_resumed(void)
{
    const char *const versions[] = {NEWEST_TLS, "TLSv1.2"};

    for (int old = 0; old < 2; old++) {
        struct server server =
            mock_start((struct mock_opts){.certificate = "server", .only_tls12 = old});
        struct sl__http *http = client_of(&server, (struct sl__http_opts){0});
        struct sl__http_request request = {.target = mock_raw("HTTP/1.0 200 OK\r\n\r\n", "close")};
        struct sl__http_response response;

        assert_ok(sl__http_call(&response, http, &request, soon(), &err));
        sl__http_response_free(&response);
        assert_int_equal(mock_count(http, "resumed", 0), 1);
        assert_int_equal(mock_count(http, versions[old], 0), 2);
        sl__http_close(http);
        server_stop(&server);
    }
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): a sanitizer's heap is unknown to libc */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t heap_in_use(void)
{
    return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes()
                                                   : mallinfo2().uordblks;
}

static void echo(struct sl__http_stream *stream, sl_bytes bytes)
{
    sl_bytes piece;

    assert_ok(sl__http_write(stream, bytes, soon(), &err));
    for (; bytes.size > 0; bytes = sl__bytes_after(bytes, piece.size)) {
        assert_ok(sl__http_read(&piece, stream, soon(), &err));
        assert_in_range(piece.size, 1, bytes.size);
        assert_memory_equal(piece.data, bytes.data, piece.size);
    }
    assert_status(sl__http_read(&piece, stream, sl_after_ms(1), &err), SL_ETIMEDOUT);
}

static void a_quiet_connection_keeps_no_record_buffer(void)
{
    static const char whole_records[40000] = "x";
    struct sl__http_request request = {"POST", "/duplex", .upload = SL_UPLOAD_CHUNKED};
    struct sl__http_stream *streams[20];

    for (int old = 0; old < 2; old++) {
        struct server server =
            mock_start((struct mock_opts){.certificate = "server", .only_tls12 = old});
        struct sl__http *http = client_of(&server, (struct sl__http_opts){0});
        size_t before = heap_in_use();

        for (size_t i = 0; i < SL_COUNT(streams); i++) {
            assert_ok(sl__http_start(&streams[i], http, &request, soon(), &err));
            echo(streams[i], sl__text("first"));
        }
        assert_in_range((heap_in_use() - before) / SL_COUNT(streams), 1, 16 * SL_KIB);
        for (size_t i = 0; i < SL_COUNT(streams); i++) {
            echo(streams[i], (sl_bytes){whole_records, sizeof whole_records});
            sl__http_stream_close(streams[i]);
        }
        sl__http_close(http);
        server_stop(&server);
    }
}

struct visitor {
    struct sl__http_opts opts;
    pthread_t thread;
    int replies;
};

/* Each client is new, so that it has no session to resume. */
static sl_status visit_often(void *context, sl_error *own_err)
{
    struct visitor *visitor = context;
    struct sl__http_request request = {.target = "/echo"};

    for (int i = 0; i < 20; i++) {
        struct sl__http_response response = {0};
        struct sl__http *http;

        if (sl__http_open(&http, &visitor->opts, own_err) == SL_OK)
            visitor->replies += sl__http_call(&response, http, &request, soon(), own_err) == SL_OK;
        sl__http_response_free(&response);
        sl__http_close(http);
    }
    return SL_OK;
}

static void *run_visitor(void *visitor)
{
    sl_runtime *runtime;
    uv_loop_t loop;

    uv_loop_init(&loop);
    if (sl_runtime_open(&runtime, &loop, NULL) == SL_OK) {
        sl_task_start(NULL, runtime, visit_often, NULL, visitor, NULL);
        uv_run(&loop, UV_RUN_DEFAULT);
        sl_runtime_close(runtime, NULL, NULL);
        uv_run(&loop, UV_RUN_DEFAULT);
    }
    uv_loop_close(&loop);
    return NULL;
}

static void several_threads_shake_hands_at_once(void)
{
    struct server server = mock_start((struct mock_opts){.certificate = "server"});
    struct sl__http_opts opts = {server.url, {.ca_file = certificate_file("ca.pem")}};
    struct visitor visitors[] = {{opts}, {opts}, {opts}};

    for (size_t i = 0; i < SL_COUNT(visitors); i++)
        assert_int_equal(pthread_create(&visitors[i].thread, NULL, run_visitor, &visitors[i]), 0);
    for (size_t i = 0; i < SL_COUNT(visitors); i++) {
        assert_int_equal(pthread_join(visitors[i].thread, NULL), 0);
        assert_int_equal(visitors[i].replies, 20);
    }
    server_stop(&server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_headers_are_those_of_the_library),
        task_test(each_version_of_tls_is_spoken_and_resumed),
        task_test(a_quiet_connection_keeps_no_record_buffer),
        task_test(several_threads_shake_hands_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
