/* The limits that the guest enforces by looking: CPU time, memory where there is no cgroup, and a
 * fair share of the processors. */
#ifndef GUEST_WATCHDOG_H
#define GUEST_WATCHDOG_H

#include "system.h"

/* Enforce them if a look is due. Returns when the next is, or NEVER while nothing runs. */
uint64_t enforce_limits(void);

#endif
