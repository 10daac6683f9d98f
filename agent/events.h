/* The JSON lines of Claude Code and of Codex, as progress and token counts. No I/O. */
#ifndef SL_AGENT_EVENTS_H
#define SL_AGENT_EVENTS_H

#include "formats/json_writer.h"

#include <sandloop/agent.h>

/* For one run of an agent. Set `say` and `context`, and zero the rest. */
struct sl__event_reader {
    void (*say)(void *context, sl_agent_event_kind kind, const char *text);
    void *context;

    sl_tokens tokens;
    sl_tokens before_message; /* Claude repeats a message's usage with each of its parts */
    char message_id[128];
};

/* *known is false for a line that is not one of their events. Returns SL_OK or SL_ENOMEM. */
sl_status sl__event_read(bool *known, struct sl__event_reader *reader, sl_bytes line);

sl_tokens sl__tokens_sum(sl_tokens a, sl_tokens b);

/* As the member "tokens". */
void sl__json_tokens(struct sl__json_writer *json, const sl_tokens *tokens);

#endif
