/* A guest that outlives its connections, for providers that can only run a program with stdin.
 *
 * Each connection is a run of `attach`, which hands its stdin and stdout to the relay. The relay
 * keeps the sandbox's end of the tape (tape.h), and is the parent and the host of the guest. */
#ifndef GUEST_RELAY_H
#define GUEST_RELAY_H

#include "system.h"

/* The one packet that `attach` sends, along with its two descriptors. */
struct attachment {
    uint64_t number;   /* a later one replaces an earlier, whichever arrives first */
    uint64_t received; /* by the host */
};

struct relay_terms {
    int oom_events;    /* as in guest.h */
    uint64_t lease_us; /* it exits after this long without a host, or without a guest; 0 is never */
};

/* Hands over to the relay called `name`, and returns an exit status once that has let go. */
int attach(const char *name, struct attachment attachment, bool may_start_relay);

/* The socket for a relay called `name`, or -1 if there is one already. */
int listen_as(const char *name);

_Noreturn void run_relay(int listener, struct relay_terms terms);

/* Be the relay, as a pod's first process. Unless `isolation_ms` is 0, it first waits up to that
 * long to be cut off from the cluster. It returns only if it cannot start, with an exit status. */
int reside(const char *name, uint64_t lease_ms, uint64_t isolation_ms);

/* Whether the other end of a socket has our uid. */
bool is_own_user(int socket);

#endif
