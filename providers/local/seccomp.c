#include "providers/local/seccomp.h"

#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel ignores the upper half of an int argument, so a comparison must too. */
#define INT_IS(argument, value)                                                                    \
    {                                                                                              \
        argument, SCMP_CMP_MASKED_EQ, 0xFFFFFFFF, value                                            \
    }
#define HAS_BITS(argument, bits)                                                                   \
    {                                                                                              \
        argument, SCMP_CMP_MASKED_EQ, bits, bits                                                   \
    }

enum {
    GUEST_PID = 1,
    IOPRIO_PROCESS = 1,
    IOPRIO_GROUP,
    IOPRIO_USER,
    CALL_FCHMODAT2 = 452,
    CALL_OPEN_TREE_ATTR = 467
};

static const int denied[] = {
    /* Mounts and namespaces. */
    SCMP_SYS(mount),
    SCMP_SYS(umount2),
    SCMP_SYS(pivot_root),
    SCMP_SYS(open_tree),
    SCMP_SYS(move_mount),
    SCMP_SYS(fsopen),
    SCMP_SYS(fspick),
    SCMP_SYS(mount_setattr),
    SCMP_SYS(fsconfig),
    SCMP_SYS(fsmount),
    CALL_OPEN_TREE_ATTR,
    SCMP_SYS(open_by_handle_at),
    /* What namespaces do not divide, and wide ways into the kernel. */
    SCMP_SYS(add_key),
    SCMP_SYS(keyctl),
    SCMP_SYS(request_key),
    SCMP_SYS(syslog),
    SCMP_SYS(bpf),
    SCMP_SYS(perf_event_open),
    SCMP_SYS(userfaultfd),
};

/* "Not implemented" makes programs fall back to calls whose arguments a filter can read. */
static const int hidden[] = {SCMP_SYS(clone3), SCMP_SYS(io_uring_setup)};
static const int unsampled[] = {SCMP_SYS(memfd_create), SCMP_SYS(memfd_secret), SCMP_SYS(shmget),
                                SCMP_SYS(msgget)};

static const struct rule {
    int call;
    unsigned count;
    struct scmp_arg_cmp tests[2];
} denied_uses[] = {
    {SCMP_SYS(clone), 1, {HAS_BITS(0, CLONE_NEWUSER)}},
    {SCMP_SYS(unshare), 1, {HAS_BITS(0, CLONE_NEWUSER)}},
    {SCMP_SYS(socket), 1, {INT_IS(0, AF_VSOCK)}},
    {SCMP_SYS(socket), 1, {INT_IS(0, AF_ALG)}},
    {SCMP_SYS(ioctl), 1, {INT_IS(1, TIOCSTI)}},
    {SCMP_SYS(ioctl), 1, {INT_IS(1, TIOCLINUX)}},
    /* Code that could hobble the guest could turn its own failure into an unscored error. */
    {SCMP_SYS(prlimit64), 1, {INT_IS(0, GUEST_PID)}},
    {SCMP_SYS(sched_setaffinity), 1, {INT_IS(0, GUEST_PID)}},
    {SCMP_SYS(sched_setattr), 1, {INT_IS(0, GUEST_PID)}},
    {SCMP_SYS(sched_setparam), 1, {INT_IS(0, GUEST_PID)}},
    {SCMP_SYS(sched_setscheduler), 1, {INT_IS(0, GUEST_PID)}},
    {SCMP_SYS(setpriority), 1, {INT_IS(1, GUEST_PID)}},
    {SCMP_SYS(setpriority), 1, {INT_IS(0, PRIO_USER)}},
    {SCMP_SYS(ioprio_set), 1, {INT_IS(1, GUEST_PID)}},
    {SCMP_SYS(ioprio_set), 1, {INT_IS(0, IOPRIO_USER)}},
};

/* Calls that give a file a mode. Those that open one do so only with a flag. */
static const struct {
    int call;
    unsigned mode;
    int flags; /* the argument, or -1 */
} mode_setters[] = {
    {SCMP_SYS(chmod), 1, -1}, {SCMP_SYS(fchmod), 1, -1}, {SCMP_SYS(fchmodat), 2, -1},
    {CALL_FCHMODAT2, 2, -1},  {SCMP_SYS(mknod), 1, -1},  {SCMP_SYS(mknodat), 2, -1},
    {SCMP_SYS(creat), 1, -1}, {SCMP_SYS(open), 2, 1},    {SCMP_SYS(openat), 3, 2},
};

/* These return 0 or a negative errno, as libseccomp does. */
static int deny_calls(scmp_filter_ctx filter, const int *calls, size_t count, uint32_t errnum)
{
    int failure = 0;

    for (size_t i = 0; i < count && !failure; i++)
        failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(errnum), calls[i], 0);
    return failure;
}

static int deny_use(scmp_filter_ctx filter, const struct rule *rule)
{
    return seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), rule->call, rule->count,
                                  rule->tests);
}

static int deny_mode_bit(scmp_filter_ctx filter, unsigned bit)
{
    static const unsigned creating[] = {O_CREAT, O_TMPFILE};
    int failure = 0;

    for (size_t i = 0; i < SL_COUNT(mode_setters) && !failure; i++) {
        int flags = mode_setters[i].flags;

        for (size_t way = 0; way < (flags < 0 ? 1 : SL_COUNT(creating)) && !failure; way++) {
            struct rule rule = {
                mode_setters[i].call,
                flags < 0 ? 1 : 2,
                {HAS_BITS(mode_setters[i].mode, bit), HAS_BITS((unsigned)flags, creating[way])},
            };
            failure = deny_use(filter, &rule);
        }
    }
    return failure;
}

static int add_rules(scmp_filter_ctx filter, struct sl__filter_needs needs)
{
    int failure = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);

    /* A search tree, not a list: on each load the kernel runs the filter for every call there is.
     */
    if (!failure)
        failure = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
    if (!failure)
        failure = deny_calls(filter, denied, SL_COUNT(denied), EPERM);
    if (!failure)
        failure = deny_calls(filter, hidden, SL_COUNT(hidden), ENOSYS);
    for (size_t i = 0; i < SL_COUNT(denied_uses) && !failure; i++)
        failure = deny_use(filter, &denied_uses[i]);
    if (!failure && !needs.is_warm_parent)
        failure = deny_calls(filter, &(int){SCMP_SYS(setns)}, 1, EPERM);
    if (!failure && needs.sampled_memory)
        failure = deny_calls(filter, unsampled, SL_COUNT(unsampled), ENOSYS);
    if (!failure && needs.writes_as_root) {
        failure = deny_calls(filter, &(int){SCMP_SYS(openat2)}, 1, ENOSYS);
        failure = failure ? failure : deny_mode_bit(filter, S_ISUID);
        failure = failure ? failure : deny_mode_bit(filter, S_ISGID);
    }
    return failure;
}

/* libseccomp exports only to a descriptor. */
static int export(struct sl__buffer *program, scmp_filter_ctx filter)
{
    enum {
        LONGEST = 4096 * 8
    };
    char *room = sl__buffer_reserve(program, LONGEST);
    int fd = room ? memfd_create("filter", MFD_CLOEXEC) : -1;

    if (fd < 0)
        return room ? -errno : -ENOMEM;

    int failure = seccomp_export_bpf(filter, fd);
    ssize_t size = failure ? -1 : pread(fd, room, LONGEST, 0);
    close(fd);
    if (size <= 0)
        return failure ? failure : -EIO;
    sl__buffer_commit(program, (size_t)size);
    return 0;
}

sl_status sl__filter_compile(struct sl__buffer *program, struct sl__filter_needs needs,
                             sl_error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int failure = filter ? add_rules(filter, needs) : -ENOMEM;

    if (!failure)
        failure = export(program, filter);
    seccomp_release(filter);
    return failure ? sl__fail_errno(err, SL_ESYSTEM, -failure, "compile the seccomp filter")
                   : SL_OK;
}
