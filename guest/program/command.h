/* Commands, as the guest sees them: pipes to relay, and a keeper to reap or kill. */
#ifndef GUEST_COMMAND_H
#define GUEST_COMMAND_H

#include "guest/frame.h"
#include "keeper.h"

#include <poll.h>

enum command_pipe {
    PIPE_STDIN,
    PIPE_STDOUT,
    PIPE_STDERR,
    PIPE_REPORT,
    PIPE_COUNT
};

/* It outlasts its ending for as long as anything that it started is alive. */
struct command {
    struct command *next;
    uint32_t id;
    bool started;
    bool ended;
    pid_t keeper; /* 0 once reaped */
    int pipes[PIPE_COUNT];
    bool has_terminal;
    bool is_warm;

    char *input; /* its fields until it starts, and then stdin that the pipe has not taken */
    size_t input_size;
    bool input_ended;
    bool mid_line; /* stdin so far stops short of a line's end */
    size_t window; /* output that may still be sent */

    uint64_t started_us;
    uint64_t heard_us;
    uint64_t queued_us;  /* how long it waited for the warm parent */
    uint64_t timeout_us; /* this and the next are 0 unless the guest keeps that clock */
    uint64_t idle_us;
    uint64_t cpu_limit_ms;
    uint64_t oom_kills; /* before it started */
};

extern struct command *commands;

/* Act on a frame from the host. Returns false if it makes no sense. */
bool command_receive(const struct sl__frame *frame);

void command_watch(struct pollfd watched[PIPE_COUNT], const struct command *command);
void command_relay(struct command *command, const struct pollfd watched[PIPE_COUNT]);

/* Kill all that it started. If it had not ended, `why` is its ending. */
void command_kill(struct command *command, enum sl__guest_ending why);

/* Kill those whose time is up. Returns when it is next due. */
uint64_t commands_keep_clocks(void);

bool has_warm_keeper(void);

/* Reap children, and forget the commands that nothing is left of. */
void commands_tidy(void);

#endif
