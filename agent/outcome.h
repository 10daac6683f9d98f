/* The result that the caller of an agent gets. */
#ifndef SL_AGENT_OUTCOME_H
#define SL_AGENT_OUTCOME_H

#include "agent/work.h"

struct sl__outcome {
    sl_agent_result result;
    struct sl__arena arena; /* all of the run's memory */
};

/* Fill in the other branches, the commits and the diff of what has been saved. Waits. A failure
 * sticks to the session's git. Returns whether the work's files or history have a secret in them.
 */
bool sl__outcome_describe(sl_agent_result *result, struct sl__work *work, bool tip_is_commit);

#endif
