/* Each wait ends at its deadline or when cancelled, and says whether the request may have left. */
#include "runtime/socket.h"
#include "support/servers.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 100
};

struct attempt {
    struct sl__http *http;
    struct sl__http_request request;
    sl_deadline deadline;
    sl_error err;
    sl_status status;
};

static sl_error err;

static sl_status run_attempt(void *context, sl_error *error SL_UNUSED)
{
    struct attempt *attempt = context;
    struct sl__http_response response;

    attempt->status = sl__http_call(&response, attempt->http, &attempt->request, attempt->deadline,
                                    &attempt->err);
    sl__http_response_free(&response);
    return SL_OK;
}

/* Stop the call once it has had time to reach its stall. A loaded machine may need longer. */
static void assert_stops(struct attempt attempt, bool cancel, const char *step, sl_fault fault)
{
    for (uint64_t ms = PATIENCE_MS; ms < 20000 && !strstr(attempt.err.message, step); ms *= 2) {
        sl_scope *scope;

        attempt.deadline = cancel ? SL_FOREVER : sl_after_ms(ms);
        assert_ok(sl_scope_open(&scope, &err));
        assert_ok(sl_scope_spawn(scope, run_attempt, &attempt, &err));
        if (cancel && sl_scope_wait(scope, sl_after_ms(ms)) == SL_ETIMEDOUT)
            sl_scope_cancel(scope);
        assert_ok(sl_scope_close(scope, &err));
        err = attempt.err;
        assert_status(attempt.status, cancel ? SL_ECANCELED : SL_ETIMEDOUT);
    }
    assert_contains(err.message, step);
    assert_int_equal(err.fault, fault);
}

static void assert_stalls(struct sl__http *http, struct sl__http_request request, const char *step,
                          sl_fault fault)
{
    assert_stops((struct attempt){http, request}, false, step, fault);
    assert_stops((struct attempt){http, request}, true, step, fault);
}

static struct sl__http *client_at(const char *scheme, uint16_t port, struct sl__http_opts opts)
{
    struct server server;

    snprintf(server.url, sizeof server.url, "%s://127.0.0.1:%d", scheme, port);
    return client_of(&server, opts);
}

static void nobody_listens(void)
{
    int fd;
    struct attempt attempt = {.deadline = soon()};
    struct server absent;

    attempt.http = client_at("http", loopback_port(&fd, false), (struct sl__http_opts){0});
    run_attempt(&attempt, NULL);
    err = attempt.err;
    assert_fault(attempt.status, SL_ECONNECT, SL_FAULT_REJECTED);
    assert_contains(err.message, "refused");
    sl__http_close(attempt.http);
    close(fd);

    snprintf(absent.url, sizeof absent.url, "unix://%s", server_file("absent.sock"));
    attempt.http = client_of(&absent, (struct sl__http_opts){0});
    run_attempt(&attempt, NULL);
    err = attempt.err;
    assert_fault(attempt.status, SL_ECONNECT, SL_FAULT_REJECTED);
    assert_contains(err.message, "absent.sock: No such file");
    sl__http_close(attempt.http);
}

static void connecting_stalls(void)
{
    int fd;
    struct sl__endpoint endpoint = {"127.0.0.1", loopback_port(&fd, true)};
    struct sl__http *http = client_at("http", endpoint.port, (struct sl__http_opts){0});
    struct sl__conn *filler;
    struct sl__dns dns = {0};

    assert_ok(sl__conn_open_tcp(&filler, &dns, &endpoint, soon(), &err));
    assert_stalls(http, (struct sl__http_request){0}, "connect to", SL_FAULT_REJECTED);
    sl__http_close(http);

    struct attempt attempt = {.deadline = SL_FOREVER};
    attempt.http = client_at("http", endpoint.port, (struct sl__http_opts){.connect_ms = 50});
    run_attempt(&attempt, NULL);
    assert_int_equal(attempt.status, SL_ETIMEDOUT);
    sl__http_close(attempt.http);
    sl__conn_close(filler);
    close(fd);
}

static void a_full_unix_backlog_stalls(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sl__conn *filler;
    struct server server;

    snprintf(address.sun_path, sizeof address.sun_path, "%s", server_file("full.sock"));
    snprintf(server.url, sizeof server.url, "unix://%s", address.sun_path);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(fd, 0), 0);
    assert_ok(sl__conn_open_unix(&filler, address.sun_path, soon(), &err));

    struct sl__http *http = client_of(&server, (struct sl__http_opts){0});
    assert_stalls(http, (struct sl__http_request){0}, "connect to", SL_FAULT_REJECTED);
    sl__http_close(http);
    sl__conn_close(filler);
    close(fd);
}

static void the_handshake_or_the_proxy_stalls(void)
{
    int fd;
    uint16_t port = loopback_port(&fd, true);
    struct sl__http *http = client_at("https", port, (struct sl__http_opts){0});
    char pair[64];

    assert_int_equal(listen(fd, 64), 0);
    assert_stalls(http, (struct sl__http_request){0}, "TLS handshake", SL_FAULT_REJECTED);
    sl__http_close(http);

    snprintf(pair, sizeof pair, "HTTPS_PROXY=127.0.0.1:%d", port);
    http = client_at("https", port, (struct sl__http_opts){.env = (const char *[]){pair, NULL}});
    assert_stalls(http, (struct sl__http_request){0}, "the proxy in", SL_FAULT_REJECTED);
    sl__http_close(http);
    close(fd);
}

static void the_server_hangs_up_on_the_handshake(void)
{
    const char *const answers[] = {"", "HTTP/1.1 400 Bad Request\r\n\r\n"};
    struct sl__socket *listener;
    sl_scope *scope;
    int fd;
    struct attempt attempt = {
        client_at("https", loopback_port(&fd, true), (struct sl__http_opts){0}),
        .deadline = soon()};

    assert_ok(sl__socket_adopt(&listener, fd, &err));
    for (size_t i = 0; i < SL_COUNT(answers); i++) {
        struct sl__socket *peer;

        assert_ok(sl_scope_open(&scope, &err));
        assert_ok(sl_scope_spawn(scope, run_attempt, &attempt, &err));
        assert_ok(sl__socket_wait_readable(listener, soon()));
        assert_ok(sl__socket_adopt(&peer, accept(fd, NULL, NULL), &err));
        assert_ok(sl__socket_wait_readable(peer, soon()));
        assert_ok(sl__socket_write(peer, sl__text(answers[i]), soon(), &err));
        sl__socket_close(peer);
        assert_ok(sl_scope_close(scope, &err));
        err = attempt.err;
        assert_fault(attempt.status, i == 0 ? SL_ECONNECT : SL_ETLS,
                     i == 0 ? SL_FAULT_REJECTED : SL_FAULT_PERMANENT);
    }
    sl__socket_close(listener);
    sl__http_close(attempt.http);
}

static void the_exchange_stalls(void)
{
    static const char payload[24 * SL_MIB];
    const char *const certificates[] = {NULL, "server"};

    for (size_t i = 0; i < SL_COUNT(certificates); i++) {
        struct server server = mock_start((struct mock_opts){.certificate = certificates[i]});
        struct sl__http *http = client_of(&server, (struct sl__http_opts){.max_calls = 1});
        struct sl__http_request request = {"PUT", mock_raw("", "deaf")};

        assert_stalls(http, request, "wait for the reply", SL_FAULT_AMBIGUOUS);
        request.body = (sl_bytes){payload, sizeof payload};
        assert_stalls(http, request, "send the request", SL_FAULT_AMBIGUOUS);
        request = (struct sl__http_request){"GET", mock_raw("HTTP/1.1 200 OK\r\nA: b", "stall")};
        assert_stalls(http, request, "wait for the reply", SL_FAULT_AMBIGUOUS);
        request.target = "/hold";
        assert_stalls(http, request, "read the reply's body", SL_FAULT_AMBIGUOUS);
        assert_int_equal(mock_count(http, "echo", 0), 0); /* the one place is free again */
        sl__http_close(http);
        server_stop(&server);
    }
}

static void the_queue_stalls(void)
{
    struct server server = mock_start((struct mock_opts){0});
    struct sl__http *http = client_of(&server, (struct sl__http_opts){.max_streams = 1});
    struct sl__http_request request = {"POST", "/attach"};
    struct sl__http_response response;
    struct sl__conn *conn;

    assert_ok(sl__http_upgrade(&conn, &response, http, &request, "tcp", soon(), &err));
    sl__http_response_free(&response);
    request = (struct sl__http_request){"GET", "/echo", .slow = true};
    assert_stalls(http, request, "wait for a free connection", SL_FAULT_REJECTED);
    assert_int_equal(mock_count(http, "echo", 0), 0);

    sl__conn_close(conn);
    assert_ok(sl__http_call(&response, http, &request, soon(), &err));
    sl__http_response_free(&response);
    assert_fault(sl__http_call(&response, http, &request, 0, &err), SL_ETIMEDOUT,
                 SL_FAULT_REJECTED);
    assert_int_equal(mock_count(http, "echo", 0), 1);
    sl__http_close(http);
    server_stop(&server);
}

/* Whenever the cancel comes, a request that is called rejected has not arrived. */
static void cancelling_at_each_turn_tells_the_truth(void)
{
    struct server server = mock_start((struct mock_opts){.certificate = "server"});
    struct attempt attempt = {.request = {"POST", "/echo"}, .status = SL_ECANCELED};
    int may_have_arrived = 0;

    for (size_t turns = 0; attempt.status != SL_OK; turns += 1 + turns / 2) {
        sl_scope *scope;

        attempt.http = client_of(&server, (struct sl__http_opts){0});
        attempt.deadline = soon();
        assert_ok(sl_scope_open(&scope, &err));
        assert_ok(sl_scope_spawn(scope, run_attempt, &attempt, &err));
        for (size_t turn = 0; turn < turns; turn++)
            sl_yield();
        sl_scope_cancel(scope);
        assert_ok(sl_scope_close(scope, &err));
        assert_true(attempt.status == SL_OK || attempt.status == SL_ECANCELED);
        assert_true(attempt.status == SL_OK || attempt.err.fault != SL_FAULT_PERMANENT);
        may_have_arrived += attempt.status == SL_OK || attempt.err.fault == SL_FAULT_AMBIGUOUS;
        assert_in_range(mock_count(attempt.http, "echo", 0), 0, may_have_arrived);
        sl__http_close(attempt.http);
    }
    server_stop(&server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(nobody_listens),
        task_test(connecting_stalls),
        task_test(a_full_unix_backlog_stalls),
        task_test(the_handshake_or_the_proxy_stalls),
        task_test(the_server_hangs_up_on_the_handshake),
        task_test(the_exchange_stalls),
        task_test(the_queue_stalls),
        task_test(cancelling_at_each_turn_tells_the_truth),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
