#include "pipes.h"

#include "outbox.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* More than the kernel keeps of a terminal's output, of which FIONREAD shows only the front. */
enum {
    TERMINAL_HOLDS = 256 * 1024
};

size_t forward(struct command *command, enum command_pipe pipe, size_t most)
{
    most = most < SL__FRAME_PAYLOAD ? most : SL__FRAME_PAYLOAD;

    ssize_t size = read(command->pipes[pipe], outbox_reserve(most), most);
    if (size == 0 || (size < 0 && errno == EIO)) /* which is how a terminal ends */
        close_if_open(&command->pipes[pipe]);
    if (size <= 0)
        return 0;
    command->heard_us = now_us();
    if (!command->ended)
        outbox_commit(pipe == PIPE_STDOUT ? SL__STDOUT : SL__STDERR, command->id, (size_t)size);
    return (size_t)size;
}

size_t held_in(int pipe)
{
    int held = 0;

    return pipe >= 0 && ioctl(pipe, FIONREAD, &held) == 0 ? (size_t)held : 0;
}

/* Only what the pipe holds now: a child in the background may never stop writing. */
void forward_last(struct command *command, enum command_pipe pipe)
{
    size_t held = command->has_terminal ? TERMINAL_HOLDS : held_in(command->pipes[pipe]);
    size_t left = held < SL__LAST_OUTPUT ? held : SL__LAST_OUTPUT;

    for (size_t sent = 1; left > 0 && sent > 0; left -= sent)
        sent = forward(command, pipe, left);
}

void drop_input(struct command *command)
{
    close_if_open(&command->pipes[PIPE_STDIN]);
    free(command->input);
    command->input = NULL;
    command->input_size = 0;
}

bool append_input(struct command *command, sl_bytes bytes, size_t limit)
{
    if (bytes.size == 0 || bytes.size > limit - command->input_size)
        return false;
    command->input = resize(command->input, command->input_size + bytes.size, 1);
    memcpy(command->input + command->input_size, bytes.data, bytes.size);
    command->input_size += bytes.size;
    command->mid_line = command->started && !strchr("\r\n", bytes.data[bytes.size - 1]);
    return true;
}

void write_input(struct command *command)
{
    ssize_t written = command->input_size == 0
                          ? 0
                          : write(command->pipes[PIPE_STDIN], command->input, command->input_size);

    if (written > 0) {
        char count[4];

        command->input_size -= (size_t)written;
        memmove(command->input, command->input + written, command->input_size);
        sl__store_le(count, (uint64_t)written, sizeof count);
        if (!command->input_ended)
            outbox_send(SL__ACKNOWLEDGE, command->id, count, sizeof count);
    }
    if ((written < 0 && errno != EAGAIN) || (command->input_size == 0 && command->input_ended))
        drop_input(command);
}

/* A terminal has only a key for it, which a line that has been begun takes twice. */
void end_input(struct command *command)
{
    struct termios modes;

    if (command->has_terminal && tcgetattr(command->pipes[PIPE_STDIN], &modes) == 0) {
        const char keys[2] = {(char)modes.c_cc[VEOF], (char)modes.c_cc[VEOF]};

        append_input(command, (sl_bytes){keys, command->mid_line ? 2 : 1}, SIZE_MAX);
    }
    command->input_ended = true;
    write_input(command);
}

void resize_terminal(const struct command *command, uint64_t size)
{
    struct winsize window = {.ws_col = (uint16_t)size, .ws_row = (uint16_t)(size >> 16)};

    ioctl(command->pipes[PIPE_STDOUT], TIOCSWINSZ, &window);
}

bool open_terminal(struct command *command, int far_ends[PIPE_COUNT], uint64_t size)
{
    int *pipes = command->pipes;
    struct termios modes;

    command->has_terminal = true;
    if (openpty(&pipes[PIPE_STDOUT], &far_ends[PIPE_STDOUT], NULL, NULL, NULL) != 0 ||
        tcgetattr(far_ends[PIPE_STDOUT], &modes) != 0)
        return false;
    modes.c_iflag |= IUTF8;
    tcsetattr(far_ends[PIPE_STDOUT], TCSANOW, &modes);
    resize_terminal(command, size);
    fcntl(pipes[PIPE_STDOUT], F_SETFL, O_NONBLOCK);
    pipes[PIPE_STDIN] = dup(pipes[PIPE_STDOUT]);
    far_ends[PIPE_STDIN] = dup(far_ends[PIPE_STDOUT]);
    return pipes[PIPE_STDIN] >= 0 && far_ends[PIPE_STDIN] >= 0;
}

bool open_pipes(struct command *command, int far_ends[PIPE_COUNT])
{
    for (size_t i = command->has_terminal ? PIPE_REPORT : 0; i < PIPE_COUNT; i++) {
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        command->pipes[i] = ends[i == PIPE_STDIN];
        far_ends[i] = ends[i != PIPE_STDIN];
        fcntl(command->pipes[i], F_SETFL, O_NONBLOCK);
    }
    return true;
}
