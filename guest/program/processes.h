/* This process's descendants, as /proc shows them. */
#ifndef GUEST_PROCESSES_H
#define GUEST_PROCESSES_H

#include "system.h"

struct process {
    pid_t pid;
    pid_t parent;
    pid_t branch; /* the child of ours that it descends from, or is; 0 if there is none */
    bool dead;
    bool runnable;
    pid_t live_thread; /* `pid`, unless the first thread has exited before the others */
    uint64_t cpu_ms;   /* with that of the children that it has reaped */
    uint64_t resident;
};

struct process_table {
    struct process *items;
    size_t count;
};

/* The table lasts until the next call. */
struct process_table survey_processes(void);

uint64_t cpu_ms_of(pid_t branch, struct process_table table);

/* How long other programs have kept a branch off the cores: the longest that one of its threads has
 * waited for a core, less all the time that the rest of the branch has had one. 0 if unknown. */
uint64_t cpu_wait_us_of(pid_t branch);

/* Kill every descendant on a branch that `spared` does not claim, and wait until they are dead.
 * The caller reaps them. */
void kill_strays(bool (*spared)(pid_t child));

#endif
