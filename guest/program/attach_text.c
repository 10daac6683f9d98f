#include "attach_text.h"

#include "guest/text_line.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    LARGEST_PAYLOAD = 48 * 1024
};

/* It is orphaned first, so that a provider that ends this command's tree spares the relay. */
static void start_attach(const char *name, struct attachment attachment, int input, int output)
{
    if (fork() != 0)
        return;
    if (fork() != 0)
        _exit(0);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    close_others(3, NULL, 0);
    _exit(attach(name, attachment, true));
}

/* A bad line ends the connection, and the next one repeats what it held. */
static _Noreturn void pass_input(int relay)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t size;
    sl_bytes record;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_others(1, &relay, 1);
    while ((size = getline(&line, &capacity, stdin)) > 0) {
        if (size > 1 &&
            (!sl__text_line_read(&record, line, (sl_bytes){line, (size_t)size - 1}, 0) ||
             !write_all(relay, record.data, record.size)))
            break;
    }
    _exit(0);
}

static int pass_output(int relay, int heartbeat_ms)
{
    static char payload[LARGEST_PAYLOAD];
    static char line[SL__TEXT_LINE_SIZE(LARGEST_PAYLOAD)];

    for (uint32_t number = 0;; number++) {
        ssize_t size = 0;

        if (poll(&(struct pollfd){relay, POLLIN}, 1, heartbeat_ms) > 0 &&
            (size = read(relay, payload, sizeof payload)) <= 0)
            return 0;
        sl__text_line_write(line, (sl_bytes){payload, (size_t)size}, number);
        if (!write_all(STDOUT_FILENO, line, SL__TEXT_LINE_SIZE(size)))
            return 1;
    }
}

int attach_text(const char *name, struct attachment attachment, uint64_t heartbeat_ms)
{
    int input[2];
    int output[2];

    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0) {
        perror("make a pipe");
        return 1;
    }
    start_attach(name, attachment, input[0], output[1]);
    if (fork() == 0)
        pass_input(input[1]);
    close_others(3, &output[0], 1);
    return pass_output(output[0], heartbeat_ms < INT_MAX ? (int)heartbeat_ms : INT_MAX);
}
