/* What an agent is to run with: its options, checked, and with the defaults filled in. */
#ifndef SL_AGENT_BRIEF_H
#define SL_AGENT_BRIEF_H

#include "runtime/arena.h"

#include <sandloop/agent.h>

struct sl__brief {
    sl_agent_opts opts;
    const char *const *argv;
    const char *const *env;     /* the secrets are in it */
    const char *const *secrets; /* "NAME=VALUE", to mask */
    const char *api_host;       /* of a named agent, or NULL */
};

/* The names of the agents. It ends with NULL. */
extern const char *const sl__agent_names[];

/* Reads the host's variables, and does not wait. *out points into `arena` and what `opts` does. */
sl_status sl__brief_make(struct sl__brief *out, const sl_agent_opts *opts, struct sl__arena *arena,
                         sl_error *err);

/* Let a named agent reach its API and nothing else, unless `sandbox` says what it may reach. */
sl_status sl__brief_network(sl_sandbox_opts *sandbox, const struct sl__brief *brief,
                            const sl_provider *provider, struct sl__arena *arena, sl_error *err);

/* A copy in `arena` with the secrets masked, and a NUL after it. It is empty if that has run out.
 */
sl_bytes sl__brief_mask(const struct sl__brief *brief, struct sl__arena *arena, sl_bytes text);

/* Tell the caller. Waits if its callback does. */
void sl__brief_tell(const struct sl__brief *brief, sl_agent_event event);
void sl__brief_note(const struct sl__brief *brief, const char *format, ...) SL_PRINTF(2, 3);

#endif
