#include "keeper.h"

#include "guest.h"
#include "guest/frame.h"
#include "user.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    int report_pipe;
    bool has_terminal;
    char **argv;
    const char *cwd;
    const char *user_spec;
    struct user user;
};

uint64_t process_limit(void)
{
    return settings.processes + SL__OWN_PROCESSES;
}

struct report report_of(int wait_status)
{
    if (WIFEXITED(wait_status))
        return (struct report){SL__GUEST_EXITED, WEXITSTATUS(wait_status)};
    return (struct report){SL__GUEST_SIGNALLED, WTERMSIG(wait_status)};
}

static _Noreturn void give_up(const struct launch *launch, enum sl__guest_ending why)
{
    struct report report = {why, errno};

    write_all(launch->report_pipe, &report, sizeof report);
    _exit(0);
}

static void read_fields(struct launch *launch, sl_bytes fields)
{
    size_t count = 0;
    const char *text;

    launch->argv = resize(NULL, fields.size / 2 + 1, sizeof *launch->argv);
    for (char tag; (tag = sl__field_next(&text, &fields));) {
        if (tag == SL__COMMAND_ARG)
            launch->argv[count++] = (char *)text;
        else if (tag == SL__COMMAND_CWD)
            launch->cwd = text;
        else if (tag == SL__COMMAND_USER)
            launch->user_spec = text;
    }
    launch->argv[count] = NULL;
    errno = EINVAL;
    if (count == 0)
        give_up(launch, SL__GUEST_NO_PROGRAM);
}

static void choose_user(struct launch *launch)
{
    if (!settings.user)
        return;
    if (!find_user(&launch->user, launch->user_spec ? launch->user_spec : settings.user))
        give_up(launch, SL__GUEST_NO_USER);
    setenv("HOME", launch->user.home, 1);
    setenv("USER", launch->user.name, 1);
    /* Opening /dev/stdout opens the pipe anew, which only its owner may. */
    for (int fd = 0; fd < 3; fd++) {
        if (fchown(fd, launch->user.uid, launch->user.gid) != 0)
            give_up(launch, SL__GUEST_NO_USER);
    }
}

static void set_environment(sl_bytes fields)
{
    const char *text;

    for (char tag; (tag = sl__field_next(&text, &fields));) {
        if (tag == SL__COMMAND_ENV)
            putenv((char *)text);
    }
}

static void take_place(const struct launch *launch)
{
    if (settings.user && !become_user(&launch->user))
        give_up(launch, SL__GUEST_NO_USER);
    if (launch->cwd && chdir(launch->cwd) != 0)
        give_up(launch, SL__GUEST_NO_CWD);
}

/* It shares the keeper's memory until the exec, so it makes system calls and nothing else. */
static _Noreturn void become_command(const struct launch *launch)
{
    struct rlimit most = {process_limit(), process_limit()};
    sigset_t none;

    setsid();
    if (launch->has_terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0)
        give_up(launch, SL__GUEST_NO_TERMINAL);
    /* EPERM means that the host's own limit is lower still. */
    if (settings.processes && setrlimit(RLIMIT_NPROC, &most) != 0 && errno != EPERM)
        give_up(launch, SL__GUEST_NO_RESOURCES);
    take_place(launch);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(launch->argv[0], launch->argv);
    give_up(launch, SL__GUEST_NO_PROGRAM);
}

static uint64_t children_cpu_ms(void)
{
    struct rusage used;

    getrusage(RUSAGE_CHILDREN, &used);
    return (uint64_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000 +
           (uint64_t)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000;
}

/* Returns whether no child is left. */
static bool reap_finished(void)
{
    pid_t ended;

    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended < 0;
}

static _Noreturn void run_and_reap(const struct launch *launch)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork): posix_spawn sets no limits */
    pid_t command = vfork();
    if (command == 0)
        become_command(launch);
    /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    if (command < 0)
        give_up(launch, SL__GUEST_NO_RESOURCES);
    /* A terminal must stay open for a command that lets go of it and comes back to /dev/tty. */
    close_others(launch->has_terminal ? 1 : 0, &launch->report_pipe, 1);

    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        if (ended != command)
            continue;
        struct report report = report_of(status);

        report.is_last = reap_finished();
        report.cpu_ms = children_cpu_ms();
        write_all(launch->report_pipe, &report, sizeof report);
        command = 0;
    }
    _exit(0);
}

_Noreturn void keep(const struct command_spec *spec, const int stdio[3], int report_pipe)
{
    struct launch launch = {.report_pipe = report_pipe, .has_terminal = spec->terminal != 0};
    sigset_t all;

    /* A command's `kill -1` or `pkill` then reaches the keeper only as SIGKILL or SIGSTOP. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (surroundings.cgroup_entry >= 0 && !write_all(surroundings.cgroup_entry, "0", 1))
        give_up(&launch, SL__GUEST_NO_RESOURCES);
    for (int fd = 0; fd < 3; fd++)
        dup2(stdio[fd], fd);
    close_others(3, &report_pipe, 1);

    read_fields(&launch, spec->fields);
    choose_user(&launch);
    if (spec->file_action) {
        take_place(&launch);
        close(report_pipe); /* or a planted link to /proc/self/fd would lead to it */
        _exit(run_file_action(spec, launch.argv[0]));
    }
    set_environment(spec->fields);
    run_and_reap(&launch);
}
