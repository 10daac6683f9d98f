/* A command in a sandbox, joined to our stdin, stdout, stderr and exit status. */
#ifndef SL_CLI_RELAY_H
#define SL_CLI_RELAY_H

#include "cli/cli.h"
#include "cli/spout.h"

struct sl__relay {
    struct sl__cli *cli;
    sl_exec_opts opts;    /* set timeout_ms, and leave stdin and the callbacks to the relay */
    sl_task_fn companion; /* optional: it gets the relay, and is cancelled when the wait ends */
    void *context;        /* the companion's */

    sl_process *process;
    sl_exec_result *result;
    struct sl__spout out, err;
};

struct sl__relay sl__relay_for(struct sl__cli *cli, sl_exec_opts opts);

/* Run the command and wait for its end. A slow reader may not have all of its output yet. */
sl_status sl__relay_run(struct sl__relay *relay, sl_sandbox *box, sl_error *err);

/* Deliver the rest, tell of an ending that was not the command's own, set cli->exit_status and free
 * what the relay holds. It needs no sandbox. `rc` is how all before it went. Waits. */
sl_status sl__relay_conclude(struct sl__relay *relay, sl_status rc, sl_error *err);

#endif
