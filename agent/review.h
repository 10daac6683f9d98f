/* Whether an agent's changes can go into a checkout unread. */
#ifndef SL_AGENT_REVIEW_H
#define SL_AGENT_REVIEW_H

#include "agent/git.h"

/* NULL if they can, or else why not: git would go on to run something that the agent wrote, or they
 * would replace an ignored file, of which git has no copy. Waits. A failure sticks to `git`. */
const char *sl__review(struct sl__git *git, const char *from, const char *to);

#endif
