#include "sweep/attempt.h"

#include "feedback/mask.h"
#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/task.h"
#include "sweep/agent_step.h"
#include "sweep/cases.h"
#include "sweep/closing.h"
#include "sweep/grade.h"
#include "sweep/step.h"

/* All that comes before the sample's code. */
static sl_status set_up(struct sl__scene *scene, sl_error *err)
{
    scene->for_agent = true;

    sl_status rc = sl__scene_open(scene, err);

    scene->needs_teardown = true;
    if (rc == SL_OK)
        rc = sl__scene_furnish(scene, err);
    return rc == SL_OK ? sl__steps_judged(scene, SL_PHASE_SETUP, scene->plan->setup, err) : rc;
}

/* A grade decides however `run` fared, unless that leaves nothing to grade. */
static sl_status run_and_grade(struct sl__scene *scene, sl_error *err)
{
    const struct sl__plan *plan = scene->plan;
    struct sl__result *result = scene->result;
    sl_status rc = plan->agent.given ? sl__agent_step(scene, err)
                   : plan->cases     ? sl__run_cases(scene, err)
                                     : sl__steps_judged(scene, SL_PHASE_RUN, plan->run, err);
    bool starved = result->mark.starved;

    if (rc != SL_OK || plan->grade.run.count == 0 || result->mark.verdict == SL_VERDICT_ERROR ||
        sl__same(result->reason, "crashed") || sl__same(result->reason, "patch"))
        return rc;
    rc = sl__grade(scene, err);
    result->mark.starved |= starved && result->mark.verdict == SL_VERDICT_FAILED;
    return rc;
}

/* Go through the phases until there is a verdict, or a call fails. */
static sl_status reach_verdict(struct sl__scene *scene, sl_error *err)
{
    sl_status rc = set_up(scene, err);

    if (!sl__scene_goes_on(scene, rc))
        return rc;
    sl_sandbox_mark(scene->box, SL_FOREVER, NULL);
    rc = sl__steps_judged(scene, SL_PHASE_BUILD, scene->plan->build, err);
    return sl__scene_goes_on(scene, rc) ? run_and_grade(scene, err) : rc;
}

static sl_status conduct(struct sl__scene *scene, sl_error *err)
{
    struct sl__result *result = scene->result;
    sl_status rc = reach_verdict(scene, err);

    /* Whatever cancelled the run may have hit the command too, so its ending proves nothing. */
    if (sl_cancelled() || rc == SL_ECANCELED)
        return sl__explain(err, SL_ECANCELED);
    if (rc != SL_OK && scene->phase == SL_PHASE_CREATE &&
        sl__dooms_the_run(err, scene->plan, scene->stage->any_created))
        return rc;
    if (rc != SL_OK)
        sl__judge_failure(result, scene->phase, scene->writing_sample, err);
    result->phase = scene->phase;
    sl__mask_error(&result->error, scene->plan->secrets);
    sl__mask_string(result->message, sizeof result->message, scene->plan->secrets);
    return sl__scene_collect(scene, true, err);
}

/* What a command of `phase` would have found, had the sample's code not run. */
static sl_status set_up_as_for(struct sl__scene *control, enum sl__phase phase, sl_error *err)
{
    const struct sl__plan *plan = control->plan;
    bool is_bare = phase == SL_PHASE_GRADE && plan->grade.fresh && !plan->agent.given;
    sl_status rc = is_bare ? sl__scene_open(control, err) : set_up(control, err);

    if (phase != SL_PHASE_GRADE || !sl__scene_goes_on(control, rc))
        return rc;
    return sl__grade_furnish(control, err);
}

/* Code can remove a program, and so pass its failure off as the job's. Nothing in its sandbox can
 * show that, so try the program in another, where that code never runs. */
__attribute__((noinline)) /* its frame is large, and few attempts need it */
static sl_status
run_control(const struct sl__scene *scene, sl_error *err)
{
    struct sl__result scratch = {scene->result->who, scene->result->label};
    struct sl__scene control = {scene->stage, scene->plan, scene->fields, &scratch, scene->slot};

    if (sl__scene_goes_on(&control, set_up_as_for(&control, scene->result->phase, err)) &&
        sl__step_can_start(control.box, &scene->suspicion))
        sl__judge_self_inflicted(scene->result);

    sl_status rc = sl__explain(err, sl_cancelled() ? SL_ECANCELED : SL_OK);
    sl__scene_close(&control);
    sl__result_free(&scratch);
    return rc;
}

static sl_status try_once(struct sl__scene *scene, const struct sl__sample *sample, bool is_last,
                          sl_error *err)
{
    struct sl__result *result = scene->result;
    struct sl__token nonce;

    scene->fields = (struct sl__fields){sample->task, sample->row, nonce.text};

    sl_status rc = sl__token_make(&nonce, err);
    if (rc == SL_OK)
        rc = sl__variant_plan(&scene->plan, scene->stage->variant, &scene->fields, &result->arena,
                              err);
    if (rc != SL_OK)
        return rc;
    rc = conduct(scene, err);
    if (rc != SL_OK || (result->mark.verdict == SL_VERDICT_ERROR && !is_last))
        scene->registry = NULL; /* only the try that counts is kept */
    sl__scene_close(scene);
    return rc == SL_OK && scene->suspicion.program ? run_control(scene, err) : rc;
}

sl_status sl__attempt(struct sl__result *out, struct sl__stage *stage, sl_semaphore *slots,
                      const struct sl__sample *sample, struct sl__identity who, sl_error *err)
{
    for (uint64_t tries = 1;; tries++) {
        struct sl__scene scene = {stage, .result = out, .slot = slots, .registry = stage->registry};
        bool is_last = tries > stage->variant->retries;
        sl_status rc = sl__result_init(out, who, err);

        out->tries = tries;
        if (rc == SL_OK && tries == 1)
            sl__emit(&(struct sl__origin){stage->sink, out->label},
                     (sl_event){.kind = SL_EVENT_ATTEMPT_STARTED});
        if (rc == SL_OK)
            rc = try_once(&scene, sample, is_last, err);
        if (rc != SL_OK || out->mark.verdict != SL_VERDICT_ERROR || is_last)
            return rc;
        sl__warn(&(struct sl__origin){stage->sink, out->label}, "retry",
                 "trying again in a fresh sandbox: %s", out->error.message);
        sl__result_free(out);
    }
}
