/* `local` through the library. The conformance suite and the end-to-end tests have the rest. */
#include "providers/local/system.h"
#include "support/boxes.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAVE_A_SLEEP "sleep 600 & until grep -qx sleep /proc/$!/comm; do :; done"
#define COUNT_SLEEPS "cat /proc/[0-9]*/comm | grep -c '^sleep$' || true"

static const char *const memory_modes[] = {"cgroup=auto", "cgroup=off"};

static pid_t child_of(pid_t parent)
{
    char text[64];

    snprintf(text, sizeof text, "/proc/%d/task/%d/children", parent, parent);
    FILE *file = fopen(text, "re");
    assert_non_null(file);
    assert_non_null(fgets(text, sizeof text, file));
    fclose(file);
    return (pid_t)strtol(text, NULL, 10);
}

static pid_t the_launcher(void)
{
    return child_of(getpid());
}

static bool has_cgroup(const char *id)
{
    struct sl__system system;
    char path[PATH_MAX];
    sl_error err;

    assert_ok(sl__system_probe(&system, "auto", &err));
    snprintf(path, sizeof path, "%s/sandloop-%s", system.cgroup, id);
    return access(path, F_OK) == 0;
}

static sl_process *start_sleeper(struct test_box *box)
{
    sl_exec_opts opts = {.size = sizeof opts, .shell = "touch up; exec sleep 600"};
    sl_process *process;
    sl_error err;

    assert_ok(sl_process_start(&process, box->box, &opts, &err));
    box_output(box, "until [ -e up ]; do sleep 0.01; done");
    return process;
}

static void a_command_has_a_user_a_home_and_nothing_else(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});

    assert_string_equal(box_output(&box, "id; pwd; touch $HOME/a /tmp/a /dev/shm/a; hostname"),
                        "uid=1000(sandbox) gid=1000(sandbox) groups=1000(sandbox)\n"
                        "/workspace\nsandbox\n");
    assert_string_equal(box_output(&box, "env | cut -d= -f1 | sort | xargs"),
                        "HOME LANG PATH PWD USER\n");
    assert_string_equal(box_output(&box, "exec ls /proc/self/fd"), "0\n1\n2\n3\n");
    assert_string_equal(box_output(&box, "exec grep -E '^Sig(Blk|Ign)' /proc/self/status"),
                        "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    assert_string_equal(box_output(&box, "echo a >/dev/stdout; cat /proc/self/oom_score_adj"),
                        "a\n1000\n");
    box_close(&box);
}

static void root_has_no_capabilities(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){.user = "root"});
    sl_exec_opts as_other = {.size = sizeof as_other, .shell = "true", .user = "sandbox"};
    sl_error err;

    assert_string_equal(box_output(&box, "id -u; echo $HOME; grep ^Cap /proc/self/status | "
                                         "cut -f2 | sort -u"),
                        "0\n/root\n0000000000000000\n");
    assert_int_equal(box_exec(&box, (sl_exec_opts){.shell = "true", .user = "root"})->exit_code, 0);
    assert_status(sl_exec(NULL, box.box, &as_other, &err), SL_EUNSUPPORTED);
    box_close(&box);
}

static void a_killed_keeper_takes_only_its_own_tree(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});

    box_output(&box, LEAVE_A_SLEEP);
    const sl_exec_result *result =
        box_shell(&box, "setsid sleep 600 & sleep 600 & echo a; kill -9 $PPID; wait");
    assert_int_equal(result->signal, SIGKILL);
    assert_string_equal(result->out.data, "a\n");
    assert_string_equal(box_output(&box, COUNT_SLEEPS), "1\n");
    box_close(&box);
}

static void signals_to_everyone_leave_the_sandbox_working(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});

    assert_int_equal(box_shell(&box, "kill -STOP $PPID; exit 7")->exit_code, 7);
    assert_int_equal(box_shell(&box, "kill -9 1; kill -STOP 1; kill -TERM -1; exit 8")->exit_code,
                     8);
    assert_int_equal(box_shell(&box, "kill -9 -1; sleep 600")->signal, SIGKILL);
    assert_string_equal(box_output(&box, "echo still"), "still\n");
    box_close(&box);
}

static void a_timeout_ends_a_process_that_keeps_moving(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){.processes = 64});
    const char *hopper = "python3 -c 'import os\n"
                         "while True:\n"
                         "    try:\n"
                         "        if os.fork(): os._exit(0)\n"
                         "        os.setsid()\n"
                         "    except OSError: pass\n"
                         "'; sleep 600";

    box_output(&box, LEAVE_A_SLEEP); /* so that killing everything is not an option */
    assert_int_equal(box_exec(&box, (sl_exec_opts){.shell = hopper, .timeout_ms = 700})->ending,
                     SL_ENDED_TIMED_OUT);
    assert_string_equal(box_output(&box, "cat /proc/[0-9]*/comm | grep -E 'python|sleep'"),
                        "sleep\n");
    box_close(&box);
}

static void every_kind_of_memory_counts(void)
{
    static const char *const hogs[] = {
        "python3 -c 'import time; a = b\"x\" * (512 << 20); time.sleep(30)'",
        "python3 -c 'import mmap, time; a = mmap.mmap(-1, 512 << 20)\n"
        "for i in range(0, 512 << 20, 4096): a[i] = 1\ntime.sleep(30)'",
        "trap 'exit 1' USR1; for i in 1 2 3 4; do (python3 -c 'import time\n"
        "a = b\"x\" * (30 << 20); time.sleep(30)'; kill -USR1 $$) & done; wait",
        "python3 -c 'import ctypes, threading, time\n"
        "def hog(): time.sleep(0.2); a = b\"x\" * (512 << 20); time.sleep(30)\n"
        "threading.Thread(target=hog).start(); ctypes.CDLL(None).pthread_exit(0)'",
        "head -c 512M /dev/zero >/dev/shm/a && sleep 30",
    };

    for (size_t mode = 0; mode < SL_COUNT(memory_modes); mode++) {
        for (size_t i = 0; i < SL_COUNT(hogs); i++) {
            struct test_box box = box_open("local", memory_modes[mode],
                                           (sl_sandbox_opts){.memory_bytes = 64 * SL_MIB});

            if (box_shell(&box, hogs[i])->ending != SL_ENDED_OUT_OF_MEMORY)
                fail_msg("%s: %s: %s", memory_modes[mode], hogs[i], box.last->detail);
            box_close(&box);
        }
    }
}

static void shared_and_untouched_memory_does_not_count(void)
{
    for (size_t mode = 0; mode < SL_COUNT(memory_modes); mode++) {
        struct test_box box =
            box_open("local", memory_modes[mode], (sl_sandbox_opts){.memory_bytes = 96 * SL_MIB});

        box_output(&box, "python3 -c 'import mmap, os, time\n"
                         "reserved = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE, 0)\n"
                         "shared = b\"x\" * (40 << 20)\n"
                         "os.fork(); os.fork(); os.fork(); time.sleep(0.6)'");
        box_close(&box);
    }
}

static void a_dead_guest_is_a_crash_and_a_dead_launcher_a_loss(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    sl_process *process = start_sleeper(&box);
    sl_exec_result *result;
    sl_error err;

    kill(child_of(the_launcher()), SIGKILL);
    assert_ok(sl_process_wait(&result, process, soon(), &err));
    assert_int_equal(result->ending, SL_ENDED_CRASHED);
    assert_status(sl_file_write(box.box, "a", sl__text("a"), NULL, soon(), &err), SL_ECRASHED);
    sl_exec_result_free(result);
    sl_process_close(process);
    assert_ok(sl_sandbox_close(box.box, &err));

    assert_ok(sl_sandbox_open(&box.box, box.provider, NULL, soon(), &err));
    process = start_sleeper(&box);
    char id[64];
    snprintf(id, sizeof id, "%s", sl_sandbox_id(box.box));
    kill(the_launcher(), SIGKILL);
    assert_status(sl_process_wait(&result, process, soon(), &err), SL_ELOST);
    assert_int_equal(result->ending, SL_ENDED_LOST);
    assert_int_equal(result->exit_code, -1);
    sl_exec_result_free(result);
    sl_process_close(process);
    assert_ok(sl_sandbox_close(box.box, &err));
    assert_false(has_cgroup(id));

    assert_ok(sl_sandbox_open(&box.box, box.provider, NULL, soon(), &err));
    assert_string_equal(box_output(&box, "echo again"), "again\n");
    box_close(&box);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void the_time_to_live_ends_a_sandbox(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){.ttl_ms = 500});
    sl_exec_opts opts = {.size = sizeof opts, .shell = "sleep 600"};
    sl_error err;

    assert_status(sl_exec(NULL, box.box, &opts, &err), SL_ELOST);
    assert_contains(err.message, "time to live");
    box_close(&box);
}

static void a_planted_link_or_fifo_reaches_nothing_of_the_guests(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    sl_bytes contents;
    sl_error err;

    box_output(&box,
               "mkfifo fifo; ln -s /proc/1/mem mem; ln -s /proc/1/fd/3 fd; ln -s /dev/zero z");
    assert_status(sl_file_write(box.box, "fifo", sl__text("a"), NULL, soon(), &err), SL_EFILE);
    assert_status(sl_file_read(&contents, box.box, "fifo", NULL, soon(), &err), SL_EFILE);
    assert_status(sl_file_read(&contents, box.box, "z", NULL, soon(), &err), SL_EFILE);
    assert_status(sl_file_write(box.box, "mem", sl__text("a"), NULL, soon(), &err),
                  SL_EFILE_DENIED);
    assert_status(sl_file_write(box.box, "fd", sl__text("a"), NULL, soon(), &err), SL_EFILE_DENIED);
    box_close(&box);
}

static void removing_a_link_by_a_name_with_a_slash_spares_its_target(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    sl_error err;

    box_output(&box, "mkdir kept gone; touch kept/a gone/a; ln -s kept link");
    assert_ok(sl_file_remove(box.box, "link//", NULL, soon(), &err));
    assert_ok(sl_file_remove(box.box, "gone/", NULL, soon(), &err));
    assert_string_equal(box_output(&box, "find . | sort | xargs"), ". ./kept ./kept/a\n");
    box_close(&box);
}

static void arguments_past_the_limit_do_not_start(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    static const size_t sizes[] = {SL_MIB, 9 * SL_MIB};

    for (size_t i = 0; i < SL_COUNT(sizes); i++) {
        char *huge = calloc(1, sizes[i] + 1);

        assert_non_null(huge);
        memset(huge, 'a', sizes[i]);
        box_exec(&box, (sl_exec_opts){.argv = (const char *[]){"true", huge, NULL}});
        assert_int_equal(box.last->ending, SL_ENDED_NOT_STARTED);
        assert_int_equal(box.last->start_errno, E2BIG);
        free(huge);
    }
    box_close(&box);
}

static sl_status live_once(void *provider, sl_error *err)
{
    sl_exec_opts opts = {
        .size = sizeof opts, .shell = "sleep 0.3; [ $(cat a) = 1 ]", .check = true};
    sl_sandbox *box;
    sl_status rc = sl_sandbox_open(&box, provider, NULL, soon(), err);

    if (rc == SL_OK)
        rc = sl_file_write(box, "a", sl__text("1"), NULL, soon(), err);
    if (rc == SL_OK)
        rc = sl_exec(NULL, box, &opts, err);
    sl_sandbox_close(box, NULL);
    return rc;
}

static void many_sandboxes_live_at_once_and_cancel_at_any_point(void)
{
    sl_provider *provider;
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_provider_open(&provider, NULL, NULL, soon(), &err));
    assert_ok(sl_scope_open(&scope, &err));
    for (int i = 0; i < 200; i++)
        assert_ok(sl_scope_spawn(scope, live_once, provider, &err));
    assert_ok(sl_scope_close(scope, &err));

    for (uint64_t ms = 0; ms < 40; ms++) {
        assert_ok(sl_scope_open(&scope, &err));
        for (int i = 0; i < 3; i++)
            assert_ok(sl_scope_spawn(scope, live_once, provider, &err));
        sl_sleep_until(sl_after_ms(ms));
        sl_scope_cancel(scope);
        assert_ok(sl_scope_close(scope, &err));
    }
    assert_ok(sl_provider_close(provider, &err));
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_command_has_a_user_a_home_and_nothing_else),
        task_test(root_has_no_capabilities),
        task_test(a_killed_keeper_takes_only_its_own_tree),
        task_test(signals_to_everyone_leave_the_sandbox_working),
        task_test(a_timeout_ends_a_process_that_keeps_moving),
        task_test(every_kind_of_memory_counts),
        task_test(shared_and_untouched_memory_does_not_count),
        task_test(a_dead_guest_is_a_crash_and_a_dead_launcher_a_loss),
        task_test(the_time_to_live_ends_a_sandbox),
        task_test(a_planted_link_or_fifo_reaches_nothing_of_the_guests),
        task_test(removing_a_link_by_a_name_with_a_slash_spares_its_target),
        task_test(arguments_past_the_limit_do_not_start),
        task_test(many_sandboxes_live_at_once_and_cancel_at_any_point),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
