/* Forking a guest inside the user and pid namespaces of a warm parent's sandbox. */
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_namespace(pid_t process, const char *kind)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/ns/%s", process, kind);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool open_nest(struct nest *nest, pid_t first)
{
    nest->user = open_namespace(first, "user");
    nest->pids = open_namespace(first, "pid");
    return nest->user >= 0 && nest->pids >= 0;
}

void close_nest(struct nest *nest)
{
    close_if_open(&nest->user);
    close_if_open(&nest->pids);
    close_if_open(&nest->requests);
}

/* Only a process that is in a pid namespace can make one inside it, and only a child of the one
 * that joined it is in it. Both steps borrow our memory, so they cost little. The guest falls to us
 * as an orphan, and a descriptor's owner is how its pid is put in our own namespace's terms. */
/* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
pid_t fork_nested(struct plan *plan, void (*become)(struct plan *plan))
{
    static volatile int failure;
    const struct nest *nest = plan->nest;

    failure = ESRCH;
    pid_t joiner = vfork();
    if (joiner == 0) {
        bool joined = setns(nest->user, CLONE_NEWUSER) == 0 &&
                      setns(nest->pids, CLONE_NEWPID) == 0 && take_ids(SL__SANDBOX_ID);
        pid_t insider = joined ? vfork() : -1;

        if (insider == 0) {
            pid_t guest = fork_into(CLONE_NEWUSER | CLONE_NEWPID | CLONE_PARENT);

            if (guest == 0)
                become(plan);
            failure = guest > 0 && fcntl(nest->user, F_SETOWN, guest) == 0 ? 0 : errno;
            _exit(0);
        }
        if (insider < 0)
            failure = errno;
        else
            waitpid(insider, NULL, 0);
        _exit(0);
    }
    if (joiner < 0)
        failure = errno;
    else
        waitpid(joiner, NULL, 0);
    prctl(PR_SET_DUMPABLE, 1); /* their change of uid has marked our memory too */
    errno = failure;
    return failure ? -1 : fcntl(nest->user, F_GETOWN);
}
/* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
