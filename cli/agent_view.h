/* What `sandloop agent` shows. */
#ifndef SL_CLI_AGENT_VIEW_H
#define SL_CLI_AGENT_VIEW_H

#include "cli/console.h"

#include <sandloop/agent.h>

/* An sl_agent_event_fn that writes to the stderr of its context, a console. Waits a little. */
void sl__agent_show_event(void *context, const sl_agent_event *event);

/* To stdout. Waits. */
sl_status sl__agent_print_result(struct sl__console *console, const sl_agent_result *result,
                                 sl_error *err);

#endif
