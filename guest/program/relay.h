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

/* Starts the relay called `name` if need be, and returns an exit status once it has let go. */
int attach(const char *name, struct attachment attachment);

_Noreturn void run_relay(int listener);

/* Whether the other end of a socket has our uid. */
bool is_own_user(int socket);

#endif
