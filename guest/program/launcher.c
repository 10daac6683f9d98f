/* The launcher: one small process that forks sandboxes, so that the host never has to fork.
 *
 * It keeps a copy of each guest's socket. When the host hangs that up, or dies, it kills the guest.
 * It closes its copy only after cleaning up, so end-of-file tells the host that nothing runs. */
#include "guest/frame.h"
#include "guest/remove.h"
#include "outbox.h"
#include "plan.h"
#include "processes.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CONTROL = STDIN_FILENO
};

/* An event's data is one of these, or the pid of a guest. */
enum {
    EVENT_CONTROL = -1,
    EVENT_CHILDREN = -2
};

struct sandbox {
    pid_t guest;
    int channel;
    char *cgroup;
    char *folder;
    struct nest nest;
};

static struct {
    int events;
    bool host_gone;
    struct sandbox *sandboxes;
    size_t count;
    char **adopted;
    size_t adopted_count;
} launcher;

static bool watch(int fd, uint32_t events, int data)
{
    struct epoll_event event = {.events = events, .data.fd = data};

    return epoll_ctl(launcher.events, EPOLL_CTL_ADD, fd, &event) == 0;
}

static struct sandbox *find(pid_t guest)
{
    for (size_t i = 0; i < launcher.count; i++) {
        if (launcher.sandboxes[i].guest == guest)
            return &launcher.sandboxes[i];
    }
    return NULL;
}

static bool is_guest(pid_t child)
{
    return find(child) != NULL;
}

static void clean_up(struct sandbox sandbox)
{
    if (sandbox.folder) { /* it had no namespace, so its processes did not die with it */
        kill_strays(is_guest);
        sl__remove_tree(sandbox.folder);
    }
    if (sandbox.cgroup)
        rmdir(sandbox.cgroup);
    if (sandbox.nest.number)
        close_nest(&sandbox.nest);
    /* A guest that is just starting may hold a copy, so closing would not be enough. */
    if (sandbox.channel >= 0) {
        epoll_ctl(launcher.events, EPOLL_CTL_DEL, sandbox.channel, NULL);
        shutdown(sandbox.channel, SHUT_RDWR);
        close(sandbox.channel);
    }
    free(sandbox.cgroup);
    free(sandbox.folder);
}

static void reap(void)
{
    for (pid_t child; (child = waitpid(-1, NULL, WNOHANG)) > 0;) {
        struct sandbox *slot = find(child);

        if (!slot)
            continue;
        struct sandbox sandbox = *slot;
        *slot = launcher.sandboxes[--launcher.count];
        clean_up(sandbox);
    }
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;

    for (; path && *path; path++)
        depth += path[0] == '/' && path[1] != '/' && path[1] != '\0';
    return depth;
}

/* Outer ones go first, since a mount hides those that are under it already. */
static void add_tree(struct plan *plan, const char *source, const char *target, bool writable)
{
    if (!source || plan->tree_count == COUNT(plan->trees))
        return;

    struct tree *slot = &plan->trees[plan->tree_count++];
    for (; slot > plan->trees && depth_of(slot[-1].target) > depth_of(target); slot--)
        *slot = slot[-1];
    *slot = (struct tree){source, target, writable, -1};
}

static void read_plan(struct plan *plan, sl_bytes fields)
{
    const char *source = NULL;
    const char *text;

    for (char tag; (tag = sl__field_next(&text, &fields));) {
        switch ((enum sl__launch_field)tag) {
        case SL__LAUNCH_UNISOLATED:
            plan->unisolated_folder = text;
            break;
        case SL__LAUNCH_AS_ROOT:
            plan->as_root = true;
            break;
        case SL__LAUNCH_NETWORK:
            plan->network = plan->surroundings.shares_network = true;
            break;
        case SL__LAUNCH_DISK:
            plan->disk = number(text);
            break;
        case SL__LAUNCH_MEMORY:
            plan->memory = number(text);
            break;
        case SL__LAUNCH_CGROUP_V1:
        case SL__LAUNCH_CGROUP_V2:
            plan->cgroup = text;
            plan->cgroup_v2 = tag == SL__LAUNCH_CGROUP_V2;
            break;
        case SL__LAUNCH_ROOTFS:
            add_tree(plan, text, NULL, false);
            break;
        case SL__LAUNCH_PARENT:
            plan->parent_number = number(text);
            break;
        case SL__LAUNCH_CHILD_OF:
            plan->child_of = number(text);
            break;
        case SL__LAUNCH_WORKDIR:
            plan->workdir = text;
            break;
        case SL__LAUNCH_SOURCE:
            source = text;
            break;
        case SL__LAUNCH_TARGET:
        case SL__LAUNCH_WRITABLE_TARGET:
            add_tree(plan, source, text, tag == SL__LAUNCH_WRITABLE_TARGET);
            break;
        }
    }
}

static pid_t start_unisolated(const struct plan *plan)
{
    pid_t guest = mkdir(plan->unisolated_folder, 0700) == 0 ? fork() : -1;

    if (guest == 0) {
        dup2(STDOUT_FILENO, CONTROL); /* /dev/null */
        close_others(3, &plan->channel, 1);
        serve(plan->surroundings);
    }
    if (guest < 0)
        refuse(plan->channel, SL__REFUSED_SYSTEM, "start in %s", plan->unisolated_folder);
    return guest;
}

static pid_t start_parent(struct plan *plan, struct nest *nest)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        refuse(plan->channel, SL__REFUSED_SYSTEM, "make a socket");
        return -1;
    }
    *nest = (struct nest){plan->parent_number, -1, -1, ends[0]};
    plan->nest = nest;
    plan->surroundings.warm_parent = ends[1];

    pid_t first = start_isolated(plan);
    close(ends[1]);
    return first;
}

static pid_t start_child(struct plan *plan)
{
    for (size_t i = 0; i < launcher.count; i++) {
        plan->nest = &launcher.sandboxes[i].nest;
        if (plan->nest->number == plan->child_of) {
            plan->surroundings.warm_parent = plan->nest->requests;
            return start_isolated(plan);
        }
    }
    errno = ESRCH;
    refuse(plan->channel, SL__REFUSED_SYSTEM, "find the warm parent");
    return -1;
}

static pid_t start(struct plan *plan, struct nest *nest)
{
    if (plan->unisolated_folder)
        return start_unisolated(plan);
    if (plan->parent_number)
        return start_parent(plan, nest);
    return plan->child_of ? start_child(plan) : start_isolated(plan);
}

static void launch(int channel, sl_bytes filter, sl_bytes fields)
{
    struct plan plan = {
        .channel = channel,
        .filter = filter,
        .surroundings = {channel, channel, -1, -1, -1, -1},
    };

    read_plan(&plan, fields);
    struct sandbox sandbox = {
        .channel = channel,
        .cgroup = plan.cgroup ? strdup(plan.cgroup) : NULL,
        .folder = plan.unisolated_folder ? strdup(plan.unisolated_folder) : NULL,
    };
    sandbox.guest = start(&plan, &sandbox.nest);
    close_if_open(&plan.surroundings.cgroup_entry);
    close_if_open(&plan.surroundings.oom_events);
    for (size_t i = 0; i < plan.tree_count; i++)
        close_if_open(&plan.trees[i].detached);

    if (sandbox.guest < 0) {
        clean_up(sandbox);
        return;
    }
    /* The host must hear of a parent's end before that of the sandboxes which it takes along. */
    if (plan.parent_number)
        close_if_open(&sandbox.channel);
    launcher.sandboxes = resize(launcher.sandboxes, launcher.count + 1, sizeof sandbox);
    launcher.sandboxes[launcher.count++] = sandbox;
    /* In namespaces, a guest ends itself at a half-close. It is killed only at a full one. */
    if (!plan.parent_number &&
        !watch(channel, (sandbox.folder ? EPOLLRDHUP : EPOLLHUP) | EPOLLONESHOT, sandbox.guest))
        kill(sandbox.guest, SIGKILL);
}

static void adopt(const char *folder)
{
    launcher.adopted = resize(launcher.adopted, launcher.adopted_count + 1, sizeof(char *));
    launcher.adopted[launcher.adopted_count++] = strdup(folder);
}

static void part_with_host(void)
{
    launcher.host_gone = true;
    epoll_ctl(launcher.events, EPOLL_CTL_DEL, CONTROL, NULL);
    for (size_t i = 0; i < launcher.count; i++)
        kill(launcher.sandboxes[i].guest, SIGKILL);
}

static void read_request(void)
{
    static _Alignas(uint64_t) char packet[2 * (SL__FRAME_HEADER + SL__FRAME_PAYLOAD)];
    static struct sl__frame_parser parser;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){packet, sizeof packet},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    ssize_t size = recvmsg(CONTROL, &message, MSG_CMSG_CLOEXEC);
    int channel = -1;

    if (size <= 0) {
        part_with_host();
        return;
    }
    if (CMSG_FIRSTHDR(&message))
        memcpy(&channel, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof channel);

    sl_bytes input = {packet, (size_t)size};
    sl_bytes filter = {0};
    for (struct sl__frame frame; sl__frame_parse(&frame, &parser, &input) == SL__PARSED_ONE;) {
        if (frame.type == SL__FILTER)
            filter = frame.payload;
        else if (frame.type == SL__LAUNCH && channel >= 0)
            launch(channel, filter, frame.payload);
        else if (frame.type == SL__ADOPT)
            adopt(frame.payload.data);
    }
}

static int prepare(void)
{
    struct rlimit descriptors;

    close_others(3, NULL, 0); /* whatever the host left open across exec */
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    if (geteuid() == 0) /* it fails only in a user namespace, where the groups are not root's */
        setgroups(0, NULL);
    prctl(PR_SET_NAME, "sandloop-guest");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGPIPE, SIG_IGN);
    umask(022);
    survey_host();

    int children = watch_children();
    launcher.events = epoll_create1(EPOLL_CLOEXEC);
    if (!watch(CONTROL, EPOLLIN, EVENT_CONTROL) || !watch(children, EPOLLIN, EVENT_CHILDREN))
        _exit(errno);
    return children;
}

_Noreturn void run_launcher(void)
{
    int children = prepare();

    while (!launcher.host_gone || launcher.count > 0) {
        struct signalfd_siginfo ignored;
        struct epoll_event event;

        if (epoll_wait(launcher.events, &event, 1, -1) != 1)
            continue;
        if (event.data.fd == EVENT_CONTROL)
            read_request();
        else if (event.data.fd != EVENT_CHILDREN)
            kill(event.data.fd, SIGKILL);
        else if (read(children, &ignored, sizeof ignored) > 0)
            reap();
    }
    for (size_t i = 0; i < launcher.adopted_count; i++)
        sl__remove_tree(launcher.adopted[i]);
    _exit(0);
}
