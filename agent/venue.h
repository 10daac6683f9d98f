/* The sandbox that an agent works in, and how its copy of the repository gets there. */
#ifndef SL_AGENT_VENUE_H
#define SL_AGENT_VENUE_H

#include "agent/session.h"
#include "agent/workspace.h"

enum sl__venue_kind {
    SL__VENUE_ISOLATED, /* the copy is on the sandbox's own disk */
    SL__VENUE_MOUNTED,  /* it is in the session's folder, which is mounted */
    SL__VENUE_OPEN,     /* it is there too, and the sandbox has no walls */
};

enum sl__venue_kind sl__venue_kind(const sl_provider *provider, bool isolated);

/* Open a sandbox, and put the session's start in it, on `branch`. Waits.
 * The caller closes space->box, also after a failure. */
sl_status sl__venue_open(struct sl__workspace *space, enum sl__venue_kind kind,
                         sl_provider *provider, sl_sandbox_opts opts, struct sl__session *session,
                         const char *branch, sl_error *err);

#endif
