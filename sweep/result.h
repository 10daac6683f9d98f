/* How one attempt ended. */
#ifndef SL_SWEEP_RESULT_H
#define SL_SWEEP_RESULT_H

#include "sweep/data.h"

#include <sandloop/exec.h>

struct sl__result {
    struct sl__task *task;
    uint64_t sample;
    uint64_t repeat;
    const char *label; /* "TASK#SAMPLE", and ".REPEAT" if the job repeats */

    sl_verdict verdict;      /* 0 until there is one */
    const char *reason;      /* static; NULL if it passed */
    enum sl__phase phase;    /* in which it fell */
    char message[400];       /* the reason in words */
    sl_error error;          /* if the verdict is `error` */
    sl_exec_result *command; /* the last before the teardown, with its output masked; or NULL */
    uint64_t phase_us[SL_PHASE_COUNT];
    struct sl__arena arena;
};

#endif
