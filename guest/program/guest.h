/* The guest: the process that starts, watches and kills a sandbox's commands. */
#ifndef GUEST_GUEST_H
#define GUEST_GUEST_H

#include "system.h"

/* What the guest is given by whoever made the sandbox. A descriptor that is not there is -1. */
struct surroundings {
    int from_host;
    int to_host;
    int cgroup_entry; /* a process joins the sandbox's cgroup by writing to it */
    int oom_events;   /* the cgroup's file that counts "oom_kill" */
    int oom_score;    /* the guest's own oom_score_adj */
    int warm_parent;  /* a socket between guests and the warm parent */
    bool shares_network;
};

/* From SETUP. */
struct settings {
    const char *user; /* NULL: commands run as the guest does */
    uint64_t ttl_us;
    uint64_t processes;
    uint64_t sampled_memory;
    const char **warm_argv;
    const char **warm_env;
    size_t variables; /* how many the guest had then */
};

/* Serve the host until it goes or the time to live ends. */
_Noreturn void serve(struct surroundings given);

/* Act on SETUP, and queue READY. Returns false once it has told the host why not. */
bool set_up(sl_bytes fields);

extern struct surroundings surroundings;
extern struct settings settings;

#endif
