#include "support/servers.h"

#include "runtime/arena.h"
#include "runtime/child.h"
#include "runtime/socket.h"

#include <dirent.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static struct sl__arena texts;
static char folder[] = "/tmp/sandloop-servers-XXXXXX";

static void remove_folder(void)
{
    DIR *listing = opendir(folder);

    for (struct dirent *entry; listing && (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
    rmdir(folder);
    sl__arena_free(&texts);
}

const char *server_file(const char *name)
{
    static bool made;

    if (!made) {
        assert_non_null(mkdtemp(folder));
        atexit(remove_folder);
    }
    made = true;
    return sl__arena_printf(&texts, "%s/%s", folder, name);
}

static struct sl__child *run_script(const char *name, const char *const *arguments, int stdio)
{
    /* The one on the PATH is often a version manager's script, which is slow to start. */
    const char *argv[32] = {"/usr/bin/python3", "-B",
                            sl__arena_printf(&texts, TESTS_DIR "/servers/%s", name)};
    struct sl__child_spec spec = {.argv = argv, .stdio = {stdio, stdio, STDERR_FILENO}};
    struct sl__child *child;
    sl_error err;

    for (size_t i = 0; arguments[i]; i++) {
        assert_true(i + 4 < SL_COUNT(argv));
        argv[i + 3] = arguments[i];
    }
    assert_ok(sl__child_spawn(&child, &spec, &err));
    return child;
}

const char *certificate_file(const char *name)
{
    if (access(server_file("ca.pem"), F_OK) != 0) {
        struct sl__child *child = run_script("certificates.py", (const char *[]){folder, NULL}, -1);
        int exit_code;

        assert_int_equal(sl__child_wait(&exit_code, child, soon()), SL_OK);
        assert_int_equal(exit_code, 0);
        sl__child_close(child);
    }
    return server_file(name);
}

struct server server_start(const char *script, const char *const *arguments)
{
    struct server server = {0};
    sl_error err;
    int far_end;

    assert_ok(sl__socket_pair(&server.control, &far_end, SOCK_STREAM, &err));
    server.child = run_script(script, arguments, far_end);
    close(far_end);
    for (size_t size = 0, got; !strchr(server.url, '\n'); size += got) {
        assert_ok(sl__socket_read(&got, server.control, server.url + size,
                                  sizeof server.url - 1 - size, soon(), &err));
        assert_true(got > 0);
    }
    server.url[strcspn(server.url, "\n")] = '\0';
    return server;
}

struct server mock_start(struct mock_opts opts)
{
    const char *arguments[10] = {opts.where ? opts.where : "127.0.0.1"};
    size_t count = 1;

    if (opts.certificate) {
        arguments[count++] = "--cert";
        arguments[count++] = certificate_file(sl__arena_printf(&texts, "%s.pem", opts.certificate));
    }
    if (opts.wants_client_certificate) {
        arguments[count++] = "--client-ca";
        arguments[count++] = certificate_file("ca.pem");
    }
    if (opts.only_tls12)
        arguments[count++] = "--only-tls12";
    if (opts.proxy_authorization) {
        arguments[count++] = "--proxy-authorization";
        arguments[count++] = opts.proxy_authorization;
    }

    struct server server = server_start("mock_server.py", arguments);
    server.port = (uint16_t)strtol(server.url, NULL, 10);
    if (server.port == 0)
        snprintf(server.url, sizeof server.url, "unix://%s", arguments[0]);
    else
        snprintf(server.url, sizeof server.url, "%s://%s:%d", opts.certificate ? "https" : "http",
                 sl__same(opts.where, "::1") ? "[::1]" : "127.0.0.1", server.port);
    return server;
}

struct server fault_proxy_start(const char *const *arguments)
{
    struct server server = server_start("fault_proxy.py", arguments);

    server.port = (uint16_t)strtol(strrchr(server.url, ':') + 1, NULL, 10);
    return server;
}

void server_stop(struct server *server)
{
    sl__socket_close(server->control);
    sl__child_close(server->child);
}

struct sl__http *client_of(const struct server *server, struct sl__http_opts opts)
{
    struct sl__http *http;
    sl_error err;

    if (!opts.base_url)
        opts.base_url = server->url;
    if (!opts.tls.ca_file && strstr(opts.base_url, "https:"))
        opts.tls.ca_file = certificate_file("ca.pem");
    assert_ok(sl__http_open(&http, &opts, &err));
    return http;
}

int mock_count(struct sl__http *http, const char *what, int reach)
{
    struct sl__http_request request = {
        .target = sl__arena_printf(&texts, "/count?of=%s&reach=%d", what, reach)};
    struct sl__http_response response;
    sl_error err;

    assert_ok(sl__http_call(&response, http, &request, soon(), &err));
    int count = (int)strtol(sl__buffer_bytes(&response.body).data, NULL, 10);
    sl__http_response_free(&response);
    return count;
}

const char *mock_raw(const char *bytes, const char *then)
{
    struct sl__buffer target = {0};

    sl__buffer_printf(&target, "/raw?then=%s", then);
    sl__url_add_query(&target, "send", bytes);

    const char *text = sl__arena_string(&texts, target.data);
    sl__buffer_free(&target);
    return text;
}

uint16_t loopback_port(int *fd, bool listening)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    *fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(*fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(*fd, (struct sockaddr *)&address, &size), 0);
    assert_true(!listening || listen(*fd, 0) == 0);
    return ntohs(address.sin_port);
}
