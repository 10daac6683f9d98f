/* The guest's loop. */
#include "command.h"
#include "guest.h"
#include "guest/unpack.h"
#include "outbox.h"
#include "processes.h"
#include "tunnels.h"
#include "user.h"
#include "watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A guest whose host never speaks must not live for ever. */
#define FIRST_TTL_US (60ULL * 1000 * 1000)

enum {
    WATCH_FROM_HOST,
    WATCH_TO_HOST,
    WATCH_CHILDREN,
    WATCH_COMMANDS
};

struct surroundings surroundings = {.warm_parent = -1};
struct settings settings;

static uint64_t expires_us;

static bool spare_none(pid_t child)
{
    (void)child;
    return false;
}

static _Noreturn void leave(int status)
{
    if (getpid() != 1) {
        kill_strays(spare_none);
        while (waitpid(-1, NULL, WNOHANG) > 0) /* whoever would inherit them may never reap */
            continue;
        _exit(status);
    }
    /* The exit would kill them too. But once they are dead, the host need not wait while the
     * kernel takes the namespaces apart. */
    kill(-1, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    if (!has_warm_keeper()) /* which is no child of ours, so that wait() knew nothing of it */
        shutdown(surroundings.to_host, SHUT_RDWR);
    _exit(status);
}

static void renew(void)
{
    expires_us = now_us() + settings.ttl_us;
}

/* Root's, from the image or made on the way to a mount; but not the host's, shared or "/" itself.
 */
static bool may_hand_over(const char *path)
{
    struct stat folder;
    struct stat root;

    return stat(path, &folder) == 0 && stat("/", &root) == 0 && folder.st_uid == 0 &&
           folder.st_dev == root.st_dev && folder.st_ino != root.st_ino &&
           !(folder.st_mode & S_ISVTX);
}

static bool make_folder(const char *path, mode_t mode, const struct user *owner)
{
    errno = sl__make_parents(path);
    if (errno || (mkdir(path, 0755) == 0 ? chmod(path, mode) != 0 : errno != EEXIST))
        return false;
    return !owner || !may_hand_over(path) || chown(path, owner->uid, owner->gid) == 0;
}

/* What programs take for granted, and a bare image or an engine with no network leaves out. */
static void furnish_container(void)
{
    struct stat hosts;

    make_folder("/tmp", 01777, NULL);
    if (stat("/etc/hosts", &hosts) != 0 || hosts.st_size == 0)
        write_text(AT_FDCWD, "/etc/hosts", SL__SANDBOX_HOSTS);
}

static bool make_folders(const char *workdir, bool spared)
{
    struct user user;
    const struct user *owner = settings.user ? &user : NULL;

    if (owner && !find_user(&user, settings.user))
        return refuse(surroundings.to_host, SL__REFUSED_OPTION, "find user %s", settings.user);
    if (owner)
        furnish_container();

    const char *home = owner ? user.home : getenv("HOME");
    if (home)
        make_folder(home, 0755, owner);
    if (spared && access(workdir, F_OK) == 0)
        owner = NULL;
    if (!make_folder(workdir, 0755, owner) || chdir(workdir) != 0)
        return refuse(surroundings.to_host, SL__REFUSED_OPTION, "make workdir %s", workdir);
    return true;
}

bool set_up(sl_bytes fields)
{
    const char *workdir = "/";
    bool spared = false;
    const char *text;

    fields.data = memcpy(resize(NULL, fields.size + 1, 1), fields.data, fields.size); /* for good */
    settings.warm_argv = list_fields(fields, SL__SETUP_WARM_ARG);
    settings.warm_env = list_fields(fields, SL__SETUP_WARM_ENV);
    for (char tag; (tag = sl__field_next(&text, &fields));) {
        if (tag == SL__SETUP_WORKDIR)
            workdir = text;
        else if (tag == SL__SETUP_SPARE_WORKDIR)
            spared = true;
        else if (tag == SL__SETUP_ENV)
            putenv((char *)text);
        else if (tag == SL__SETUP_USER)
            settings.user = text;
        else if (tag == SL__SETUP_TTL_MS)
            settings.ttl_us = 1000 * number(text);
        else if (tag == SL__SETUP_PROCESSES)
            settings.processes = number(text);
        else if (tag == SL__SETUP_SAMPLED_MEMORY)
            settings.sampled_memory = number(text);
    }
    setenv("PATH", SL__SANDBOX_PATH, 0);
    while (environ[settings.variables])
        settings.variables++;
    if (!make_folders(workdir, spared))
        return false;
    renew();
    outbox_send(SL__READY, 0, NULL, 0);
    return true;
}

static bool receive(const struct sl__frame *frame)
{
    if (frame->type == SL__SETUP)
        return set_up(frame->payload);
    if (sl__is_about_tunnel(frame->type))
        return tunnels_receive(frame);
    if (frame->type != SL__RENEW)
        return command_receive(frame);
    renew();
    return true;
}

static void read_from_host(void)
{
    static struct sl__frame_parser parser;
    static char buffer[2 * SL__FRAME_PAYLOAD];
    ssize_t size = read(surroundings.from_host, buffer, sizeof buffer);

    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0)
        leave(0);

    sl_bytes input = {buffer, (size_t)size};
    struct sl__frame frame;
    for (enum sl__parsed parsed; (parsed = sl__frame_parse(&frame, &parser, &input));) {
        if (parsed == SL__PARSED_BAD || !receive(&frame))
            leave(EPROTO);
    }
}

static int milliseconds_until(uint64_t when_us)
{
    uint64_t now = now_us();
    uint64_t left = when_us > now ? (when_us - now + 999) / 1000 : 0;

    return left < INT32_MAX ? (int)left : INT32_MAX;
}

static void wait_and_relay(int children, uint64_t until_us)
{
    static struct pollfd *watched;
    size_t count = WATCH_COMMANDS;

    for (const struct command *command = commands; command; command = command->next)
        count += PIPE_COUNT;
    watched = resize(watched, count + MOST_TUNNEL_WATCHES, sizeof *watched);
    watched[WATCH_FROM_HOST] = (struct pollfd){surroundings.from_host, POLLIN};
    watched[WATCH_TO_HOST] =
        (struct pollfd){outbox_is_empty() ? -1 : surroundings.to_host, POLLOUT};
    watched[WATCH_CHILDREN] = (struct pollfd){children, POLLIN};

    struct pollfd *next = watched + WATCH_COMMANDS;
    for (const struct command *command = commands; command; command = command->next) {
        command_watch(next, command);
        next += PIPE_COUNT;
    }
    count += tunnels_watch(next);
    if (poll(watched, count, milliseconds_until(until_us)) < 0 && errno != EINTR)
        leave(errno);

    next = watched + WATCH_COMMANDS;
    for (struct command *command = commands; command; command = command->next) {
        command_relay(command, next);
        next += PIPE_COUNT;
    }
    tunnels_relay(next);

    struct signalfd_siginfo ignored;
    if (watched[WATCH_CHILDREN].revents && read(children, &ignored, sizeof ignored) < 0)
        leave(errno);
    if (watched[WATCH_FROM_HOST].revents)
        read_from_host();
}

_Noreturn void serve(struct surroundings given)
{
    surroundings = given;
    settings.ttl_us = FIRST_TTL_US;
    renew();

    /* This closes the guest's memory and descriptors to code that has the same uid. */
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGPIPE, SIG_IGN);
    umask(022);
    fcntl(surroundings.from_host, F_SETFL, O_NONBLOCK);
    fcntl(surroundings.to_host, F_SETFL, O_NONBLOCK);

    int children = watch_children();
    for (;;) {
        uint64_t next_limit = enforce_limits();
        uint64_t next_clock = commands_keep_clocks();
        uint64_t next_look = next_limit < next_clock ? next_limit : next_clock;
        bool expired = now_us() >= expires_us;

        if (expired)
            outbox_send(SL__EXPIRED, 0, NULL, 0);
        if (!outbox_flush(surroundings.to_host) || expired)
            leave(0);
        wait_and_relay(children, next_look < expires_us ? next_look : expires_us);
        commands_tidy();
    }
}
