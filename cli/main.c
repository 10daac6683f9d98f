/* The process: its descriptors, its signals and its loop. Nothing else in sandloop owns these. */
#include "cli/cli.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

enum {
    /* timeout(1) and a closing terminal signal both the process and its group. That is once. */
    SAME_INTERRUPT_MS = 100
};

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};

struct process {
    const char *const *argv;
    sl_runtime *runtime;
    sl_task *task; /* NULL once it has ended */
    uv_signal_t watchers[SL_COUNT(interrupts)];
    sl_deadline interrupted_at;
    int exit_status;
};

static void prepare_process(void)
{
    struct rlimit descriptors;

    /* Or the next file to be opened would get what is meant for a closed stdout. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    }
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, children's statuses would be lost */
    signal(SIGXFSZ, SIG_IGN); /* a file past `ulimit -f` is then an error like a full disk */
}

static void on_interrupt(uv_signal_t *watcher, int number)
{
    struct process *process = watcher->data;

    if (!process->interrupted_at)
        process->interrupted_at = sl_now();
    /* A hang-up comes from the shell and again from the kernel, and is no sign of impatience. */
    if (number != SIGHUP && sl_now() - process->interrupted_at > SAME_INTERRUPT_MS)
        _exit(sl_status_describe(SL_ECANCELED)->exit_status);
    if (process->task)
        sl_task_cancel(process->task);
}

static bool under_nohup(void)
{
    struct sigaction action;

    return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void watch_interrupts(struct process *process, uv_loop_t *loop)
{
    for (size_t i = 0; i < SL_COUNT(interrupts); i++) {
        uv_signal_t *watcher = &process->watchers[i];

        uv_signal_init(loop, watcher);
        uv_unref((uv_handle_t *)watcher);
        watcher->data = process;
        if (interrupts[i] != SIGHUP || !under_nohup())
            uv_signal_start(watcher, on_interrupt, interrupts[i]);
    }
}

static sl_status run_command_line(void *context, sl_error *err)
{
    struct process *process = context;

    return sl__cli_main(&process->exit_status, process->argv, err);
}

/* For a failure that came before there was a console to show it on. */
static int fail_early(const char *cause)
{
    fprintf(stderr, "sandloop: error %s: %s\n", sl_status_describe(SL_ESYSTEM)->code, cause);
    return sl_status_describe(SL_ESYSTEM)->exit_status;
}

static void on_done(void *context, const sl_error *outcome)
{
    struct process *process = context;

    process->task = NULL;
    if (outcome->status != SL_OK)
        process->exit_status = fail_early(outcome->message);
    sl_runtime_close(process->runtime, NULL, NULL);
}

int main(int argc, char **argv)
{
    struct process process = {.argv = (const char *const *)argv + (argc > 0)};
    uv_loop_t *loop;
    sl_error err;

    prepare_process();
    loop = uv_default_loop();
    if (!loop)
        return fail_early("cannot open an event loop: check `ulimit -n`");
    watch_interrupts(&process, loop);
    if (sl_runtime_open(&process.runtime, loop, &err) != SL_OK ||
        sl_task_start(&process.task, process.runtime, run_command_line, on_done, &process, &err))
        return fail_early(err.message);
    uv_run(loop, UV_RUN_DEFAULT);

    for (size_t i = 0; i < SL_COUNT(interrupts); i++)
        uv_close((uv_handle_t *)&process.watchers[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    return process.exit_status;
}
