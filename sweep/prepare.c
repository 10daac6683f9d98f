#include "sweep/prepare.h"

#include "runtime/error.h"
#include "sweep/closing.h"
#include "sweep/step.h"

static sl_status try_once(struct sl__stage *stage, sl_error *err)
{
    const struct sl__plan *plan = &stage->variant->plan;
    struct sl__result scratch = {.label = "prepare"};
    struct sl__scene scene = {stage, plan, .result = &scratch};
    sl_status rc = sl__scene_open(&scene, err);

    if (rc == SL_OK)
        rc = sl__scene_furnish(&scene, err);
    for (size_t i = 0; rc == SL_OK && i < plan->prepare.count; i++) {
        sl__scene_enter(&scene, SL_PHASE_SETUP);
        rc = sl__step_aside(&scene, &plan->prepare.items[i], err);
        rc = sl__locate(err, rc, plan->prepare.items[i].place);
    }
    /* Or what it left running could change the workspace while that is being read. */
    if (rc == SL_OK)
        sl_sandbox_kill_all(scene.box, SL_FOREVER, NULL);
    if (rc == SL_OK)
        rc = sl__parcel_take(&stage->workspace, scene.box, ".", SL_UNLIMITED, err);
    sl__scene_close(&scene);
    sl__result_free(&scratch);
    return rc;
}

static void report(const struct sl__stage *stage, uint64_t done)
{
    sl__emit(&(struct sl__origin){stage->sink}, (sl_event){.kind = SL_EVENT_PROGRESS,
                                                           .key = "prepare",
                                                           .message = "preparing the workspace",
                                                           .done = done,
                                                           .total = 1});
}

sl_status sl__prepare(struct sl__stage *stage, sl_error *err)
{
    if (stage->workspace || stage->variant->plan.prepare.count == 0)
        return SL_OK;
    report(stage, 0);

    sl_status rc = try_once(stage, err);
    for (uint64_t again = 0; again < stage->variant->retries; again++) {
        if (rc == SL_ELOST || (rc != SL_OK && err->fault != SL_FAULT_PERMANENT))
            rc = try_once(stage, err);
    }
    if (rc == SL_OK)
        report(stage, 1);
    else if (rc != SL_ECANCELED)
        sl__error_wrap(err, "prepare");
    return rc;
}
