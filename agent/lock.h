/* Locks on folders, between tasks and processes alike. A process that dies lets go of its own. */
#ifndef SL_AGENT_LOCK_H
#define SL_AGENT_LOCK_H

#include <sandloop/error.h>

/* Waits, but tries at least once. A lock that stays taken is SL_ETIMEDOUT. On failure *out is -1.
 */
sl_status sl__lock_take(int *out, const char *folder, sl_deadline deadline, sl_error *err);

/* Sets *lock to -1, which it accepts. */
void sl__lock_release(int *lock);

#endif
