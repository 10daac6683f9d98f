#include "warm.h"

#include "guest.h"
#include "guest/warm_rules.h"
#include "processes.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The first two are parent.py's too. */
enum {
    MOST_FDS = 16,
    MOST_BYTES = 64 * 1024,
    PATIENCE_MS = 2000, /* a parent that is down says so at once; this is for one that is stuck */
    FORK_PATIENCE_MS = 6000, /* more, for a fork that is here already and only slow */
};

/* The command's fields, for the fork alone to read. */
struct message {
    size_t size; /* past MOST_BYTES if they do not fit */
    char data[MOST_BYTES];
};

struct request {
    size_t count;
    int fds[MOST_FDS];
};

static void add_field(struct message *message, char tag, const char *text)
{
    size_t size = 1 + strlen(text) + 1;

    if (message->size + size <= MOST_BYTES) {
        message->data[message->size] = tag;
        memcpy(message->data + message->size + 1, text, size - 1);
    }
    message->size += size;
}

static void add_all(struct message *message, char tag, const char *const *list)
{
    while (*list)
        add_field(message, tag, *list++);
}

/* Leaves out those that the parent has started with. */
static void add_variables(struct message *message, const char *const *pairs)
{
    for (; *pairs; pairs++) {
        if (!*sl__warm_in_force(settings.warm_env, *pairs))
            add_field(message, SL__COMMAND_ENV, *pairs);
    }
}

/* Returns false if the command does not suit the parent. */
static bool describe(struct message *message, sl_bytes fields)
{
    const char **argv = list_fields(fields, SL__COMMAND_ARG);
    const char **env = list_fields(fields, SL__COMMAND_ENV);
    const char **cwd = list_fields(fields, SL__COMMAND_CWD);
    size_t skipped;
    char limit[24];
    bool suits = !sl__warm_argv_obstacle(settings.warm_argv, argv) &&
                 !sl__warm_env_obstacle(settings.warm_env, env) && !sl__warm_split(&skipped, argv);

    message->size = 0;
    if (suits) {
        snprintf(limit, sizeof limit, "%llu", (unsigned long long)process_limit());
        add_all(message, SL__COMMAND_ARG, argv + skipped);
        add_variables(message, (const char *const *)environ + settings.variables);
        add_variables(message, env);
        add_all(message, SL__COMMAND_CWD, cwd);
        add_field(message, SL__SETUP_PROCESSES, limit);
    }
    free(argv);
    free(env);
    free(cwd);
    return suits && message->size <= MOST_BYTES;
}

/* The fork must join them in this order. They stay open for later commands. */
static bool add_namespaces(struct request *request)
{
    static const char *const names[] = {"pid", "user", "mnt", "ipc", "uts", "cgroup", "net"};
    static int opened[COUNT(names)];
    size_t count = COUNT(names) - surroundings.shares_network;

    for (size_t i = 0; i < count; i++) {
        char path[32];

        snprintf(path, sizeof path, "/proc/self/ns/%s", names[i]);
        if (opened[i] <= 0 && (opened[i] = open(path, O_RDONLY | O_CLOEXEC)) < 0)
            return false;
        request->fds[request->count++] = opened[i];
    }
    return true;
}

static bool ask_parent(int link, const int stdio[3])
{
    struct request request = {4, {link, stdio[0], stdio[1], stdio[2]}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof request.fds)] = {0};
    bool has_cgroup = surroundings.cgroup_entry >= 0;

    if (!add_namespaces(&request))
        return false;
    if (has_cgroup)
        request.fds[request.count++] = surroundings.cgroup_entry;

    size_t size = request.count * sizeof(int);
    struct msghdr packet = {
        .msg_iov = &(struct iovec){&has_cgroup, 1},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = (socklen_t)CMSG_SPACE(size),
    };
    struct cmsghdr *header = (struct cmsghdr *)control;
    *header = (struct cmsghdr){
        .cmsg_len = (socklen_t)CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), request.fds, size);
    return sendmsg(surroundings.warm_parent, &packet, MSG_DONTWAIT) == 1;
}

static bool answers_within(int link, int patience_ms)
{
    return poll(&(struct pollfd){link, POLLIN}, 1, patience_ms) == 1;
}

/* The fork runs the program only if it could send its keeper's pid, which the shutdown settles. */
static pid_t await_start(int link)
{
    union {
        pid_t keeper;
        struct report of_one_that_declined;
    } answer;

    if (!answers_within(link, PATIENCE_MS) &&
        (survey_processes().count == 0 || !answers_within(link, FORK_PATIENCE_MS)))
        shutdown(link, SHUT_RD);
    return read(link, &answer, sizeof answer) == sizeof answer.keeper ? answer.keeper : 0;
}

/* On its way in, a fork has rights that no command may meet. */
static bool is_quiet(void)
{
    const struct command *command = commands;

    while (command && !command->keeper)
        command = command->next;
    return !command;
}

bool start_warm(struct command *command, const struct command_spec *spec, const int stdio[3])
{
    static struct message message;
    int link[2];

    if (surroundings.warm_parent < 0 || spec->file_action || spec->terminal || !is_quiet() ||
        !describe(&message, spec->fields) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, link) != 0)
        return false;

    bool asked = write_all(link[0], message.data, message.size) && ask_parent(link[1], stdio);
    close(link[1]);
    command->keeper = asked ? await_start(link[0]) : 0;
    command->queued_us = now_us() - command->started_us;
    command->is_warm = command->keeper != 0;
    close(command->is_warm ? command->pipes[PIPE_REPORT] : link[0]);
    if (command->is_warm)
        command->pipes[PIPE_REPORT] = link[0];
    return command->is_warm;
}
