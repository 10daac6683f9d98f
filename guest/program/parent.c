/* The first process of a warm parent's sandbox. It starts that Python, and again if it dies
 * or is stuck.
 *
 * The sandboxes that it serves are nested in this one, so that its forks can enter them. */
#include "guest/frame.h"
#include "outbox.h"
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define AS_TEXT(macro) AS_WRITTEN(macro)
#define AS_WRITTEN(words) #words

__asm__(".pushsection .rodata\n"
        "parent_script: .incbin \"program/parent.py\"\n"
        ".byte 0\n"
        ".popsection");
extern const char parent_script[];

/* Python's descriptors, as parent.py knows them. */
enum {
    FD_REQUESTS = 3,
    FD_ALIVE,
    FD_SCRIPT,
    FD_COUNT
};

enum {
    RETRY_MS = 1000,
    STUCK_MS = 3000,
};

static struct {
    int channel;
    int requests;
    const char **argv;
    pid_t python;
    int output;
    int alive; /* a byte comes when it is ready, and the end when it dies */
    char last_words[400];
} parent = {.output = -1, .alive = -1};

static sl_bytes read_setup(void)
{
    static struct sl__frame_parser parser;
    static char buffer[SL__FRAME_PAYLOAD];

    for (ssize_t size; (size = read(parent.channel, buffer, sizeof buffer)) > 0;) {
        struct sl__frame frame;

        if (sl__frame_parse(&frame, &parser, &(sl_bytes){buffer, (size_t)size}) == SL__PARSED_ONE)
            return frame.payload;
    }
    _exit(0);
}

static void append_all(size_t *count, const char *const *words)
{
    for (; *words; words++) {
        parent.argv = resize(parent.argv, *count + 2, sizeof *parent.argv);
        parent.argv[(*count)++] = *words;
        parent.argv[*count] = NULL;
    }
}

static void plan_python(sl_bytes setup)
{
    const char **preload = list_fields(setup, SL__SETUP_PRELOAD);
    size_t count = 0;

    for (const char *const *pair = settings.warm_env; *pair; pair++)
        putenv((char *)*pair);
    setenv("LD_BIND_NOW", "parent", 0); /* or each fork would look up the same symbols */
    append_all(&count, settings.warm_argv);
    append_all(&count, (const char *[]){"/dev/fd/5", AS_TEXT(SYS_setns), NULL});
    append_all(&count, preload);
    free(preload);
}

static _Noreturn void become_python(int fds[FD_COUNT])
{
    for (int fd = 0; fd < FD_COUNT; fd++)
        fds[fd] = fcntl(fds[fd], F_DUPFD_CLOEXEC, FD_COUNT);
    for (int fd = 0; fd < FD_COUNT; fd++)
        dup2(fds[fd], fd);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    execvp(parent.argv[0], (char *const *)parent.argv);
    dprintf(STDERR_FILENO, "%s\n", strerror(errno));
    _exit(1);
}

/* Its stdio is pipes, as a command's is, since Python fits its streams to what it finds. */
static void start_python(void)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int alive[2] = {-1, -1};
    int script[2] = {-1, -1};
    bool piped = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                 pipe2(alive, O_CLOEXEC) == 0 && pipe2(script, O_CLOEXEC) == 0;

    parent.python = piped ? fork() : -1;
    if (parent.python == 0)
        become_python(
            (int[]){input[0], output[1], output[1], parent.requests, alive[1], script[0]});
    snprintf(parent.last_words, sizeof parent.last_words, "%s",
             parent.python < 0 ? strerror(errno) : "it ended without a word");
    parent.output = output[0];
    parent.alive = alive[0];
    close_if_open(&input[0]);
    close_if_open(&input[1]);
    close_if_open(&output[1]);
    close_if_open(&alive[1]);
    close_if_open(&script[0]);
    write_all(script[1], parent_script, strlen(parent_script));
    close_if_open(&script[1]);
}

/* The last line of a traceback says the most. */
static void read_output(void)
{
    static char line[sizeof parent.last_words];
    static size_t length;
    char text[4096];
    ssize_t size = read(parent.output, text, sizeof text);

    if (size <= 0)
        close_if_open(&parent.output);
    for (ssize_t i = 0; i < size; i++) {
        if (text[i] != '\n' && length < sizeof line - 1)
            line[length++] = text[i];
        if (text[i] == '\n' && length > 0) {
            snprintf(parent.last_words, sizeof parent.last_words, "%.*s", (int)length, line);
            length = 0;
        }
    }
}

/* It is stuck if a request was waiting at this look and the last, and it has not run in between. */
static void kill_if_stuck(void)
{
    static struct timespec before;
    struct timespec used = {0};
    clockid_t clock;

    if (poll(&(struct pollfd){parent.requests, POLLIN}, 1, 0) == 1 &&
        clock_getcpuclockid(parent.python, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
        used.tv_sec == before.tv_sec && used.tv_nsec == before.tv_nsec)
        kill(parent.python, SIGKILL);
    before = used;
}

/* Returns true when Python becomes ready, and false when it dies. Until it `is_ready`, requests are
 * dropped, so that their commands start cold at once, and `patience_ms` of silence is false too. */
static bool attend(bool is_ready, int patience_ms)
{
    for (char ignored[256];;) {
        struct pollfd watched[] = {
            {parent.channel, POLLIN},
            {is_ready ? -1 : parent.requests, POLLIN},
            {parent.output, POLLIN},
            {parent.alive, POLLIN},
        };

        if (poll(watched, COUNT(watched), patience_ms) == 0) {
            if (!is_ready)
                return false;
            kill_if_stuck();
        }
        if (watched[0].revents && read(parent.channel, ignored, sizeof ignored) <= 0)
            _exit(0);
        /* A Python that has just become ready may have taken it first. */
        if (watched[1].revents && recv(parent.requests, ignored, 1, MSG_DONTWAIT) == 0)
            _exit(0);
        if (watched[2].revents)
            read_output();
        else if (watched[3].revents)
            return read(parent.alive, ignored, 1) == 1;
    }
}

static bool start_and_await_python(void)
{
    start_python();
    return parent.python > 0 && attend(false, -1);
}

static void forget_python(void)
{
    close_if_open(&parent.output);
    close_if_open(&parent.alive);
}

_Noreturn void tend_parent(struct surroundings given)
{
    surroundings = given;
    parent.channel = given.from_host;
    parent.requests = given.warm_parent;
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGCHLD, SIG_IGN);

    sl_bytes setup = read_setup();
    if (!set_up(setup))
        _exit(1);
    plan_python(setup);

    bool is_ready = start_and_await_python();
    if (!is_ready) {
        errno = 0;
        refuse(parent.channel, SL__REFUSED_OPTION, "%s: %s", parent.argv[0], parent.last_words);
        _exit(1);
    }
    outbox_flush(parent.channel); /* READY */
    for (;;) {
        if (is_ready)
            attend(true, STUCK_MS);
        forget_python();
        if (!is_ready)
            attend(false, RETRY_MS);
        is_ready = start_and_await_python();
    }
}
