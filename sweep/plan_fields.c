#include "sweep/plan_fields.h"

#include "sweep/command_keys.h"

static struct sl__place row_place(const struct sl__fields *fields)
{
    return (fields->sample ? fields->sample : fields->task)->place;
}

sl_status sl__pass_exit_code(int *out, const struct sl__pass *pass, const struct sl__fields *fields,
                             sl_error *err)
{
    struct sl__buffer text = {0};

    *out = 0;
    if (!pass->exit_code)
        return SL_OK;

    sl_status rc = sl__template_fill(&text, pass->exit_code, fields, err);
    if (rc == SL_OK && sl__exit_code_parse(out, sl__buffer_bytes(&text).data) != SL_OK)
        rc = sl__fail_at(err, SL_EDATA, row_place(fields), "It must be a number from 0 to 255.",
                         "pass.exit comes to \"%.80s\"", sl__buffer_bytes(&text).data);
    sl__buffer_free(&text);
    return rc;
}

const struct sl__value *sl__plan_cases(const struct sl__plan *plan, const struct sl__fields *fields)
{
    bool only_tasks = strncmp(plan->cases, "task.", strlen("task.")) == 0;
    sl_bytes path = sl__text(plan->cases + (only_tasks ? strlen("task.") : 0));
    const struct sl__value *cases = sl__field_of(fields->task, path);

    return cases || only_tasks || plan->varies_by_case ? cases : sl__field_of(fields->sample, path);
}

/* Those texts and exit codes that apply to the case in `fields` or, with none, to the attempt. */
static sl_status check_texts(const struct sl__plan *plan, const struct sl__fields *fields,
                             sl_error *err)
{
    const struct sl__job_commands judged[] = {plan->run, plan->grade.run};
    bool for_case = fields->test_case != NULL;
    sl_status rc = SL_OK;

    for (const struct sl__template *text = plan->templates; text && rc == SL_OK;
         text = text->next) {
        if ((plan->cases && text->has_case) == for_case)
            rc = sl__template_check(text, fields, err);
    }
    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(judged); i++) {
        const struct sl__pass *pass = judged[i].count > 0 ? &judged[i].items->pass : NULL;

        if (pass && pass->exit_code && (plan->cases && pass->exit_code->has_case) == for_case)
            rc = sl__pass_exit_code(&(int){0}, pass, fields, err);
    }
    return rc;
}

sl_status sl__plan_check(const struct sl__plan *plan, const struct sl__fields *fields,
                         sl_error *err)
{
    sl_status rc = check_texts(plan, fields, err);

    if (rc != SL_OK || !plan->cases)
        return rc;

    const struct sl__value *cases = sl__plan_cases(plan, fields);
    if (!cases || cases->kind != SL_VALUE_LIST || !cases->first)
        return sl__fail_at(err, SL_EDATA, cases ? cases->place : fields->task->place,
                           "The job's cases names a list with at least one item.",
                           "the field \"%.120s\" is %s", plan->cases,
                           !cases                         ? "missing"
                           : cases->kind == SL_VALUE_LIST ? "empty"
                                                          : sl__value_kind_name(cases));

    struct sl__fields each = *fields;
    for (each.test_case = cases->first; each.test_case && rc == SL_OK;
         each.test_case = each.test_case->next)
        rc = check_texts(plan, &each, err);
    return rc;
}
