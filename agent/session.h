/* One agent's folder on the host: sandloop/ID in the repository's git directory.
 *
 *     tree/, git/   the agent's files and git directory, unless its sandbox is isolated
 *     state         "1 BASE START" while those hold work, or "1 kept"; 1 is the format's version
 *
 * Its process holds a lock on it, so a folder that can be locked is a dead process's. */
#ifndef SL_AGENT_SESSION_H
#define SL_AGENT_SESSION_H

#include "agent/git.h"

struct sl__session {
    struct sl__git *git;
    const char *id;
    const char *folder; /* NULL unless it exists */
    const char *tree;
    const char *gitdir;
    int lock;

    const char *base;  /* the commit that the agent's HEAD starts at */
    const char *start; /* a commit of the files that it starts with: `base`, or a child of that */
};

enum sl__session_state {
    SL__SESSION_EMPTY,
    SL__SESSION_WORKING,
    SL__SESSION_KEPT,    /* it belongs to a kept sandbox */
    SL__SESSION_UNKNOWN, /* a newer version's */
};

/* Every call waits. */

/* Take the lock under which sessions begin, and the checkout is read or changed. */
sl_status sl__repository_lock(int *out, struct sl__git *git, sl_error *err);

/* Make a new folder, under that lock. Close the session even after a failure. */
sl_status sl__session_open(struct sl__session *session, struct sl__git *git, sl_error *err);

/* The ids of all sessions. The list ends with NULL. */
sl_status sl__session_list(const char *const **out, struct sl__git *git, sl_error *err);

/* Take over a dead process's, under that lock. A live one is SL_ETIMEDOUT. Close it in any case. */
sl_status sl__session_adopt(enum sl__session_state *state, struct sl__session *session,
                            struct sl__git *git, const char *id, sl_error *err);

sl_status sl__session_record(struct sl__session *session, enum sl__session_state state,
                             sl_error *err);

/* Remove the folder. */
sl_status sl__session_discard(struct sl__session *session, sl_error *err);

/* Does not wait. Accepts a zeroed one. */
void sl__session_close(struct sl__session *session);

/* A path in the folder, in the arena. */
const char *sl__session_path(const struct sl__session *session, const char *name);

#endif
