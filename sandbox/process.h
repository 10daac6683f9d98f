/* The insides of a command, shared by exec.c (its handle), supervise.c (its life) and result.c. */
#ifndef SL_SANDBOX_PROCESS_H
#define SL_SANDBOX_PROCESS_H

#include "feedback/output.h"
#include "runtime/failure.h"
#include "sandbox/handles.h"

struct sl_process {
    sl_sandbox *box;
    sl_exec_opts opts; /* with its defaults; its strings are not kept */
    struct sl__command command;
    const char *script_file; /* that holds a shell line too long to be an argument */
    struct sl__arena arena;

    void *run;
    sl_scope *scope;
    sl_scope *helpers; /* the supervisor's, once it has begun */
    uint64_t started_us;
    struct sl__outlet outlet;
    struct sl__capture captures[2];

    struct sl__waiters changed;
    uint64_t delivery_began_us; /* 0 unless a callback has it */
    uint64_t delivery_us;       /* spent in callbacks that have returned */
    uint64_t last_heard_ms;     /* by listening_ms() */
    sl_ending kill_reason;
    sl_status callback_status;
    bool relayed; /* the relay is done */

    struct sl__command_event end; /* its `ending` is 0 until that is known */
    struct sl__failure failure;   /* why it is crashed or lost */
    bool collected;
    bool unlisted; /* in the history */
};

/* supervise.c: the task that sees a started command to its end. */
sl_status sl__supervise(void *context, sl_error *err);

/* warm.c: where warmth is required, warn of a command that suited it and yet ran cold. May wait. */
void sl__warn_if_cold(const sl_process *process);

/* result.c: the result of a command that has ended, and the status that goes with it. */
sl_status sl__make_result(sl_exec_result **out, const sl_process *process, sl_error *err);

#endif
