/* A job's `agent` key. The rules of keys.h apply. */
#ifndef SL_SWEEP_AGENT_KEYS_H
#define SL_SWEEP_AGENT_KEYS_H

#include "sweep/command_keys.h"

/* Fill in plan->agent, and plan->run with its command, its prompt and its secrets. */
void sl__key_agent(struct sl__plan *plan, struct sl__command_reading *reading,
                   const struct sl__value *job);

#endif
