/* Starting a command as a fork of the warm parent, whose side is parent.py. Its keeper is that
 * parent's child and not the guest's, so its end shows as the end of the report pipe. */
#ifndef GUEST_WARM_H
#define GUEST_WARM_H

#include "command.h"

/* Returns false if the command has not started, for any reason, and must start cold. */
bool start_warm(struct command *command, const struct command_spec *spec, const int stdio[3]);

#endif
