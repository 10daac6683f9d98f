/* Whom TLS trusts, against Python's ssl module. */
#include "support/servers.h"

#include <stdio.h>

static sl_error err;

/* One request from a new client. `host` may be NULL for the server's address. */
static sl_status visit(const struct server *server, const char *host, struct sl__tls_opts tls)
{
    struct sl__http_response response;
    char url[64];

    snprintf(url, sizeof url, "https://%s:%d", host ? host : "127.0.0.1", server->port);
    struct sl__http *http = client_of(server, (struct sl__http_opts){url, tls});
    sl_status rc =
        sl__http_call(&response, http, &(struct sl__http_request){.target = "/echo"}, soon(), &err);
    sl__http_response_free(&response);
    sl__http_close(http);
    return rc;
}

static struct sl__tls_opts identity(const char *cert, const char *key)
{
    return (struct sl__tls_opts){.cert_file = certificate_file(cert),
                                 .key_file = certificate_file(key)};
}

static void names_and_addresses_are_verified(void)
{
    struct server server = mock_start((struct mock_opts){.certificate = "server"});

    assert_ok(visit(&server, "LocalHost", (struct sl__tls_opts){0}));
    assert_ok(visit(&server, NULL, (struct sl__tls_opts){0}));
    server_stop(&server);
    server = mock_start((struct mock_opts){.where = "::1", .certificate = "server"});
    assert_ok(visit(&server, "[::1]", (struct sl__tls_opts){0}));
    server_stop(&server);
}

static void bad_certificates_are_refused_unless_asked(void)
{
    const char *const cases[][2] = {
        {"wrong-host", "is for another host"},
        {"expired", "has expired"},
        {"stranger", "is not signed by a trusted CA"},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        struct server server = mock_start((struct mock_opts){.certificate = cases[i][0]});

        for (int by_name = 0; by_name < 2; by_name++) {
            assert_fault(visit(&server, by_name ? "localhost" : NULL, (struct sl__tls_opts){0}),
                         SL_ETLS, SL_FAULT_PERMANENT);
            assert_contains(err.message, cases[i][1]);
        }
        struct sl__http *http = client_of(&server, (struct sl__http_opts){.tls.no_verify = true});
        assert_int_equal(mock_count(http, "echo", 0), 0);
        sl__http_close(http);
        server_stop(&server);
    }
}

static void roots_come_from_the_system_or_the_environment(void)
{
    struct server server = mock_start((struct mock_opts){.certificate = "server"});
    struct sl__http_request request = {.target = "/echo"};
    struct sl__http_response response;
    struct sl__http *http;
    char pair[128];

    assert_ok(sl__http_open(&http, &(struct sl__http_opts){server.url}, &err));
    assert_status(sl__http_call(&response, http, &request, soon(), &err), SL_ETLS);
    assert_contains(err.message, "trusted CA");
    sl__http_close(http);

    snprintf(pair, sizeof pair, "SSL_CERT_FILE=%s", certificate_file("ca.pem"));
    struct sl__http_opts opts = {server.url, .env = (const char *[]){pair, NULL}};
    assert_ok(sl__http_open(&http, &opts, &err));
    assert_int_equal(mock_count(http, "echo", 0), 0);
    sl__http_close(http);
    server_stop(&server);
}

static void client_certificates(void)
{
    struct server server =
        mock_start((struct mock_opts){.certificate = "server", .wants_client_certificate = true});

    assert_ok(visit(&server, NULL, identity("client.pem", "client.key")));
    assert_fault(visit(&server, NULL, (struct sl__tls_opts){0}), SL_ETLS, SL_FAULT_PERMANENT);
    assert_contains(err.message, "client certificate");
    assert_fault(visit(&server, NULL, identity("stranger.pem", "stranger.key")), SL_ETLS,
                 SL_FAULT_PERMANENT);
    assert_contains(err.message, "client certificate");
    server_stop(&server);
}

static void bad_files_are_named(void)
{
    const struct {
        struct sl__tls_opts opts;
        const char *message;
    } cases[] = {
        {{certificate_file("absent.pem")}, "absent.pem: No such file"},
        {{certificate_file("")}, "is not a file"},
        {{certificate_file("ca.key")}, "read a certificate from"},
        {identity("client.pem", "client.pem"), "read a private key from"},
        {identity("client.pem", "server.key"), "server.key is not the key of"},
    };
    struct sl__tls *tls;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_ok(sl__tls_open(&tls, &cases[i].opts, &err));
        assert_fault(sl__tls_load(tls, soon(), &err), SL_EPROVIDER_CONFIG, SL_FAULT_PERMANENT);
        assert_contains(err.message, cases[i].message);
        sl__tls_close(tls);
    }
    assert_status(sl__tls_open(&tls, &(struct sl__tls_opts){.cert_file = "c"}, &err),
                  SL_EPROVIDER_CONFIG);
}

/* As an editor on Windows would save it. */
static const char *copy_with_crlf(const char *path)
{
    const char *copy = server_file("copy.pem");
    FILE *from = fopen(path, "r");
    FILE *to = fopen(copy, "w");

    assert_true(from && to);
    fputs("\xEF\xBB\xBF", to);
    for (int c; (c = fgetc(from)) != EOF;)
        fprintf(to, "%s%c", c == '\n' ? "\r" : "", c);
    fclose(from);
    fclose(to);
    return copy;
}

static void sessions_are_resumed_and_files_are_read_once(void)
{
    struct server server = mock_start((struct mock_opts){.certificate = "server"});
    const char *ca = copy_with_crlf(certificate_file("ca.pem"));
    struct sl__http *http = client_of(&server, (struct sl__http_opts){.tls.ca_file = ca});
    struct sl__http_request request = {.target = mock_raw("HTTP/1.0 200 OK\r\n\r\n", "close")};
    struct sl__http_response response;
    char other_name[64];

    for (int i = 0; i < 5; i++) {
        assert_ok(sl__http_call(&response, http, &request, soon(), &err));
        sl__http_response_free(&response);
        remove(ca);
    }
    assert_int_equal(mock_count(http, "handshakes", 0), 1);
    assert_int_equal(mock_count(http, "resumed", 0), 5);

    snprintf(other_name, sizeof other_name, "https://localhost:%d/echo", server.port);
    request.target = other_name;
    assert_ok(sl__http_call(&response, http, &request, soon(), &err));
    sl__http_response_free(&response);
    assert_int_equal(mock_count(http, "handshakes", 0), 2);
    sl__http_close(http);
    server_stop(&server);
}

/* Also the only test of a half-close through the fault proxy's TLS, as Python's client has none. */
static void a_half_close_passes_through_the_fault_proxy(void)
{
    struct server mock = mock_start((struct mock_opts){.where = server_file("mock.sock")});
    struct server proxy = fault_proxy_start((const char *[]){
        "--upstream", server_file("mock.sock"), "--listen-port", "0", "--cert",
        certificate_file("server.pem"), "--key", certificate_file("server.key"), "--client-ca",
        certificate_file("ca.pem"), "--rule", "{\"fault\": \"split\"}", NULL});
    struct sl__http_request request = {"POST", "/attach"};
    struct sl__http_response response;
    struct sl__conn *conn;
    sl_bytes piece;

    snprintf(proxy.url, sizeof proxy.url, "https://127.0.0.1:%d", proxy.port);
    struct sl__http *http =
        client_of(&proxy, (struct sl__http_opts){.tls = identity("client.pem", "client.key")});
    assert_ok(sl__http_upgrade(&conn, &response, http, &request, "tcp", soon(), &err));
    assert_ok(sl__conn_write(conn, sl__text(" and "), soon(), &err));
    assert_ok(sl__conn_shutdown(conn, soon(), &err));
    do {
        assert_ok(sl__conn_peek(&piece, conn, soon(), &err));
        sl__buffer_append(&response.body, piece.data, piece.size);
        sl__conn_consume(conn, piece.size);
    } while (piece.size > 0);
    assert_string_equal(response.body.data, "hello and bye");
    sl__http_response_free(&response);
    sl__conn_close(conn);
    sl__http_close(http);
    server_stop(&proxy);
    server_stop(&mock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(names_and_addresses_are_verified),
        task_test(bad_certificates_are_refused_unless_asked),
        task_test(roots_come_from_the_system_or_the_environment),
        task_test(client_certificates),
        task_test(bad_files_are_named),
        task_test(sessions_are_resumed_and_files_are_read_once),
        task_test(a_half_close_passes_through_the_fault_proxy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
