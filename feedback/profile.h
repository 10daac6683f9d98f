/* Profiles: listeners that show a sink's events to a person, a CI log or a coding agent.
 *
 * A profile never waits. When its reader stalls it drops lines, and says how many at the end. */
#ifndef SL_FEEDBACK_PROFILE_H
#define SL_FEEDBACK_PROFILE_H

#include "runtime/stdio_port.h"

#include <sandloop/feedback.h>

enum sl__profile_kind {
    SL_PROFILE_HUMAN,
    SL_PROFILE_CI,
    SL_PROFILE_AGENT,
};

struct sl__profile;

struct sl__profile_opts {
    enum sl__profile_kind kind;
    struct sl__port *port; /* borrowed */
    int fd;                /* the port's descriptor, to ask whether it is a terminal and how wide */
    uint64_t heartbeat_ms; /* default: the profile's own */
};

/* `human` if `fd` is a terminal, else `ci` if the variable CI says so, else `agent`. */
enum sl__profile_kind sl__profile_choose(int fd);

/* Whether `fd` is a terminal that takes colours, and NO_COLOR does not forbid them. */
bool sl__colour_wanted(int fd);

/* Only a task may call it. The caller owns *out; on failure it is NULL. */
sl_status sl__profile_open(struct sl__profile **out, const struct sl__profile_opts *opts,
                           sl_error *err);

/* Borrowed until the profile is closed. */
sl_sink *sl__profile_sink(const struct sl__profile *profile);

/* Take progress off the screen, before something else writes there. A run's bar comes back. */
void sl__profile_clear(struct sl__profile *profile);

/* Queue the closing lines and free it. Waits, but not for the port. Accepts NULL. */
void sl__profile_close(struct sl__profile *profile);

#endif
