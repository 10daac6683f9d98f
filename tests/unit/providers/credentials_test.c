#include "support/images.h"

#include <stdio.h>
#include <stdlib.h>

/* me:hunter2:>>>??? has a colon in its password, and its JSON has + or / in plain base64. */
#define AUTH "bWU6aHVudGVyMjo+Pj4/Pz8="
#define LOGIN(key)                                                                                 \
    "{\"username\":\"me\",\"password\":\"hunter2:>>>???\",\"serveraddress\":\"" key "\"}"
#define HELPER_LOGIN(key)                                                                          \
    "{\"username\":\"get\",\"password\":\"hunter2-" key "\",\"serveraddress\":\"" key "\"}"
#define HUB "https://index.hub.test/v1/"

static char usual_path[8192];

/* In `config`, ' stands for ". */
static void write_config(struct rig *rig, const char *config)
{
    FILE *file = fopen(scratch_folder_path(&rig->folder, "config.json"), "w");

    assert_non_null(file);
    for (; *config; config++)
        fputc(*config == '\'' ? '"' : *config, file);
    fclose(file);
}

static void open_with(struct rig *rig, const char *config)
{
    char path[sizeof usual_path + 100];

    rig_open(rig, NULL);
    write_config(rig, config);
    snprintf(path, sizeof path, "%s:%s", rig->folder.path, usual_path);
    setenv("PATH", path, 1);
    scratch_folder_shell(
        &rig->folder, "helper() { printf '#!/bin/sh\\n%s\\n' \"$2\" >docker-credential-$1; "
                      "chmod +x docker-credential-$1; }\n"
                      "helper good 'echo "
                      "\"{\\\"Username\\\":\\\"$*\\\",\\\"Secret\\\":\\\"hunter2-$(cat)\\\"}\"'\n"
                      "helper token 'echo "
                      "\"{\\\"Username\\\":\\\"<token>\\\",\\\"Secret\\\":\\\"hunter2\\\"}\"'\n"
                      "helper empty 'echo credentials not found in native keychain; exit 1'\n"
                      "helper broken 'echo hunter2; echo hunter2 >&2; exit 3'\n"
                      "helper garbled 'echo \"{hunter2\"'\n"
                      "helper endless 'exec yes hunter2'\n");
}

static void close_checked(struct rig *rig)
{
    assert_null(strstr(rig->events.data, "hunter2"));
    rig_close(rig);
}

static void expect_pull(struct rig *rig, const char *image, const char *login)
{
    char line[512];
    sl_error err;

    assert_ok(rig_pull(rig, image, &err));
    snprintf(line, sizeof line, "pull %s:latest %s\n", image, login);
    assert_contains(rig_log(rig, ""), line);
}

static void a_login_goes_only_to_its_own_registry(void)
{
    struct rig rig;

    open_with(&rig, "\xEF\xBB\xBF{'auths': {\r\n"
                    "'a.test:5000': {'auth': '" AUTH "'}, 'https://b.test/v2/': {'auth': '" AUTH
                    "'}, 'c.test': {'identitytoken': 'hunter2'}, 'd.test': {}}}\r\n");
    expect_pull(&rig, "a.test:5000/x", LOGIN("a.test:5000"));
    expect_pull(&rig, "b.test/x", LOGIN("b.test"));
    expect_pull(&rig, "c.test/x", "{\"identitytoken\":\"hunter2\",\"serveraddress\":\"c.test\"}");
    expect_pull(&rig, "d.test/x", "anonymous");
    expect_pull(&rig, "a.test/x", "anonymous");
    expect_pull(&rig, "b.test.other/x", "anonymous");
    expect_pull(&rig, "team/x", "anonymous");
    close_checked(&rig);
}

static void the_default_registry_has_several_names(void)
{
    struct rig rig;

    open_with(&rig, "{'auths': {'" HUB "': {'auth': '" AUTH "'}}}");
    expect_pull(&rig, "x", LOGIN(HUB));
    expect_pull(&rig, "team/x", LOGIN(HUB));
    expect_pull(&rig, "hub.test/team/x", LOGIN(HUB));
    expect_pull(&rig, "index.hub.test/team/x", LOGIN(HUB));
    expect_pull(&rig, "other.test/x", "anonymous");
    close_checked(&rig);
}

static void a_helper_outranks_the_store_and_the_store_the_file(void)
{
    struct rig rig;

    open_with(&rig, "{'credsStore': 'good',"
                    "'credHelpers': {'a.test': 'token', 'b.test': 'empty', 'c.test': ''},"
                    "'auths': {'c.test': {'auth': '" AUTH "'}, 'd.test': {'auth': '" AUTH "'}}}");
    expect_pull(&rig, "a.test/x", "{\"identitytoken\":\"hunter2\",\"serveraddress\":\"a.test\"}");
    expect_pull(&rig, "b.test/x", "anonymous");
    expect_pull(&rig, "c.test/x", LOGIN("c.test"));
    expect_pull(&rig, "d.test/x", HELPER_LOGIN("d.test"));
    expect_pull(&rig, "x", HELPER_LOGIN(HUB));
    assert_null(strstr(rig.events.data, "without a login"));
    close_checked(&rig);
}

static void a_helper_that_fails_is_reported_and_not_quoted(void)
{
    struct rig rig;

    open_with(&rig, "{'credHelpers': {'a.test': 'broken', 'b.test': 'garbled', 'c.test': 'absent',"
                    "'d.test': 'endless', 'e.test': '/../x'}}");
    expect_pull(&rig, "a.test/x", "anonymous");
    expect_pull(&rig, "b.test/x", "anonymous");
    expect_pull(&rig, "c.test/x", "anonymous");
    expect_pull(&rig, "d.test/x", "anonymous");
    expect_pull(&rig, "e.test/x", "anonymous");
    assert_int_equal(count_of(rig.events.data, "without a login"), 5);
    assert_contains(rig.events.data, "a.test: docker-credential-broken: it exited with 3");
    assert_contains(rig.events.data, "not a credential helper's name");
    close_checked(&rig);
}

static void errors_name_the_cause_and_no_secret(void)
{
    struct rig rig;
    sl_error err;

    open_with(&rig, "{'auths': {'a.test': {'auth': '" AUTH "'}, 'b.test': {'auth': 'hunter2!'}}}");
    rig_tell(&rig, "plan", "{'status': 500, 'message': 'unauthorized: authentication required'}");
    assert_fault(rig_pull(&rig, "a.test/x", &err), SL_EAUTH, SL_FAULT_PERMANENT);
    assert_null(strstr(err.message, "hunter2"));

    assert_fault(rig_pull(&rig, "b.test/x", &err), SL_EAUTH_MISSING, SL_FAULT_PERMANENT);
    assert_contains(err.message, "config.json: the auth of b.test");
    assert_null(strstr(err.message, "hunter2"));

    write_config(&rig, "{'auths': {'a.test': {'password': hunter2}}}");
    assert_status(rig_pull(&rig, "a.test/y", &err), SL_EPROVIDER_CONFIG);
    assert_contains(err.message, "config.json");
    assert_null(strstr(err.message, "hunter2"));
    close_checked(&rig);
}

static void a_build_gets_every_login(void)
{
    struct rig rig;
    sl_error err;

    open_with(&rig, "{'credHelpers': {'b.test': 'good', 'c.test': 'good'},"
                    "'auths': {'a.test': {'auth': '" AUTH "'}, 'b.test': {}, 'd.test': {}}}");
    scratch_folder_shell(&rig.folder, "mkdir app; echo FROM x >app/Dockerfile");

    sl_sandbox_opts opts = {.dockerfile = scratch_folder_path(&rig.folder, "app/Dockerfile")};
    assert_ok(rig_prepare(&rig, opts, soon(), &err));
    /* clang-format off */
    assert_contains(rig_log(&rig, ""), "build Dockerfile {"
                    "\"a.test\":" LOGIN("a.test") ","
                    "\"b.test\":" HELPER_LOGIN("b.test") ","
                    "\"c.test\":" HELPER_LOGIN("c.test") "}\n");
    /* clang-format on */
    close_checked(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_login_goes_only_to_its_own_registry),
        task_test(the_default_registry_has_several_names),
        task_test(a_helper_outranks_the_store_and_the_store_the_file),
        task_test(a_helper_that_fails_is_reported_and_not_quoted),
        task_test(errors_name_the_cause_and_no_secret),
        task_test(a_build_gets_every_login),
    };

    snprintf(usual_path, sizeof usual_path, "%s", getenv("PATH"));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
