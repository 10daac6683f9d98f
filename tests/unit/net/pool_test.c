/* Many tasks on one client. */
#include "support/servers.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    STREAMS = 300
};

static struct sl__http *http;
static sl_error err;
static int ended;

static sl_status echo(void *context SL_UNUSED, sl_error *error)
{
    struct sl__http_request request = {"POST", "/echo", .body = sl__text("hi")};
    struct sl__http_response response;
    sl_status rc = sl__http_call(&response, http, &request, soon(), error);

    ended += rc == SL_OK && sl__same(response.body.data, "hi");
    sl__http_response_free(&response);
    return rc;
}

static sl_status hold(void *context SL_UNUSED, sl_error *error)
{
    struct sl__http_request request = {.target = "/hold"};
    struct sl__http_stream *stream;
    sl_status rc = sl__http_start(&stream, http, &request, soon(), error);

    if (rc == SL_OK)
        rc = sl__http_read_all(stream, soon(), error);
    ended += rc == SL_OK;
    sl__http_stream_close(stream);
    return rc;
}

static sl_scope *spawn(sl_task_fn fn, int count)
{
    sl_scope *scope;

    ended = 0;
    assert_ok(sl_scope_open(&scope, &err));
    for (int i = 0; i < count; i++)
        assert_ok(sl_scope_spawn(scope, fn, NULL, &err));
    return scope;
}

static void release_streams(void)
{
    struct sl__http_request request = {.target = "/release"};
    struct sl__http_response response;

    assert_ok(sl__http_call(&response, http, &request, soon(), &err));
    sl__http_response_free(&response);
}

static void a_call_goes_through_beside_300_streams(void)
{
    struct server server = mock_start((struct mock_opts){.certificate = "server"});

    http = client_of(&server, (struct sl__http_opts){0});
    sl_scope *scope = spawn(hold, STREAMS);
    assert_int_equal(mock_count(http, "hold", STREAMS), STREAMS);
    assert_int_equal(ended, 0);
    assert_in_range(mock_count(http, "handshakes", 0), 1, STREAMS / 2);
    release_streams();
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(ended, STREAMS);

    /* Only as many as calls could use are kept. */
    assert_in_range(mock_count(http, "closed", STREAMS - 64), STREAMS - 64, STREAMS);
    sl__http_close(http);
    server_stop(&server);
}

static void calls_queue_for_a_few_connections(void)
{
    struct server server = mock_start((struct mock_opts){0});

    http = client_of(&server, (struct sl__http_opts){.max_calls = 5});
    assert_ok(sl_scope_close(spawn(echo, 1000), &err));
    assert_int_equal(ended, 1000);
    assert_int_equal(mock_count(http, "echo", 0), 1000);
    assert_in_range(mock_count(http, "connections", 0), 1, 5);
    sl__http_close(http);
    server_stop(&server);
}

static void an_old_connection_is_not_used(void)
{
    struct server server = mock_start((struct mock_opts){0});

    http = client_of(&server, (struct sl__http_opts){.idle_ms = 1});
    assert_ok(echo(NULL, &err));
    sl_sleep_until(sl_after_ms(5));
    assert_int_equal(mock_count(http, "connections", 0), 2);
    sl__http_close(http);
    server_stop(&server);
}

static struct rlimit limit_descriptors(rlim_t most)
{
    struct rlimit before;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, before.rlim_max}), 0);
    return before;
}

static void streams_leave_descriptors_for_calls(void)
{
    struct server server = mock_start((struct mock_opts){0});
    struct rlimit before = limit_descriptors(128);

    http = client_of(&server, (struct sl__http_opts){0});
    sl_scope *scope = spawn(hold, STREAMS);
    assert_int_equal(mock_count(http, "hold", 96), 96);
    release_streams();
    assert_ok(sl_scope_close(scope, &err));
    assert_int_equal(ended, STREAMS);
    sl__http_close(http);
    limit_descriptors(before.rlim_cur);
    server_stop(&server);
}

static void calls_queue_when_descriptors_run_out(void)
{
    struct server server = mock_start((struct mock_opts){0});
    int lowest_free = dup(STDERR_FILENO);

    close(lowest_free);
    http = client_of(&server, (struct sl__http_opts){0});
    struct rlimit before = limit_descriptors((rlim_t)lowest_free);
    assert_fault(echo(NULL, &err), SL_ESYSTEM, SL_FAULT_REJECTED);
    assert_contains(err.message, "Too many open files");

    limit_descriptors((rlim_t)lowest_free + 1);
    assert_ok(sl_scope_close(spawn(echo, 200), &err));
    assert_int_equal(ended, 200);
    limit_descriptors(before.rlim_cur);
    sl__http_close(http);
    server_stop(&server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_call_goes_through_beside_300_streams),
        task_test(calls_queue_for_a_few_connections),
        task_test(an_old_connection_is_not_used),
        task_test(streams_leave_descriptors_for_calls),
        task_test(calls_queue_when_descriptors_run_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
