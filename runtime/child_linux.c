#include "runtime/child.h"

#include "runtime/error.h"
#include "runtime/socket.h"
#include "runtime/task.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REAP_MS = 10 * 1000
};

struct sl__child {
    pid_t pid;
    struct sl__socket *pidfd;
    bool reaped;
    int exit_code;
};

/* A source that is itself 0, 1 or 2 could be replaced before it is copied. So it is given through
 * a duplicate, which is left in `spare` for the caller to close. */
static int arrange_stdio(posix_spawn_file_actions_t *actions, const int stdio[3], int spare[3])
{
    int failure = 0;

    for (int fd = 0; fd < 3 && !failure; fd++) {
        int source = stdio[fd];

        if (source >= 0 && source < fd) {
            source = spare[fd] = fcntl(source, F_DUPFD_CLOEXEC, 3);
            if (source < 0)
                return errno;
        }
        failure = source < 0 ? posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0)
                             : posix_spawn_file_actions_adddup2(actions, source, fd);
    }
    return failure;
}

/* Returns 0 or an errno. */
static int spawn(pid_t *pid, const struct sl__child_spec *spec)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    int spare[3] = {-1, -1, -1};

    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

    int failure = arrange_stdio(&actions, spec->stdio, spare);
    if (!failure)
        failure =
            posix_spawnp(pid, spec->program ? spec->program : spec->argv[0], &actions, &attributes,
                         (char *const *)spec->argv, spec->env ? (char *const *)spec->env : environ);
    for (int fd = 0; fd < 3; fd++) {
        if (spare[fd] >= 0)
            close(spare[fd]);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

sl_status sl__child_spawn(struct sl__child **out, const struct sl__child_spec *spec, sl_error *err)
{
    struct sl__child *child = calloc(1, sizeof *child);

    *out = NULL;
    if (!child)
        return sl__no_memory(err);

    int failure = spawn(&child->pid, spec);
    if (failure) {
        free(child);
        return sl__fail_errno(err, failure == ENOENT ? SL_EFILE_NOT_FOUND : SL_ESYSTEM, failure,
                              "start %s", spec->argv[0]);
    }

    int pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    sl_status rc = SL_OK;
    if (pidfd >= 0) {
        rc = sl__socket_adopt(&child->pidfd, pidfd, err);
    } else if (errno == ESRCH) { /* it has ended, and the host has reaped it */
        child->reaped = true;
        child->exit_code = -1;
    } else {
        rc = sl__fail_errno(err, SL_ESYSTEM, errno, "watch %s", spec->argv[0]);
    }
    if (rc != SL_OK) {
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
        free(child);
        return rc;
    }
    *out = child;
    return SL_OK;
}

int sl__child_pid(const struct sl__child *child)
{
    return child->pid;
}

static bool try_reap(struct sl__child *child)
{
    siginfo_t info = {0};

    if (waitid(P_PIDFD, (id_t)sl__socket_fd(child->pidfd), &info, WEXITED | WNOHANG) != 0) {
        child->exit_code = -1;
        return errno == ECHILD;
    }
    child->exit_code = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
    return info.si_pid != 0;
}

sl_status sl__child_wait(int *exit_code, struct sl__child *child, sl_deadline deadline)
{
    while (!child->reaped && !try_reap(child)) {
        sl_status rc = sl__socket_wait_readable(child->pidfd, deadline);

        if (rc != SL_OK)
            return rc;
    }
    child->reaped = true;
    *exit_code = child->exit_code;
    return SL_OK;
}

void sl__child_close(struct sl__child *child)
{
    int exit_code;

    if (!child)
        return;
    if (!child->reaped) {
        syscall(SYS_pidfd_send_signal, sl__socket_fd(child->pidfd), SIGKILL, NULL, 0);
        sl_shield_enter();
        sl__child_wait(&exit_code, child, sl_after_ms(REAP_MS));
        sl_shield_leave();
    }
    sl__socket_close(child->pidfd);
    free(child);
}
