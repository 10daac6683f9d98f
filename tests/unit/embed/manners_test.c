/* Hosts that fork, that have their own ways with signals, or that are short of descriptors. */
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_FORKS = 40,
    HANG_MS = 55 * 1000, /* a close that waited for a fork would give up only after this */
};

static sl_error err;

/* Forks that keep a copy of every descriptor until the test is over. */
struct forks {
    pid_t pids[MOST_FORKS];
    size_t count;
    atomic_bool enough;
};

static void fork_and_linger(struct forks *forks)
{
    pid_t parent = getpid();
    pid_t child = fork();

    if (child == 0) {
        while (getppid() == parent)
            sleep(1);
        _exit(0);
    }
    assert_true(child > 0);
    forks->pids[forks->count++] = child;
}

static void end_forks(const struct forks *forks)
{
    for (size_t i = 0; i < forks->count; i++) {
        kill(forks->pids[i], SIGKILL);
        assert_int_equal(waitpid(forks->pids[i], NULL, 0), forks->pids[i]);
    }
}

static void close_behind_a_fork(const char *name)
{
    struct forks forks = {0};
    sl_exec_opts cat = {sizeof cat, .shell = "cat"};
    sl_exec_result *result;
    sl_provider *provider;
    sl_sandbox *box;
    sl_process *process;

    assert_ok(sl_stream_open(&cat.stdin_stream, 0, &err));
    assert_ok(sl_provider_open(&provider, name, NULL, soon(), &err));
    assert_ok(sl_sandbox_open(&box, provider, NULL, soon(), &err));
    assert_ok(sl_process_start(&process, box, &cat, &err));
    fork_and_linger(&forks);

    sl_deadline hang = sl_after_ms(HANG_MS);
    assert_int_equal(sl_stream_write(cat.stdin_stream, sl__text("all"), hang), SL_OK);
    sl_stream_end(cat.stdin_stream);
    assert_ok(sl_process_wait(&result, process, hang, &err));
    assert_string_equal(result->out.data, "all");
    sl_exec_result_free(result);
    sl_process_close(process);
    assert_ok(sl_sandbox_close(box, &err));
    assert_ok(sl_provider_close(provider, &err));
    assert_true(sl_now() < hang);
    sl_stream_close(cat.stdin_stream);
    end_forks(&forks);
}

static void a_fork_holds_up_no_stdin_sandbox_or_provider(void)
{
    close_behind_a_fork("local");
    close_behind_a_fork("host");
}

static sl_status fork_at_a_result(void *forks, sl_bytes line SL_UNUSED, sl_error *error SL_UNUSED)
{
    fork_and_linger(forks);
    return SL_OK;
}

static void a_fork_keeps_no_run_folder_locked(void)
{
    char folder[] = "/tmp/sandloop-embed-XXXXXX";
    struct forks forks = {0};
    sl_job_opts opts = {sizeof opts, .out = mkdtemp(folder), .on_result = fork_at_a_result, &forks};

    for (int run = 0; run < 2; run++)
        assert_ok(sl_job_run(NULL, TESTS_DIR "/../examples/chat/job.yaml", &opts, &err));
    assert_int_equal(forks.count, 4);
    end_forks(&forks);
    assert_int_equal(sl__remove_tree(folder), 0);
}

static void *fork_again_and_again(void *context)
{
    struct forks *forks = context;

    while (forks->count < MOST_FORKS && !forks->enough) {
        fork_and_linger(forks);
        usleep(500);
    }
    return NULL;
}

static void another_thread_may_fork_at_any_moment(void)
{
    struct forks forks = {0};
    sl_deadline hang = sl_after_ms(HANG_MS);
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, fork_again_and_again, &forks), 0);
    use_a_provider("local");
    forks.enough = true;
    pthread_join(thread, NULL);
    assert_true(sl_now() < hang);
    end_forks(&forks);
}

static sl_status use_local(void *context SL_UNUSED, sl_error *error SL_UNUSED)
{
    use_a_provider("local");
    return SL_OK;
}

static void a_fork_may_have_a_runtime_of_its_own(void **state SL_UNUSED)
{
    int status;

    assert_ok(sl_run(use_local, NULL, &err)); /* so libuv's pool has threads, which a fork lacks */
    pid_t child = fork();
    if (child == 0)
        _exit(sl_run(use_local, NULL, NULL) != SL_OK);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void work_with(int number, void (*handler)(int))
{
    struct sigaction before;
    struct sigaction after;

    sigaction(number, &(struct sigaction){.sa_handler = handler}, &before); /* no SA_RESTART */
    use_a_provider("local");
    use_a_provider("host");
    run_a_job();
    sigaction(number, &before, &after);
    assert_true(after.sa_handler == handler);
}

static void sigchld_may_be_ignored(void)
{
    work_with(SIGCHLD, SIG_IGN);
}

static void reap_all(int number SL_UNUSED)
{
    int saved = errno;

    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

static void the_host_may_reap_every_child(void)
{
    work_with(SIGCHLD, reap_all);
}

static void the_host_may_have_a_strict_umask(void)
{
    mode_t before = umask(077);

    use_a_provider("local");
    run_a_job();
    assert_int_equal(umask(before), 077);
}

/* On `host` a command can kill its guest, which leaves us writing to a closed socket. */
static void a_peer_that_dies_raises_no_sigpipe(void)
{
    static char input[8 * SL_MIB];
    sl_exec_opts opts = {sizeof opts, .stdin_bytes = {input, sizeof input}};
    sl_exec_result *result;
    sl_provider *provider;
    sl_sandbox *box;

    signal(SIGPIPE, SIG_DFL);
    opts.shell =
        "head -c 1 >/dev/null; kill -9 $(cut -d ' ' -f 4 /proc/$PPID/stat); cat >/dev/null";
    assert_ok(sl_provider_open(&provider, "host", NULL, soon(), &err));
    assert_ok(sl_sandbox_open(&box, provider, NULL, soon(), &err));
    assert_ok(sl_exec(&result, box, &opts, &err));
    assert_int_equal(result->ending, SL_ENDED_CRASHED);
    sl_exec_result_free(result);
    assert_int_not_equal(sl_file_write(box, "a", opts.stdin_bytes, NULL, soon(), &err), SL_OK);
    assert_ok(sl_sandbox_close(box, &err));
    assert_ok(sl_provider_close(provider, &err));
}

static void running_out_of_descriptors_is_an_error_that_passes(void)
{
    enum {
        LIMIT = 48
    };
    sl_sandbox *boxes[LIMIT];
    sl_provider *provider;
    struct rlimit before;
    size_t count = 0;

    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, before.rlim_max});
    assert_ok(sl_provider_open(&provider, "local", NULL, soon(), &err));
    while (sl_sandbox_open(&boxes[count], provider, NULL, soon(), &err) == SL_OK)
        assert_true(++count < LIMIT);
    assert_int_equal(err.status, SL_ESYSTEM);
    assert_contains(err.message, "Too many open files");
    assert_true(count > 0);
    while (count > 0)
        assert_ok(sl_sandbox_close(boxes[--count], &err));
    use_a_sandbox(provider);
    assert_ok(sl_provider_close(provider, &err));
    setrlimit(RLIMIT_NOFILE, &before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_fork_holds_up_no_stdin_sandbox_or_provider),
        task_test(another_thread_may_fork_at_any_moment),
        cmocka_unit_test(a_fork_may_have_a_runtime_of_its_own),
        task_test(sigchld_may_be_ignored),
        task_test(the_host_may_reap_every_child),
        task_test(the_host_may_have_a_strict_umask),
        task_test(a_peer_that_dies_raises_no_sigpipe),
        task_test(running_out_of_descriptors_is_an_error_that_passes),
        task_test(a_fork_keeps_no_run_folder_locked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
