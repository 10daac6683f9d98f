/* Bringing an agent's work onto a branch of the host's repository. Every call waits. */
#ifndef SL_AGENT_WORK_H
#define SL_AGENT_WORK_H

#include "agent/brief.h"
#include "agent/session.h"
#include "agent/workspace.h"

/* Set `session` and `brief`, and zero the rest. */
struct sl__work {
    struct sl__session *session;
    const struct sl__brief *brief;

    const char *wanted;    /* the branch that the caller named, or NULL */
    const char *wanted_at; /* where we last saw or left it; "" if it does not exist */
    const char *refusal;   /* why the work is not on it, or NULL */

    const char *head;   /* the agent's HEAD; NULL until some work has been saved */
    const char *tip;    /* that, or a child of it with what was not committed */
    const char *branch; /* which is at `tip`; NULL if there is no work */
    const char *own;    /* the session's own branch, once that has been chosen */
    size_t others;      /* how many branches are named after it, for the agent's other branches */
};

/* Have the work go to this branch. One that is checked out is refused. */
sl_status sl__work_want(struct sl__work *work, const char *branch, sl_error *err);

/* From the sandbox. It replaces what was saved before. */
sl_status sl__work_save(struct sl__work *work, struct sl__workspace *space, sl_error *err);

/* The same from the session's folder, which no sandbox may be using. */
sl_status sl__work_salvage(struct sl__work *work, sl_error *err);

/* The name of one of the `others`, from 0. */
const char *sl__work_other_branch(struct sl__work *work, size_t index);

/* Remove the session's own branch, whose work is elsewhere now. */
void sl__work_drop_branch(struct sl__work *work);

/* Salvage and remove the sessions of dead processes, under the repository's lock. Returns the
 * first failure, but tries them all. */
sl_status sl__work_recover(struct sl__git *git, const struct sl__brief *brief, sl_error *err);

#endif
