/* From a child of the launcher to the guest of a sandbox, with nothing left to escape with. */
#include "outbox.h"
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Pipes and sockets hold kernel memory that no sampling sees. */
enum {
    MOST_DESCRIPTORS = 4096
};

bool map_ids(pid_t child, uid_t uid, gid_t gid, uid_t outer_uid, gid_t outer_gid)
{
    char path[64] = "/proc/self";

    if (child)
        snprintf(path, sizeof path, "/proc/%d", child);
    int folder = open(path, O_PATH | O_CLOEXEC);
    bool mapped = folder >= 0 && write_text(folder, "setgroups", "deny") &&
                  write_text(folder, "uid_map", "%u %u 1", uid, outer_uid) &&
                  write_text(folder, "gid_map", "%u %u 1", gid, outer_gid);

    close_if_open(&folder);
    return mapped;
}

/* A warm parent is never root: /proc gives its forks' closed files to the root that it knows. */
static uid_t inner_id(const struct plan *plan)
{
    return plan->as_root && !plan->parent_number ? 0 : SL__SANDBOX_ID;
}

bool take_ids(uid_t id)
{
    return syscall(SYS_setresgid, id, id, id) == 0 && syscall(SYS_setresuid, id, id, id) == 0;
}

static bool raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool raised = fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0;

    close_if_open(&fd);
    return raised;
}

/* Here rather than in the launcher's clone, so that sandboxes are made side by side. */
static bool enter_namespaces(const struct plan *plan)
{
    int namespaces = CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

    if (!take_ids(inner_id(plan)) ||
        unshare(namespaces | (plan->network ? 0 : CLONE_NEWNET)) != 0 ||
        sethostname("sandbox", sizeof "sandbox" - 1) != 0 || (!plan->network && !raise_loopback()))
        return refuse(plan->channel, SL__REFUSED_NAMESPACES, "make namespaces");
    return true;
}

/* A warm parent keeps the one that lets it fork into the sandboxes inside its own. */
static bool drop_capabilities(bool is_parent)
{
    enum {
        SYS_ADMIN = 21
    };
    struct {
        uint32_t version;
        int pid;
    } header = {0x20080522, 0};
    const uint32_t kept = is_parent ? 1U << SYS_ADMIN : 0;
    const uint32_t sets[6] = {kept, kept, kept};
    int capability = 0;

    while ((is_parent && capability == SYS_ADMIN) || prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    return errno == EINVAL && syscall(SYS_capset, &header, sets) == 0 &&
           (!is_parent || prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, SYS_ADMIN, 0, 0) == 0);
}

static bool lock_down(const struct plan *plan)
{
    enum {
        MODE_FILTER = 2,
        INSTRUCTION_SIZE = 8
    };
    const struct {
        unsigned short length;
        const void *instructions;
    } program = {(unsigned short)(plan->filter.size / INSTRUCTION_SIZE), plan->filter.data};

    /* Each fails only where the limit is lower already. A core limit of 1 also stops the kernel
     * from piping a dump to the host's crash handler. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_DESCRIPTORS, MOST_DESCRIPTORS});
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) != 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    return (drop_capabilities(plan->parent_number) && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, MODE_FILTER, &program) == 0) ||
           refuse(plan->channel, SL__REFUSED_SYSTEM, "drop privileges");
}

static _Noreturn void become_guest(struct plan *plan)
{
    struct surroundings *given = &plan->surroundings;

    given->oom_score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dup2(STDOUT_FILENO, STDIN_FILENO); /* /dev/null, over the launcher's socket */
    setsid();
    if (!enter_namespaces(plan))
        _exit(1);
    /* After the change of uid, which clears it. A nested one dies with the sandbox around it. */
    if (!plan->child_of)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!enter_new_root(plan))
        _exit(1);

    const int kept[] = {plan->channel, given->cgroup_entry, given->oom_events, given->oom_score,
                        given->warm_parent};
    close_others(3, kept, COUNT(kept));
    if (!lock_down(plan))
        _exit(1);
    if (plan->parent_number)
        tend_parent(*given);
    serve(*given);
}

/* The launcher is too far out to write its maps, so it writes its own, which it must be able to
 * open. */
static _Noreturn void become_nested_guest(struct plan *plan)
{
    uid_t id = inner_id(plan);

    prctl(PR_SET_DUMPABLE, 1);
    if (!map_ids(0, id, id, SL__SANDBOX_ID, SL__SANDBOX_ID)) {
        refuse(plan->channel, SL__REFUSED_NAMESPACES, "map ids in a nested user namespace");
        _exit(1);
    }
    become_guest(plan);
}

static void refuse_to_fork(const struct plan *plan)
{
    bool busy = errno == EAGAIN || errno == ENOMEM;

    refuse(plan->channel, busy ? SL__REFUSED_SYSTEM : SL__REFUSED_NAMESPACES,
           "make a user namespace");
}

/* Returns whether the guest may go on. */
static bool admit(struct plan *plan, pid_t guest)
{
    bool by_root = geteuid() == 0;

    if (!map_ids(guest, inner_id(plan), inner_id(plan), by_root ? UNPRIVILEGED_ID : geteuid(),
                 by_root ? UNPRIVILEGED_ID : getegid()))
        return refuse(plan->channel, SL__REFUSED_NAMESPACES, "map ids in a user namespace");
    return !plan->parent_number || open_nest(plan->nest, guest) ||
           refuse(plan->channel, SL__REFUSED_SYSTEM, "open the warm parent's namespaces");
}

static pid_t start_outermost(struct plan *plan)
{
    int admitted[2];
    char signal_byte;

    if (pipe2(admitted, O_CLOEXEC) != 0) {
        refuse(plan->channel, SL__REFUSED_SYSTEM, "make a pipe");
        return -1;
    }

    pid_t guest = fork_into(CLONE_NEWUSER | CLONE_NEWPID);
    if (guest == 0) {
        close(admitted[1]);
        if (read(admitted[0], &signal_byte, 1) != 1)
            _exit(1);
        become_guest(plan);
    }
    if (guest < 0)
        refuse_to_fork(plan);
    else if (admit(plan, guest))
        write_all(admitted[1], "", 1);
    close(admitted[0]);
    close(admitted[1]);
    return guest;
}

pid_t start_isolated(struct plan *plan)
{
    if ((plan->cgroup && !make_cgroup(plan)) || (geteuid() == 0 && !clone_trees(plan, true)))
        return -1;
    if (!plan->child_of)
        return start_outermost(plan);

    pid_t guest = fork_nested(plan, become_nested_guest);
    if (guest < 0)
        refuse_to_fork(plan);
    return guest;
}
