/* Any line of an agent's is an event or has no effect. */
#include "agent/events.h"

#include <assert.h>

static void count(void *said, sl_agent_event_kind kind, const char *text)
{
    assert(kind >= SL_AGENT_TEXT && kind <= SL_AGENT_ERROR && *text);
    ++*(size_t *)said;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t said = 0;
    struct sl__event_reader reader = {count, &said};
    bool known;

    sl__event_read(&known, &reader, (sl_bytes){(const char *)data, size});
    assert(known || (said == 0 && reader.tokens.input == 0 && reader.tokens.output == 0));
    return 0;
}
