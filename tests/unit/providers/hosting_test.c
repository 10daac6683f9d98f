/* What an evaluation harness asks of a sandbox. With no arguments this tests `local`.
 * tests/e2e/test_hosting.py runs it on containers, as: PROGRAM PROVIDER IMAGE EXEC */
#include "support/boxes.h"

#include <errno.h>
#include <stdlib.h>

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define LARGE (50 * SL_MIB)

static const char *provider = "local";
static sl_sandbox_opts sandbox;
static sl_error err;

static void only_the_tail_of_the_output_is_kept(struct test_box *box)
{
    static const struct {
        uint64_t tail;
        const char *kept;
        size_t cut_at;
    } cases[] = {{SL_UNLIMITED, "6789", 0}, {4, "6789", 0}, {1, "0129", 3}, {0, "0189", 2}};

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        box_exec(box, (sl_exec_opts){.shell = "printf 0123456789; printf abc >&2",
                                     .capture_bytes = 4,
                                     .capture_tail_bytes = cases[i].tail});
        assert_string_equal(box->last->out.data, cases[i].kept);
        assert_int_equal(box->last->out.cut_at, cases[i].cut_at);
        assert_int_equal(box->last->out.dropped, 6);
        assert_string_equal(box->last->err.data, "abc");
    }
}

static void large_inputs_arrive_whole(struct test_box *box)
{
    const char *argv[21] = {"sh", "-c", "printf %s \"$@\" | wc -c", "sh"};
    char *large = malloc(LARGE);
    sl_bytes back;

    assert_non_null(large);
    memset(large, 'x', LARGE);
    large[64 * SL_KIB] = '\0';
    for (size_t i = 4; i < 20; i++)
        argv[i] = large;
    assert_string_equal(box_exec(box, (sl_exec_opts){.argv = argv})->out.data, "1048576\n");
    box_exec(box, (sl_exec_opts){.shell = "wc -c", .stdin_bytes = {large, LARGE}});
    assert_string_equal(box->last->out.data, "52428800\n");

    assert_ok(sl_file_write(box->box, "large", (sl_bytes){large, LARGE}, NULL, soon(), &err));
    assert_ok(sl_file_read(&back, box->box, "large", NULL, soon(), &err));
    assert_true(sl__bytes_equal(back, (sl_bytes){large, LARGE}));
    sl_file_free(back);
    free(large);
}

static void a_file_error_has_its_own_code_and_names_the_path(struct test_box *box)
{
    static const struct {
        const char *path;
        sl_status reading;
        sl_status writing;
    } cases[] = {
        {"folder", SL_EFILE_IS_FOLDER, SL_EFILE_IS_FOLDER},
        {"locked", SL_EFILE_DENIED, SL_EFILE_DENIED},
        {"long/er", SL_EFILE_NOT_FOLDER, SL_EFILE_NOT_FOLDER},
        {"long", SL_EFILE_TOO_LARGE, SL_OK},
        {"no such/file", SL_EFILE_NOT_FOUND, SL_OK},
    };
    sl_file_opts small = {.size = sizeof small, .max_bytes = 4};
    sl_bytes contents;

    box_output(box, "mkdir folder; echo 1234 >long; : >locked; chmod 0 locked");
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        const char *path = cases[i].path;

        assert_status(sl_file_read(&contents, box->box, path, &small, soon(), &err),
                      cases[i].reading);
        assert_contains(err.message, path);
        assert_status(sl_file_write(box->box, path, sl__text("a"), NULL, soon(), &err),
                      cases[i].writing);
        assert_contains(err.message, path);
    }
}

static void assert_obstacle(struct test_box *box, sl_exec_opts opts, sl_obstacle obstacle,
                            int errnum, const char *name)
{
    const sl_exec_result *result = box_exec(box, opts);

    assert_int_equal(result->ending, SL_ENDED_NOT_STARTED);
    assert_int_equal(result->obstacle, obstacle);
    assert_int_equal(result->start_errno, errnum);
    assert_contains(result->detail, name);
}

static void what_keeps_a_command_from_starting_is_named(struct test_box *box)
{
    sl_exec_opts stranger = {.size = sizeof stranger, .shell = "true", .user = "stranger"};
    sl_file_opts his = {.size = sizeof his, .user = "stranger"};
    bool has_users = sl_sandbox_capabilities(box->box) & SL_CAN_USERS;

    assert_int_equal(box_shell(box, "false")->obstacle, SL_OBSTACLE_NONE);
    assert_obstacle(box, (sl_exec_opts){.argv = STRINGS("absent")}, SL_OBSTACLE_PROGRAM, ENOENT,
                    "absent");
    assert_obstacle(box, (sl_exec_opts){.argv = STRINGS("/etc/passwd")}, SL_OBSTACLE_PROGRAM,
                    EACCES, "/etc/passwd");
    assert_obstacle(box, (sl_exec_opts){.shell = "true", .cwd = "nowhere"}, SL_OBSTACLE_CWD, ENOENT,
                    "nowhere");
    if (has_users) {
        assert_obstacle(box, stranger, SL_OBSTACLE_USER, ENOENT, "stranger");
    } else {
        assert_status(sl_exec(NULL, box->box, &stranger, &err), SL_EUNSUPPORTED);
        assert_contains(err.message, "stranger");
    }
    assert_status(sl_file_remove(box->box, "a", &his, soon(), &err),
                  has_users ? SL_EFILE_DENIED : SL_EUNSUPPORTED);
    assert_contains(err.message, "stranger");
}

static const char *output_as(struct test_box *box, const char *user, const char *script)
{
    box_exec(box, (sl_exec_opts){.shell = script, .user = user, .merge_stderr = true});
    if (box->last->exit_code != 0)
        fail_msg("%s: %s: %s", script, box->last->detail, box->last->out.data);
    return box->last->out.data;
}

static void users_that_root_makes_can_work(struct test_box *box)
{
    static const char who[] = "touch ~/mark; echo $USER $HOME $(id -Gn)";
    sl_file_opts as_ada = {.size = sizeof as_ada, .user = "ada", .mode = 0600};
    sl_file_opts as_bob = {.size = sizeof as_bob, .user = "bob"};
    sl_bytes contents;

    assert_obstacle(box, (sl_exec_opts){.shell = who, .user = "ada"}, SL_OBSTACLE_USER, ENOENT,
                    "ada");
    output_as(box, "root",
              "set -e; groupadd crew; useradd -m -G crew -s /bin/sh ada\n"
              "mkdir /srv /shared; adduser --disabled-password --gecos '' --home /srv/bob bob\n"
              "chown root:crew /shared; chmod 770 /shared; git config --system safe.directory '*'");
    assert_string_equal(output_as(box, "ada", who), "ada /home/ada ada crew\n");
    assert_contains(output_as(box, "bob", who), "bob /srv/bob bob");
    assert_string_equal(output_as(box, "root", "/usr/bin/su ada -c 'id -un'"), "ada\n");
    assert_string_equal(output_as(box, "bob", "git config safe.directory"), "*\n");

    assert_ok(sl_file_write(box->box, "/shared/new/a", sl__text("a"), &as_ada, soon(), &err));
    assert_string_equal(output_as(box, "ada", "cd /shared; stat -c %U new new/a"), "ada\nada\n");
    assert_status(sl_file_read(&contents, box->box, "/home/ada/absent", &as_ada, soon(), &err),
                  SL_EFILE_NOT_FOUND);
    assert_status(sl_file_write(box->box, "/shared/b", sl__text("b"), &as_bob, soon(), &err),
                  SL_EFILE_DENIED);
}

static void a_sandbox_serves_a_harness(void)
{
    struct test_box box = box_open(provider, NULL, sandbox);

    only_the_tail_of_the_output_is_kept(&box);
    large_inputs_arrive_whole(&box);
    a_file_error_has_its_own_code_and_names_the_path(&box);
    what_keeps_a_command_from_starting_is_named(&box);
    if (sandbox.image)
        users_that_root_makes_can_work(&box);
    box_close(&box);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {task_test(a_sandbox_serves_a_harness)};

    if (argc == 4) {
        provider = argv[1];
        sandbox = (sl_sandbox_opts){.image = argv[2], .exec = argv[3]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
