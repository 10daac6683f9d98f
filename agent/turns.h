/* An agent's iterations, in a sandbox that is ready for them. */
#ifndef SL_AGENT_TURNS_H
#define SL_AGENT_TURNS_H

#include "agent/brief.h"

#include <sandloop/runtime.h>

/* Set the fields up to `context`, and zero the rest. */
struct sl__turns {
    const struct sl__brief *brief;
    sl_sandbox *box;
    const char *phase;
    const char *cwd;
    uint64_t cpu_time_ms;
    sl_task_fn between; /* called after each iteration but the last; may be NULL */
    void *context;

    uint64_t count;
    bool completed;
    bool succeeded; /* the last exited with 0, or was stopped after the completion signal */
    sl_tokens tokens;
    sl_exec_result *last; /* not masked; NULL if the last was cut off. The caller frees it */
    char complaint[300];  /* the last failure that the agent reported, or else line of stderr */
};

/* Waits. As with sl_exec(), SL_OK does not say how the agent fared. */
sl_status sl__turns_take(struct sl__turns *turns, sl_error *err);

/* How the agent fared, after SL_OK. */
sl_status sl__turns_outcome(const struct sl__turns *turns, sl_error *err);

#endif
