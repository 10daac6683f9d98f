#include "sweep/cases.h"

#include "sweep/plan_fields.h"
#include "sweep/step.h"

#include <inttypes.h>
#include <stdio.h>

/* The first failure, set aside while later cases run. */
struct setback {
    struct sl__mark mark;
    const char *reason;
    sl_exec_result *command;
    char message[sizeof((struct sl__result *)0)->message];
};

static sl_status run_case(struct sl__scene *scene, const struct sl__value *item, sl_error *err)
{
    const struct sl__plan *plan = scene->plan;
    sl_status rc = SL_OK;

    scene->result->mark = (struct sl__mark){0};
    scene->fields.test_case = item;
    if (plan->varies_by_case)
        rc = sl__variant_plan(&plan, scene->stage->variant, &scene->fields, &scene->result->arena,
                              err);
    if (rc == SL_OK)
        rc = sl__steps_judged(scene, SL_PHASE_RUN, plan->run, err);
    scene->fields.test_case = NULL;
    return rc;
}

static void set_aside(struct setback *setback, struct sl__result *result, uint64_t index)
{
    if (result->cases.first_failed == result->cases.total) {
        result->cases.first_failed = index;
        *setback = (struct setback){result->mark, result->reason, result->command};
        snprintf(setback->message, sizeof setback->message, "case %" PRIu64 ": %.360s", index,
                 result->message);
        result->command = NULL;
    }
    /* A later case that was starved cost some of the reward. */
    setback->mark.starved |= result->mark.starved;
}

static void restore(struct sl__result *result, struct setback *setback)
{
    sl_exec_result_free(result->command);
    result->command = setback->command;
    result->mark = setback->mark;
    result->reason = setback->reason;
    memcpy(result->message, setback->message, sizeof result->message);
    setback->command = NULL;
}

sl_status sl__run_cases(struct sl__scene *scene, sl_error *err)
{
    const struct sl__plan *plan = scene->plan;
    const struct sl__value *cases = sl__plan_cases(plan, &scene->fields);
    struct sl__result *result = scene->result;
    struct setback setback = {0};
    uint64_t index = 0;
    sl_status rc = SL_OK;

    result->cases.total = result->cases.first_failed = sl__value_count(cases);
    SL_VALUE_EACH (item, cases) {
        rc = run_case(scene, item, err);
        if (rc == SL_ECRASHED || rc == SL_EDATA) {
            sl__judge_failure(result, SL_PHASE_RUN, false, err);
            rc = SL_OK;
        }
        if (rc != SL_OK || result->mark.verdict == SL_VERDICT_ERROR)
            break;

        bool has_crashed = sl__same(result->reason, "crashed");
        if (result->mark.verdict == SL_VERDICT_PASSED)
            result->cases.passed++;
        else
            set_aside(&setback, result, index);
        index++;
        if (has_crashed || (setback.reason && !plan->all_cases && plan->grade.run.count == 0))
            break;
    }
    if (rc == SL_OK && result->mark.verdict != SL_VERDICT_ERROR && setback.reason) {
        restore(result, &setback);
        if (plan->all_cases)
            result->mark.reward = (double)result->cases.passed / (double)result->cases.total;
    }
    sl_exec_result_free(setback.command);
    return rc;
}
