/* The user's checkout. Every call waits, under the repository's lock, and a failure sticks to the
 * session's git. */
#ifndef SL_AGENT_CHECKOUT_H
#define SL_AGENT_CHECKOUT_H

#include "agent/work.h"

/* The branch that is checked out, or "" for none. */
const char *sl__checkout_branch(struct sl__git *git);

bool sl__checkout_is_merging(struct sl__git *git);

/* A commit of its files as they are, but for the ignored ones: `head`, or a child of that. Nothing
 * of the user's changes. */
const char *sl__checkout_snapshot(struct sl__session *session, const char *head);

/* These two return NULL, or else why they have left the checkout as it was. `branch` is the one
 * that was checked out at the start. */

/* Merge all of the work, as commits. */
const char *sl__checkout_merge(struct sl__work *work, const char *branch);

/* Merge the agent's commits, and leave uncommitted what it did, along with the user's changes. */
const char *sl__checkout_update(struct sl__work *work, const char *branch);

#endif
