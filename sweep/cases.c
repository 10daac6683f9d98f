#include "sweep/cases.h"

#include "runtime/error.h"
#include "sweep/plan_fields.h"
#include "sweep/step.h"

#include <inttypes.h>
#include <stdio.h>

/* The failure that decides, set aside while later cases run. */
struct setback {
    struct sl__mark mark;
    const char *reason;
    const char *message;
    sl_exec_result *command;
    struct sl__arena arena;
};

static void forget_case(struct sl__result *result)
{
    sl_exec_result_free(result->command);
    result->command = NULL;
    sl__arena_free(&result->case_arena);
}

/* What a case fills in goes with it, or memory would grow as the cases times the job's text. */
static sl_status run_case(struct sl__scene *scene, const struct sl__value *item, sl_error *err)
{
    const struct sl__plan *plan = scene->plan;
    struct sl__result *result = scene->result;
    struct sl__arena lasting = sl__arena_take(&result->arena);
    sl_status rc = SL_OK;

    forget_case(result);
    result->mark = (struct sl__mark){0};
    scene->fields.test_case = item;
    if (plan->varies_by_case)
        rc = sl__variant_plan(&plan, scene->stage->variant, &scene->fields, &result->arena, err);
    if (rc == SL_OK)
        rc = sl__steps_judged(scene, SL_PHASE_RUN, plan->run, err);
    scene->fields.test_case = NULL;
    result->case_arena = result->arena;
    result->arena = lasting;
    if (rc != SL_ECRASHED && rc != SL_EDATA)
        return rc;
    sl__judge_failure(result, SL_PHASE_RUN, false, err);
    return SL_OK;
}

static void free_setback(struct setback *setback)
{
    sl_exec_result_free(setback->command);
    sl__arena_free(&setback->arena);
}

static sl_status set_aside(struct setback *setback, struct sl__result *result, uint64_t index,
                           sl_error *err)
{
    free_setback(setback);
    *setback = (struct setback){result->mark, result->reason, NULL, result->command,
                                sl__arena_take(&result->case_arena)};
    result->command = NULL;
    result->cases.first_failed = SL_MIN(result->cases.first_failed, index);
    setback->message =
        sl__arena_printf(&setback->arena, "case %" PRIu64 ": %s", index, result->message);
    return setback->message ? SL_OK : sl__no_memory(err);
}

static void restore(struct sl__result *result, struct setback *setback)
{
    forget_case(result);
    result->command = setback->command;
    result->case_arena = setback->arena;
    result->mark = setback->mark;
    result->reason = setback->reason;
    snprintf(result->message, sizeof result->message, "%s", setback->message);
    *setback = (struct setback){0};
}

sl_status sl__run_cases(struct sl__scene *scene, sl_error *err)
{
    const struct sl__plan *plan = scene->plan;
    const struct sl__value *cases = sl__plan_cases(plan, &scene->fields);
    struct sl__result *result = scene->result;
    bool has_grade = plan->grade.run.count > 0;
    struct setback setback = {0};
    uint64_t index = 0;
    sl_status rc = SL_OK;

    result->cases.total = result->cases.first_failed = sl__value_count(cases);
    SL_VALUE_EACH (item, cases) {
        rc = run_case(scene, item, err);
        if (rc != SL_OK || result->mark.verdict == SL_VERDICT_ERROR)
            break;

        /* An earlier failure must not hide from the grade that there is nothing left to grade. */
        bool has_crashed = sl__same(result->reason, "crashed");
        if (result->mark.verdict == SL_VERDICT_PASSED)
            result->cases.passed++;
        else if (!setback.reason || (has_crashed && has_grade))
            rc = set_aside(&setback, result, index, err);
        setback.mark.starved |= result->mark.starved; /* which cost some of the reward */
        index++;
        if (rc != SL_OK || has_crashed || (setback.reason && !plan->all_cases && !has_grade))
            break;
    }
    if (rc == SL_OK && result->mark.verdict != SL_VERDICT_ERROR && setback.reason) {
        restore(result, &setback);
        if (plan->all_cases)
            result->mark.reward = (double)result->cases.passed / (double)result->cases.total;
    }
    free_setback(&setback);
    return rc;
}
