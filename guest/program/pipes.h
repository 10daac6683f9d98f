/* A command's input and output, through pipes or a terminal. */
#ifndef GUEST_PIPES_H
#define GUEST_PIPES_H

#include "command.h"

/* A terminal comes first, and then stands for stdin, stdout and stderr. `size` is as in
 * SL__COMMAND_TERMINAL. The caller closes `far_ends`, also after a failure. */
bool open_terminal(struct command *command, int far_ends[PIPE_COUNT], uint64_t size);
bool open_pipes(struct command *command, int far_ends[PIPE_COUNT]);
void resize_terminal(const struct command *command, uint64_t size);

/* Read up to `most` bytes of output. After the ending it is dropped, rather than the pipe closed,
 * so that a server in the background does not die of its next log line. */
size_t forward(struct command *command, enum command_pipe pipe, size_t most);
void forward_last(struct command *command, enum command_pipe pipe);
size_t held_in(int pipe);

/* False if that would make more than `limit` bytes. */
bool append_input(struct command *command, sl_bytes bytes, size_t limit);
void write_input(struct command *command);
void end_input(struct command *command);
void drop_input(struct command *command);

#endif
