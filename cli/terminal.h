/* A command with a terminal of its own in the sandbox, joined to the user's. */
#ifndef SL_CLI_TERMINAL_H
#define SL_CLI_TERMINAL_H

#include "cli/relay.h"

/* As sl__relay_run(), but the command has a terminal. If stdin is one too, it is raw until this
 * returns or is cancelled, so that keys such as Ctrl-C reach the command, and its size is followed.
 */
sl_status sl__terminal_relay(struct sl__relay *relay, sl_sandbox *box, sl_error *err);

#endif
