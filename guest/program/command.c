#include "command.h"

#include "guest.h"
#include "outbox.h"
#include "pipes.h"
#include "processes.h"
#include "tunnels.h"
#include "warm.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct command *commands;

static uint64_t count_oom_kills(void)
{
    char text[512];
    ssize_t size = -1;

    if (surroundings.oom_events >= 0)
        size = pread(surroundings.oom_events, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    return number_after(text, "oom_kill ");
}

static void finish(struct command *command, struct report report)
{
    bool succeeded = report.ending == SL__GUEST_EXITED && report.number == 0;
    bool ran = report.ending == SL__GUEST_EXITED || report.ending == SL__GUEST_SIGNALLED;
    char payload[SL__ENDED_SIZE];

    /* The kernel's victim may have been a child, whose parent then failed in its own way. */
    if (ran && !succeeded && count_oom_kills() > command->oom_kills)
        report.ending = SL__GUEST_OUT_OF_MEMORY;
    else if (ran && command->cpu_limit_ms && report.cpu_ms > command->cpu_limit_ms)
        report.ending = SL__GUEST_CPU_TIME;

    forward_last(command, PIPE_STDOUT);
    forward_last(command, PIPE_STDERR);
    sl__store_le(payload, report.ending, 1);
    sl__store_le(payload + 1, (uint64_t)report.number | (command->is_warm ? SL__ENDED_WARM : 0), 4);
    sl__store_le(payload + 5, now_us() - command->started_us, 8);
    sl__store_le(payload + 13, report.cpu_wait_us, 8);
    outbox_send(SL__ENDED, command->id, payload, sizeof payload);
    command->ended = true;
    if (report.is_last)
        command->keeper = 0;
    if (!command->is_warm || !command->keeper)
        close_if_open(&command->pipes[PIPE_REPORT]);
    drop_input(command);
}

static struct command *kept_by(pid_t keeper)
{
    struct command *command = commands;

    while (command && command->keeper != keeper)
        command = command->next;
    return command;
}

static bool is_keeper(pid_t child)
{
    return kept_by(child) != NULL;
}

/* Whatever has no keeper is a stray, so disowning one dooms exactly its command's processes. */
static void kill_tree(struct command *command)
{
    bool alone = true;

    command->keeper = 0;
    for (const struct command *other = commands; other; other = other->next)
        alone = alone && other->keeper == 0;
    if (alone && getpid() == 1)
        kill(-1, SIGKILL); /* all at once, which no fork can outrun */
    kill_strays(is_keeper);
}

/* Unless it had nothing left to keep, only SIGKILL can have ended it. */
static void warm_keeper_ended(struct command *command)
{
    kill_tree(command);
    if (!command->ended)
        finish(command, (struct report){SL__GUEST_SIGNALLED, SIGKILL});
}

static void read_report(struct command *command)
{
    struct report report;

    if (command->pipes[PIPE_REPORT] < 0)
        return;
    ssize_t size = read(command->pipes[PIPE_REPORT], &report, sizeof report);
    if (size == sizeof report && !command->ended) {
        finish(command, report);
    } else if (size >= 0) {
        close_if_open(&command->pipes[PIPE_REPORT]);
        if (command->is_warm && command->keeper)
            warm_keeper_ended(command);
    }
}

static struct command_spec read_spec(sl_bytes fields)
{
    struct command_spec spec = {.fields = fields};
    const char *text;

    for (char tag; (tag = sl__field_next(&text, &fields));) {
        if (tag == SL__COMMAND_MERGE) {
            spec.merge = true;
        } else if (tag == SL__COMMAND_TERMINAL) {
            spec.terminal = number(text);
            spec.merge = true;
        } else if (tag == SL__COMMAND_CPU_MS) {
            spec.cpu_ms = number(text);
        } else if (tag == SL__COMMAND_TIMEOUT_MS) {
            spec.timeout_ms = number(text);
        } else if (tag == SL__COMMAND_IDLE_MS) {
            spec.idle_ms = number(text);
        } else if (tag == SL__COMMAND_PUT || tag == SL__COMMAND_GET || tag == SL__COMMAND_REMOVE) {
            spec.file_action = (enum sl__command_field)tag;
            spec.depth = number(text);
        } else if (tag == SL__COMMAND_KILL_ALL || tag == SL__COMMAND_OPEN_PROXY) {
            spec.chore = (enum sl__command_field)tag;
            spec.chore_text = text;
        }
    }
    return spec;
}

/* Children inherit the score, which makes the kernel pick them before the guest. They cannot set
 * it themselves: /proc is closed to them until they exec. */
static pid_t fork_expendable(void)
{
    if (surroundings.oom_score >= 0)
        write_all(surroundings.oom_score, "1000", 4);

    pid_t child = fork();
    int failure = errno;
    if (child != 0 && surroundings.oom_score >= 0)
        write_all(surroundings.oom_score, "0", 1);
    errno = failure;
    return child;
}

static void kill_all(struct command *chore)
{
    for (struct command *command = commands; command; command = command->next) {
        read_report(command);
        command->keeper = 0;
    }
    kill_tree(chore);
    for (struct command *command = commands; command; command = command->next) {
        if (command != chore && command->started && !command->ended)
            finish(command, (struct report){SL__GUEST_KILLED});
    }
    finish(chore, (struct report){SL__GUEST_EXITED});
}

static void start_keeper(struct command *command, const struct command_spec *spec)
{
    int far_ends[PIPE_COUNT] = {-1, -1, -1, -1};
    bool no_terminal = spec->terminal && !open_terminal(command, far_ends, spec->terminal);
    bool has_pipes = !no_terminal && open_pipes(command, far_ends);
    const int stdio[3] = {far_ends[PIPE_STDIN], far_ends[PIPE_STDOUT],
                          far_ends[spec->merge ? PIPE_STDOUT : PIPE_STDERR]};
    pid_t keeper = -1;

    if (has_pipes)
        keeper = start_warm(command, spec, stdio) ? command->keeper : fork_expendable();
    if (keeper == 0)
        keep(spec, stdio, far_ends[PIPE_REPORT]);
    if (keeper < 0)
        finish(command, (struct report){
                            no_terminal ? SL__GUEST_NO_TERMINAL : SL__GUEST_NO_RESOURCES, errno});
    else
        command->keeper = keeper;
    for (size_t i = 0; i < PIPE_COUNT; i++)
        close_if_open(&far_ends[i]);
}

static void start(struct command *command)
{
    struct command_spec spec = read_spec((sl_bytes){command->input, command->input_size});

    command->started = true;
    command->started_us = command->heard_us = now_us();
    command->timeout_us = 1000 * spec.timeout_ms;
    command->idle_us = 1000 * spec.idle_ms;
    command->cpu_limit_ms = spec.cpu_ms;
    command->oom_kills = count_oom_kills();

    if (spec.chore == SL__COMMAND_KILL_ALL)
        kill_all(command);
    else if (spec.chore == SL__COMMAND_OPEN_PROXY)
        finish(command, (struct report){SL__GUEST_EXITED, tunnels_listen(spec.chore_text)});
    else
        start_keeper(command, &spec);
    command->input_size = 0;
}

static struct command *add_command(uint32_t id)
{
    struct command *command = resize(NULL, 1, sizeof *command);

    *command = (struct command){
        .next = commands,
        .id = id,
        .pipes = {-1, -1, -1, -1},
        .window = SL__WINDOW,
    };
    commands = command;
    return command;
}

bool command_receive(const struct sl__frame *frame)
{
    struct command *command = commands;

    while (command && (command->id != frame->id || command->ended))
        command = command->next;
    if (!command && frame->type == SL__DESCRIBE)
        command = add_command(frame->id);
    if (!command) /* the frame crossed its ending on the way */
        return true;

    if (!command->started) {
        if (frame->type != SL__START)
            return frame->type == SL__DESCRIBE &&
                   append_input(command, frame->payload, SL__COMMAND_SIZE);
        start(command);
        return true;
    }
    switch (frame->type) {
    case SL__STDIN:
        return command->pipes[PIPE_STDIN] < 0 || append_input(command, frame->payload, SL__WINDOW);
    case SL__STDIN_END:
        end_input(command);
        return true;
    case SL__RESIZE:
        if (frame->payload.size == 4)
            resize_terminal(command, sl__load_le(frame->payload.data, 4));
        return true;
    case SL__ACKNOWLEDGE:
        command->window += frame->payload.size == 4 ? sl__load_le(frame->payload.data, 4) : 0;
        return true;
    case SL__KILL:
        read_report(command);
        if (!command->ended)
            command_kill(command, SL__GUEST_KILLED);
        return true;
    default:
        return false;
    }
}

void command_watch(struct pollfd watched[PIPE_COUNT], const struct command *command)
{
    /* Room for a frame of each stream, so that neither starves the other. */
    bool has_room = command->window >= (size_t)2 * SL__FRAME_PAYLOAD && outbox_is_empty();
    bool takes_output = command->ended || has_room;
    const bool wanted[PIPE_COUNT] = {command->input_size > 0, takes_output, takes_output, true};

    for (size_t i = 0; i < PIPE_COUNT; i++) {
        watched[i] = (struct pollfd){
            .fd = wanted[i] ? command->pipes[i] : -1,
            .events = i == PIPE_STDIN ? POLLOUT : POLLIN,
        };
    }
}

void command_relay(struct command *command, const struct pollfd watched[PIPE_COUNT])
{
    if (watched[PIPE_STDIN].revents)
        write_input(command);
    for (enum command_pipe pipe = PIPE_STDOUT; pipe <= PIPE_STDERR; pipe++) {
        size_t size = watched[pipe].revents ? forward(command, pipe, SL__FRAME_PAYLOAD) : 0;

        command->window -= command->ended ? 0 : size;
    }
    if (watched[PIPE_REPORT].revents)
        read_report(command);
}

void command_kill(struct command *command, enum sl__guest_ending why)
{
    struct report report = {why};

    if (command->keeper && !command->ended && why != SL__GUEST_OUT_OF_MEMORY)
        report.cpu_wait_us = cpu_wait_us_of(command->keeper);
    if (report.cpu_wait_us < command->queued_us)
        report.cpu_wait_us = command->queued_us;
    kill_tree(command);
    if (!command->ended)
        finish(command, report);
}

/* Output that waits for the host to take it is no silence. */
static uint64_t keep_clocks(struct command *command, uint64_t now)
{
    if (command->idle_us &&
        held_in(command->pipes[PIPE_STDOUT]) + held_in(command->pipes[PIPE_STDERR]) > 0)
        command->heard_us = now;

    uint64_t timeout = command->timeout_us ? command->started_us + command->timeout_us : NEVER;
    uint64_t idle = command->idle_us ? command->heard_us + command->idle_us : NEVER;
    if (now < timeout && now < idle)
        return timeout < idle ? timeout : idle;

    read_report(command);
    if (!command->ended)
        command_kill(command, now >= timeout ? SL__GUEST_TIMED_OUT : SL__GUEST_IDLE);
    return NEVER;
}

uint64_t commands_keep_clocks(void)
{
    uint64_t soonest = NEVER;

    for (struct command *command = commands; command; command = command->next) {
        uint64_t due = command->ended ? NEVER : keep_clocks(command, now_us());

        soonest = due < soonest ? due : soonest;
    }
    return soonest;
}

static void keeper_ended(struct command *command, int status)
{
    if (WIFSIGNALED(status)) /* its orphans have fallen to the guest */
        kill_tree(command);
    command->keeper = 0;
    read_report(command);
    if (!command->ended)
        finish(command, report_of(status));
}

static bool is_spent(const struct command *command)
{
    return command->ended && !command->keeper && command->pipes[PIPE_STDOUT] < 0 &&
           command->pipes[PIPE_STDERR] < 0 && command->pipes[PIPE_REPORT] < 0;
}

bool has_warm_keeper(void)
{
    const struct command *command = commands;

    while (command && !(command->is_warm && command->keeper))
        command = command->next;
    return command != NULL;
}

void commands_tidy(void)
{
    int status;

    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        struct command *command = kept_by(child);

        if (WIFSTOPPED(status))
            kill(child, SIGCONT);
        else if (command)
            keeper_ended(command, status);
    }
    for (struct command **link = &commands; *link;) {
        struct command *command = *link;

        if (!is_spent(command)) {
            link = &command->next;
            continue;
        }
        *link = command->next;
        free(command);
    }
}
