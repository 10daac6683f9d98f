/* Whose fault an ending is. What the code brings on itself is `failed`, a time limit is `timeout`,
 * and what the job or the infrastructure is to blame for is `error`. */
#ifndef SL_SWEEP_VERDICT_H
#define SL_SWEEP_VERDICT_H

#include "sweep/plan.h"
#include "sweep/result.h"

/* What is known of a command, beside its result. */
struct sl__evidence {
    enum sl__phase phase;
    int passing_code;
    bool wrong_output;
    bool samples_program; /* the sample named it, or its build had to make it */
    bool touched;       /* its code may have run before, so the state of the sandbox is its doing */
    const char *absent; /* the program of a shell line, if the sandbox does not have it */
};

/* Give `result` a verdict, and the reward that usually goes with it. */
void sl__decide(struct sl__result *result, sl_verdict verdict, const char *reason);

/* Give it the verdict `failed`, with these words. */
void sl__fail_sample(struct sl__result *result, const char *reason, const char *format, ...)
    SL_PRINTF(3, 4);

/* Give `result` a verdict, unless result->command went well and others follow it. */
void sl__judge_command(struct sl__result *result, const struct sl__evidence *evidence);

/* Give `result` the verdict for a call that failed in `phase`. SL_EDATA stands for text that no
 * command can take. `samples_file` says that the call was writing a sample's text. */
void sl__judge_failure(struct sl__result *result, enum sl__phase phase, bool samples_file,
                       const sl_error *failure);

/* Whether it ran out of time after it had waited long for a core. */
bool sl__was_starved(const sl_exec_result *command);

/* Overturn a `not_started` error: the command does start where the sample's code has not run. */
void sl__judge_self_inflicted(struct sl__result *result);

/* Whether every other attempt would fail to get a sandbox in the same way. */
bool sl__dooms_the_run(const sl_error *failure, const struct sl__plan *plan, bool any_created);

/* "exit code 1: " and the last line of stderr, or as much of that as there is. */
void sl__describe_ending(char *out, size_t capacity, const sl_exec_result *command);

#endif
