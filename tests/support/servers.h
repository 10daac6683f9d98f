/* The programs in tests/servers, started on loopback for one test. */
#ifndef TESTS_SUPPORT_SERVERS_H
#define TESTS_SUPPORT_SERVERS_H

#include "net/http.h"
#include "support/harness.h"

struct server {
    struct sl__child *child;
    struct sl__socket *control;
    char url[128];
    uint16_t port;
};

struct mock_opts {
    const char *where;       /* "::1" or a socket's path; default 127.0.0.1 */
    const char *certificate; /* the name of one from certificates.py, to speak TLS */
    bool wants_client_certificate;
    bool only_tls12;
    const char *proxy_authorization;
};

/* These wait, and fail the test if they cannot do it. */
struct server mock_start(struct mock_opts opts);
struct server fault_proxy_start(const char *const *arguments);
struct server server_start(const char *script, const char *const *arguments); /* prints its URL */
void server_stop(struct server *server);

/* A path in a folder that lasts as long as the program. The text does too. */
const char *server_file(const char *name);

/* The same, once certificates.py has filled the folder. */
const char *certificate_file(const char *name);

/* A client of `server`. For https it trusts the test CA, unless `opts` says otherwise. */
struct sl__http *client_of(const struct server *server, struct sl__http_opts opts);

/* How often the mock has seen `what`, after waiting for that to be at least `reach`. */
int mock_count(struct sl__http *http, const char *what, int reach);

/* The target at which the mock sends `bytes` and `then` acts. */
const char *mock_raw(const char *bytes, const char *then);

/* A loopback port whose listener never accepts, or that refuses. Close *fd afterwards. */
uint16_t loopback_port(int *fd, bool listening);

#define assert_fault(call, expected_status, expected_fault)                                        \
    do {                                                                                           \
        assert_status(call, expected_status);                                                      \
        assert_int_equal(err.fault, expected_fault);                                               \
    } while (0)

#endif
