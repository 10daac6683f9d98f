/* Discovery only looks at files. The one connection here is to a server that the test starts. */
#include "providers/docker/endpoint.h"
#include "sandbox/driver.h"
#include "support/boxes.h"
#include "support/servers.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define GIVEN(...) ((const char *[]){__VA_ARGS__, NULL})

static const struct sl__driver docker = {.settings = sl__docker_settings,
                                         .discover = sl__docker_discover};
static const struct sl__driver podman = {.settings = sl__podman_settings,
                                         .discover = sl__podman_discover};

static struct scratch_folder home;
static struct sl__settings settings;
static struct sl__arena arena;
static struct sl__http_opts opts;

static void begin(void)
{
    const char *path = sl__arena_string(&arena, getenv("PATH"));

    home = scratch_folder_make();
    clearenv();
    setenv("PATH", path, 1);
    setenv("HOME", home.path, 1);
    scratch_folder_shell(&home, "mkdir .docker");
}

static void end(void)
{
    sl__settings_free(&settings);
    sl__arena_free(&arena);
    scratch_folder_remove(&home);
}

static sl_status discover(const struct sl__driver *driver, const char *const *given, sl_error *err)
{
    sl__settings_free(&settings);
    opts = (struct sl__http_opts){0};

    sl_status rc = sl__driver_settings(&settings, driver, given, err);
    return rc == SL_OK ? sl__endpoint_options(&opts, &settings, &arena, err) : rc;
}

static const char *at_home(const char *name)
{
    return sl__arena_string(&arena, scratch_folder_path(&home, name));
}

static void expect(const char *key, const char *value, const char *source)
{
    size_t i = 0;

    while (!sl__same(settings.items[i].key, key))
        assert_true(++i < settings.count);
    assert_string_equal(settings.items[i].value, value);
    assert_string_equal(settings.items[i].source, source);
}

static void add_context(const char *name, const char *endpoint, const char *pem_files)
{
    scratch_folder_shell(
        &home, sl__arena_printf(&arena,
                                "id=$(printf %s | sha256sum | cut -c-64); cd .docker;"
                                "mkdir -p contexts/meta/$id contexts/tls/$id/docker; cd contexts;"
                                "echo '{\"Endpoints\": {\"docker\": %s}}' >meta/$id/meta.json;"
                                "for name in %s; do touch tls/$id/docker/$name; done",
                                name, endpoint, pem_files));
}

static void each_source_outranks_the_one_before(void)
{
    sl_error err;

    begin();
    add_context("one", "{\"Host\": \"unix:///one\"}", "");
    add_context("two", "{\"Host\": \"unix:///two\"}", "");
    scratch_folder_shell(&home, "echo '{\"currentContext\": \"one\"}' >.docker/config.json");
    setenv("DOCKER_HOST", "", 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("host", "unix:///one", "context one");
    expect("context", "one", at_home(".docker/config.json"));

    setenv("DOCKER_CONTEXT", "two", 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("host", "unix:///two", "context two");

    setenv("DOCKER_HOST", "unix:///variable", 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("host", "unix:///variable", "DOCKER_HOST");
    expect("context", "default", "DOCKER_HOST");

    assert_ok(discover(&docker, GIVEN("context=one"), &err));
    expect("host", "unix:///one", "context one");

    assert_ok(discover(&docker, GIVEN("context=one", "host=unix:///option"), &err));
    expect("host", "unix:///option", "option");
    assert_string_equal(opts.base_url, "unix:///option");
    end();
}

static void each_driver_falls_back_on_its_own_sockets(void)
{
    sl_error err;

    begin();
    scratch_folder_shell(&home, "mkdir podman; touch docker.sock; echo >.docker/config.json");
    setenv("XDG_RUNTIME_DIR", home.path, 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("context", "default", "default");
    if (access("/var/run/docker.sock", W_OK) == 0)
        expect("host", "unix:///var/run/docker.sock", "the system's socket");
    else
        assert_contains(opts.base_url, at_home("docker.sock"));

    setenv("DOCKER_HOST", "unix:///docker", 1);
    assert_ok(discover(&podman, NULL, &err));
    assert_contains(opts.base_url, "/podman/podman.sock");

    scratch_folder_shell(&home, "touch podman/podman.sock");
    assert_ok(discover(&podman, NULL, &err));
    expect("host", sl__arena_printf(&arena, "unix://%s", at_home("podman/podman.sock")),
           "the user's socket");

    setenv("CONTAINER_HOST", "unix:///podman", 1);
    assert_ok(discover(&podman, NULL, &err));
    expect("host", "unix:///podman", "CONTAINER_HOST");
    end();
}

static void folders_follow_their_variables(void)
{
    sl_error err;

    begin();
    assert_ok(discover(&podman, NULL, &err));
    expect("config", at_home(".docker"), "HOME");
    expect("cache", at_home(".cache/sandloop"), "HOME");
    expect("guest_delivery", "auto", "default");

    unsetenv("HOME");
    assert_ok(discover(&docker, NULL, &err));
    assert_null(sl__settings_get(&settings, "cache"));
    assert_null(sl__settings_get(&settings, "config"));

    setenv("XDG_CACHE_HOME", "/xdg", 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("cache", "/xdg/sandloop", "XDG_CACHE_HOME");

    setenv("SANDLOOP_CACHE", "/ours", 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("cache", "/ours", "SANDLOOP_CACHE");
    end();
}

static void addresses_become_urls(void)
{
    const char *const cases[][3] = {
        {"host=tcp://h.test", NULL, "http://h.test:2375"},
        {"host=TCP://H.test", "tls=verify", "https://h.test:2376"},
        {"host=tcp://[::1]:9/api", NULL, "http://[::1]:9/api"},
        {"host=h.test:9", "tls_ca=ca.pem", "https://h.test:9"},
        {"host=https://h.test", NULL, "https://h.test:443"},
        {"host=/a b.sock", NULL, "unix:///a b.sock"},
    };
    sl_error err;

    begin();
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_ok(discover(&docker, GIVEN(cases[i][0], cases[i][1]), &err));
        assert_string_equal(opts.base_url, cases[i][2]);
        assert_false(opts.tls.no_verify);
    }
    end();
}

static void what_cannot_work_is_refused(void)
{
    const char *const cases[][3] = {
        {"host=tcp://me:hunter2@h.test", NULL, "(from option)"},
        {"host=fd://3", NULL, "not fd://"},
        {"host=", NULL, "empty"},
        {"host=http://h.test", "tls=verify", "not http:// with tls on"},
        {"host=tcp://h.test", "tls=yes", "not off, verify or unverified"},
        {"host=tcp://h.test", "tls_cert=c.pem", "without its key"},
        {"context=absent", NULL, "\"absent\" (from option) does not exist"},
        {"host=ssh://me:hunter2@h.test", NULL, "ssh:// is not supported"},
    };
    sl_error err;

    begin();
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_status(discover(&docker, GIVEN(cases[i][0], cases[i][1]), &err),
                      SL_EPROVIDER_CONFIG);
        assert_contains(err.message, cases[i][2]);
        assert_null(strstr(err.message, "hunter2"));
    }
    assert_contains(err.suggestion, "ssh -N -L");

    scratch_folder_shell(&home, "echo '{' >.docker/config.json");
    assert_status(discover(&docker, NULL, &err), SL_EPROVIDER_CONFIG);
    assert_contains(err.message, at_home(".docker/config.json"));
    end();
}

static void tls_is_unverified_only_when_asked_for_by_name(void)
{
    sl_error err;

    begin();
    setenv("DOCKER_HOST", "tcp://h.test", 1);
    setenv("DOCKER_TLS", "1", 1);
    assert_status(discover(&docker, NULL, &err), SL_EPROVIDER_CONFIG);
    assert_contains(err.suggestion, "SANDLOOP_DOCKER_TLS=unverified");
    assert_ok(discover(&docker, GIVEN("tls=unverified"), &err));
    assert_true(opts.tls.no_verify);

    setenv("DOCKER_TLS_VERIFY", "0", 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("tls", "verify", "DOCKER_TLS_VERIFY");
    assert_string_equal(opts.tls.ca_file, at_home(".docker/ca.pem"));
    assert_null(opts.tls.cert_file);
    assert_false(opts.tls.no_verify);

    add_context("plain", "{\"Host\": \"tcp://h.test\", \"SkipTLSVerify\": false}", "");
    add_context("safe", "{\"Host\": \"tcp://h.test\"}", "ca.pem cert.pem key.pem");
    add_context("lax", "{\"Host\": \"tcp://h.test\", \"SkipTLSVerify\": true}", "");
    assert_ok(discover(&docker, GIVEN("context=plain"), &err));
    assert_string_equal(opts.base_url, "http://h.test:2375");
    assert_ok(discover(&docker, GIVEN("context=safe"), &err));
    expect("tls", "verify", "context safe");
    assert_contains(opts.tls.key_file, "/docker/key.pem");
    assert_ok(discover(&docker, GIVEN("context=lax"), &err));
    expect("tls", "unverified", "context lax");
    end();
}

static void the_tls_variables_reach_a_server_that_wants_a_certificate(void)
{
    struct server server =
        mock_start((struct mock_opts){.certificate = "server", .wants_client_certificate = true});
    struct sl__http *http;
    sl_error err;

    begin();
    scratch_folder_shell(&home, sl__arena_printf(&arena, "cp %s .; cp %s cert.pem; cp %s key.pem",
                                                 certificate_file("ca.pem"),
                                                 certificate_file("client.pem"),
                                                 certificate_file("client.key")));
    setenv("DOCKER_HOST", sl__arena_printf(&arena, "tcp://127.0.0.1:%d", server.port), 1);
    setenv("DOCKER_TLS_VERIFY", "1", 1);
    setenv("DOCKER_CERT_PATH", home.path, 1);
    assert_ok(discover(&docker, NULL, &err));
    expect("tls_key", at_home("key.pem"), "DOCKER_CERT_PATH");
    assert_string_equal(opts.base_url, server.url);
    assert_ok(sl__http_open(&http, &opts, &err));
    assert_int_equal(mock_count(http, "handshakes", 1), 1);
    sl__http_close(http);
    server_stop(&server);
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(each_source_outranks_the_one_before),
        task_test(each_driver_falls_back_on_its_own_sockets),
        task_test(folders_follow_their_variables),
        task_test(addresses_become_urls),
        task_test(what_cannot_work_is_refused),
        task_test(tls_is_unverified_only_when_asked_for_by_name),
        task_test(the_tls_variables_reach_a_server_that_wants_a_certificate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
