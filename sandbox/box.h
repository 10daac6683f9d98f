/* What a driver's sandbox does once it exists: commands and files. The rules of driver.h apply. */
#ifndef SL_SANDBOX_BOX_H
#define SL_SANDBOX_BOX_H

#include "guest/tree.h"

#include <sandloop/exec.h>

struct sl__terminal_size {
    uint16_t columns;
    uint16_t rows;
};

struct sl__command {
    const char *const *argv;
    const char *const *env;
    const char *cwd;  /* or NULL; a relative one starts at the workdir */
    const char *user; /* or NULL */
    bool merge_stderr;
    bool has_stdin; /* if not, it reads end-of-file at once */
    uint64_t cpu_time_ms;
    uint64_t timeout_ms; /* these two are for a sandbox that keeps the clocks itself */
    uint64_t idle_timeout_ms;
    struct sl__terminal_size terminal; /* zero for pipes */
};

struct sl__command_event {
    sl_output output; /* 0 for the ending, which comes last */
    sl_bytes bytes;
    sl_ending ending;     /* SL_ENDED_CANCELLED only if `kill` is what ended it */
    int number;           /* its exit code, its signal, or the errno of a failed start */
    sl_obstacle obstacle; /* of a failed start, unless it was the program */
    uint64_t duration_us; /* 0 if unknown */
    uint64_t cpu_wait_us; /* of one that was killed, as in sl_exec_result */
    bool was_warm;
};

/* File operations carry tree streams, in pieces of any size. */
struct sl__file_request {
    const char *path;
    const char *user; /* or NULL */
    enum sl__tree_depth depth;
    /* For `put`: the next piece, borrowed until the next call, and empty at the end. */
    sl_status (*produce)(sl_bytes *out, void *context, sl_error *err);
    /* For `get`. */
    sl_status (*consume)(void *context, sl_bytes bytes, sl_error *err);
    void *context;
};

/* Working in a sandbox. SL_ECRASHED means that it died of its own commands' doing. */
struct sl__box_ops {
    /* `command` is borrowed until `release`. */
    sl_status (*start)(void **run, void *self, const struct sl__command *command,
                       sl_deadline deadline, sl_error *err);
    /* The event is borrowed until the next call. A wait that was cut short loses nothing. */
    sl_status (*next)(struct sl__command_event *out, void *run, sl_deadline deadline,
                      sl_error *err);
    /* Optional: if `next` would wait, rest (runtime/task.h). It ends the event's loan too. */
    void (*rest)(void *run);
    /* Empty bytes end stdin. SL_ECLOSED once the command takes no more. */
    sl_status (*feed)(void *run, sl_bytes bytes, sl_deadline deadline, sl_error *err);
    /* Kill all that it started, unless it has ended. Other tasks may be in `next` and `feed`. */
    sl_status (*kill)(void *run, sl_deadline deadline, sl_error *err);
    void (*release)(void *run);

    sl_status (*put)(void *self, const struct sl__file_request *request, sl_deadline deadline,
                     sl_error *err);
    sl_status (*get)(void *self, const struct sl__file_request *request, sl_deadline deadline,
                     sl_error *err);
    sl_status (*remove)(void *self, const struct sl__file_request *request, sl_deadline deadline,
                        sl_error *err);

    /* With SL_CAN_TERMINAL, for a command that has one. Does not wait. */
    void (*resize)(void *run, struct sl__terminal_size size);
    /* Optional: kill all that its commands have started, and wait until it is dead. */
    sl_status (*kill_all)(void *self, sl_deadline deadline, sl_error *err);
};

/* A driver embeds this in its own record of a sandbox. */
struct sl__box {
    const struct sl__box_ops *ops;
    void *self;
    const char *id;
    const char *workdir;
    const char *user;
    uint64_t ruled_out; /* capabilities of the provider that this sandbox lacks */
    /* Not 0 if it keeps its commands' clocks: how late the word of a time-out may come before the
     * command counts as lost. */
    uint64_t clock_slack_ms;
    /* Each process that a command can see is a command's, or is in the session of PID 1. A shell
     * can then stand in for `kill_all`. */
    bool has_own_processes;
};

#endif
