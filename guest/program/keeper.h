/* A command's keeper: a child of the guest that is the parent of the command and, as a subreaper,
 * of its orphans. So its descendants are exactly what that command started, setsid or not. */
#ifndef GUEST_KEEPER_H
#define GUEST_KEEPER_H

#include "guest/protocol.h"
#include "system.h"

struct command_spec {
    sl_bytes fields;
    bool merge;
    uint64_t terminal; /* its size, or 0 for pipes */
    uint64_t cpu_ms;
    uint64_t timeout_ms;
    uint64_t idle_ms;
    enum sl__command_field file_action; /* or 0 for a program */
    uint64_t depth;
    enum sl__command_field chore; /* or 0 */
    const char *chore_text;
};

/* Written to the report pipe when the command's own process has ended. The first one counts. */
struct report {
    enum sl__guest_ending ending;
    int number;
    uint64_t cpu_ms;
    uint64_t cpu_wait_us; /* only of one that the guest has killed */
    bool is_last;         /* nothing is left to keep */
};

/* RLIMIT_NPROC for commands, if there is a limit. */
uint64_t process_limit(void);

struct report report_of(int wait_status);

/* Call it in a new child of the guest. A file action has no descendants, so it runs in that child
 * itself, and its exit status is its report. */
_Noreturn void keep(const struct command_spec *spec, const int stdio[3], int report_pipe);

/* In files.c. Returns 0 or an errno. */
int run_file_action(const struct command_spec *spec, const char *path);

#endif
