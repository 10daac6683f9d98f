#include "net/proxy.h"
#include "support/servers.h"

#include <stdio.h>
#include <unistd.h>

#define USERINFO "me:s3cret%2F%40@"
#define AUTHORIZATION "Basic bWU6czNjcmV0L0A="

static struct sl__http_response response;
static sl_error err;

static void no_proxy_lists(void **state SL_UNUSED)
{
    const struct {
        const char *list;
        struct sl__endpoint server;
        bool bypassed;
    } cases[] = {
        {"", {"a.test", 443}, false},
        {"*", {"::1", 443}, true},
        {"b.test, A.Test ,", {"a.test", 443}, true},
        {"a.test", {"x.y.a.test.", 443}, true},
        {".a.test", {"a.test", 443}, true},
        {"*.a.test", {"x.a.test", 443}, true},
        {"a.test", {"data.test", 443}, false},
        {".", {"a.test", 443}, false},
        {"a.test:443", {"a.test", 443}, true},
        {"a.test:80", {"a.test", 443}, false},
        {"0.0.1", {"127.0.0.1", 443}, false},
        {"127.0.0.1", {"127.0.0.1", 443}, true},
        {"127.16.0.0/12", {"127.31.2.3", 443}, true},
        {"127.16.0.0/12", {"127.32.2.3", 443}, false},
        {"127.0.0.1/33", {"127.0.0.1", 443}, false},
        {"0.0.0.0/0", {"a.test", 443}, false},
        {"0:0::1", {"::1", 443}, true},
        {"[::1]:443", {"::1", 443}, true},
        {"[::1]:80", {"::1", 443}, false},
        {"::/64", {"::1", 443}, true},
    };

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        if (sl__proxy_bypassed(cases[i].list, &cases[i].server) != cases[i].bypassed)
            fail_msg("\"%s\" and %s", cases[i].list, cases[i].server.host);
    }
}

static void a_range_covers_the_addresses_that_share_its_bits(void **state SL_UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        uint64_t bits = 16 + random_below(&seed, 17);
        uint64_t listed = random_below(&seed, 65536);
        uint64_t actual = listed ^ (1U << random_below(&seed, 16));
        struct sl__endpoint server = {.port = 1};
        char list[64];

        snprintf(list, sizeof list, "x,127.0.%d.%d/%d", (int)listed >> 8, (int)listed & 255,
                 (int)bits);
        snprintf(server.host, sizeof server.host, "127.0.%d.%d", (int)actual >> 8,
                 (int)actual & 255);
        assert_int_equal(sl__proxy_bypassed(list, &server), (listed ^ actual) >> (32 - bits) == 0);
    }
}

/* Ask `server` for /head, with `setting` and the proxy's address in the environment. */
static sl_status visit(const struct server *server, const char *setting, uint16_t proxy_port,
                       const char *another_pair)
{
    char pair[128];
    const char *env[] = {pair, another_pair, NULL};

    snprintf(pair, sizeof pair, "%s127.0.0.1:%d", setting, proxy_port);
    struct sl__http *http = client_of(server, (struct sl__http_opts){.env = env});
    sl__http_response_free(&response);
    sl_status rc =
        sl__http_call(&response, http, &(struct sl__http_request){"GET", "/head"}, soon(), &err);
    sl__http_close(http);
    assert_true(rc == SL_OK || !strstr(err.message, "s3cret"));
    return rc;
}

static void https_goes_through_a_tunnel(void)
{
    struct server proxy = mock_start((struct mock_opts){.proxy_authorization = AUTHORIZATION});
    struct server server = mock_start((struct mock_opts){.certificate = "server"});
    struct sl__http *observer = client_of(&proxy, (struct sl__http_opts){0});

    assert_ok(visit(&server, "HTTPS_PROXY=http://" USERINFO, proxy.port, "https_proxy="));
    assert_contains(response.body.data, "GET /head HTTP");
    assert_null(strstr(response.body.data, "Proxy"));
    assert_ok(visit(&server, "https_proxy=" USERINFO, proxy.port, "HTTPS_PROXY=bad://"));
    assert_int_equal(mock_count(observer, "CONNECT", 0), 2);

    assert_ok(visit(&server, "HTTPS_PROXY=", proxy.port, "NO_PROXY=127.0.0.0/8"));
    assert_ok(visit(&server, "HTTPS_PROXY=socks5://", proxy.port, "no_proxy=127.0.0.1"));
    assert_ok(visit(&server, "HTTP_PROXY=", proxy.port, NULL));
    assert_int_equal(mock_count(observer, "CONNECT", 0), 2);

    assert_fault(visit(&server, "HTTPS_PROXY=you:s3cret@", proxy.port, NULL), SL_EPROVIDER_CONFIG,
                 SL_FAULT_PERMANENT);
    assert_contains(err.message, "407");
    assert_status(visit(&server, "HTTPS_PROXY=socks5://" USERINFO, proxy.port, NULL),
                  SL_EPROVIDER_CONFIG);
    assert_status(visit(&server, "HTTPS_PROXY=127.0.0.1:1/s3cret@", proxy.port, NULL),
                  SL_EPROVIDER_CONFIG);
    assert_contains(err.message, "HTTPS_PROXY");
    server_stop(&server);

    int fd;
    uint16_t refusing = loopback_port(&fd, false);
    snprintf(server.url, sizeof server.url, "https://127.0.0.1:%d", refusing);
    assert_fault(visit(&server, "HTTPS_PROXY=" USERINFO, proxy.port, NULL), SL_ECONNECT,
                 SL_FAULT_REJECTED);
    assert_contains(err.message, "502");
    assert_fault(visit(&server, "HTTPS_PROXY=" USERINFO, refusing, NULL), SL_ECONNECT,
                 SL_FAULT_REJECTED);
    close(fd);
    sl__http_close(observer);
    server_stop(&proxy);
}

static void http_is_forwarded_but_upgrades_and_unix_sockets_are_not(void)
{
    struct server proxy = mock_start((struct mock_opts){.proxy_authorization = AUTHORIZATION});
    struct server server = mock_start((struct mock_opts){0});
    struct server local = mock_start((struct mock_opts){.where = server_file("mock.sock")});
    struct sl__http_request attach = {"POST", "/attach"};
    struct sl__conn *conn;
    char pair[128];

    assert_ok(visit(&server, "http_proxy=" USERINFO, proxy.port, NULL));
    assert_contains(response.body.data, "GET http://127.0.0.1:");
    assert_contains(response.body.data, "Proxy-Authorization: " AUTHORIZATION "\n");
    assert_ok(visit(&local, "http_proxy=" USERINFO, proxy.port, NULL));
    assert_contains(response.body.data, "GET /head HTTP");
    sl__http_response_free(&response);

    snprintf(pair, sizeof pair, "HTTP_PROXY=%s127.0.0.1:%d", USERINFO, proxy.port);
    struct sl__http *http =
        client_of(&server, (struct sl__http_opts){.env = (const char *[]){pair, NULL}});
    assert_ok(sl__http_upgrade(&conn, &response, http, &attach, "tcp", soon(), &err));
    assert_int_equal(response.status, 101);
    assert_int_equal(mock_count(http, "CONNECT", 0), 1); /* the mock proxy answers this itself */
    assert_int_equal(mock_count(http, "head", 0), 1);
    sl__http_response_free(&response);
    sl__conn_close(conn);
    sl__http_close(http);
    server_stop(&local);
    server_stop(&server);
    server_stop(&proxy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_proxy_lists),
        cmocka_unit_test(a_range_covers_the_addresses_that_share_its_bits),
        task_test(https_goes_through_a_tunnel),
        task_test(http_is_forwarded_but_upgrades_and_unix_sockets_are_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
