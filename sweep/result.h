/* How one attempt ended. */
#ifndef SL_SWEEP_RESULT_H
#define SL_SWEEP_RESULT_H

#include "sweep/claim.h"
#include "sweep/summary.h"

#include <sandloop/agent.h>

/* Which attempt it is. All of it is borrowed. */
struct sl__identity {
    struct sl__ledger *ledger;
    size_t variant; /* that ledger's index */
    struct sl__attempt_key key;
    const struct sl__value *tag; /* of a streamed row, or NULL */
    struct sl__claim *claim;     /* likewise */
};

struct sl__case_count {
    uint64_t total; /* 0 if the job has no cases */
    uint64_t passed;
    uint64_t first_failed; /* `total` if none did */
};

struct sl__agent_record {
    uint64_t iterations; /* 0 if no agent ran */
    bool completed;
    sl_tokens tokens;
    sl_bytes diff;         /* not masked */
    const char *diff_path; /* in the run's folder, or NULL */
};

/* Its strings live in its arenas, or are static. */
struct sl__result {
    struct sl__identity who;
    const char *label; /* "TASK#SAMPLE", with "VARIANT:" and ".REPEAT" if the job has those */
    uint64_t tries;

    struct sl__mark mark;    /* its verdict is 0 until there is one */
    const char *reason;      /* NULL if it passed */
    enum sl__phase phase;    /* in which it fell */
    char message[400];       /* the reason in words */
    sl_error error;          /* if the verdict is `error` */
    sl_exec_result *command; /* the one that decided, with its output masked; or NULL */
    sl_exec_result *graded;  /* that of `run`, if a grade followed */
    struct sl__case_count cases;
    struct sl__agent_record agent;
    const char *files; /* what was collected: a folder in the run's, or NULL */
    const char *kept;  /* the id of its sandbox in the registry, or NULL */
    uint64_t phase_us[SL_PHASE_COUNT];
    struct sl__arena arena;
    struct sl__arena case_arena; /* what the case that decided took from `arena` */
};

/* The name of its logs and its folder of files, which no other attempt has. */
struct sl__stem {
    char text[220];
};

struct sl__stem sl__result_stem(const struct sl__result *result);

/* A result with nothing but its identity and its label. Free it even after a failure. */
sl_status sl__result_init(struct sl__result *out, struct sl__identity who, sl_error *err);
void sl__result_free(struct sl__result *result);

/* Its task's id, or NULL if it has no task. */
const struct sl__value *sl__result_task(const struct sl__result *result);

#endif
