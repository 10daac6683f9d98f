#include "sweep/attempt.h"

#include "feedback/mask.h"
#include "feedback/sink.h"
#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/task.h"
#include "sweep/step.h"

#include <sandloop/files.h>

#include <inttypes.h>

enum {
    HURRIED_TEARDOWN_MS = 3000,
};

struct attempt {
    struct sl__scene scene;
    struct sl__stage *stage;
    struct sl__origin origin;
    struct sl__token nonce;
    uint64_t phase_start_us;
    bool writing_sample;
};

static void begin_phase(struct attempt *attempt, enum sl__phase phase)
{
    attempt->scene.phase = phase;
    attempt->origin.phase = sl__phase_name(phase);
    sl__emit(&attempt->origin, (sl_event){.kind = SL_EVENT_PHASE_STARTED});
    attempt->phase_start_us = sl__now_us();
}

static void end_phase(struct attempt *attempt)
{
    attempt->scene.result->phase_us[attempt->scene.phase] = sl__now_us() - attempt->phase_start_us;
}

static sl_status create(struct attempt *attempt, sl_error *err)
{
    sl_sandbox_opts opts = attempt->scene.plan->sandbox.opts;

    opts.attempt = attempt->origin.attempt;
    opts.slot = attempt->stage->slots;

    /* Each try has a deadline, and the queue for a quota may be as long as the run. */
    sl_status rc =
        sl_sandbox_open(&attempt->scene.box, attempt->stage->provider, &opts, SL_FOREVER, err);
    attempt->stage->any_created |= rc == SL_OK;
    return rc;
}

static sl_status write_file(struct attempt *attempt, const struct sl__entry *file, sl_error *err)
{
    sl_bytes contents;
    sl_status rc = sl__scene_fill(&contents, &attempt->scene, file->text, err);

    if (rc == SL_OK)
        rc = sl_file_write(attempt->scene.box, file->name, contents, NULL, SL_FOREVER, err);
    /* With no disk of its own, a sandbox runs out of space when its machine does. */
    attempt->writing_sample = rc != SL_OK &&
                              (sl_sandbox_capabilities(attempt->scene.box) & SL_CAN_LIMIT_DISK) &&
                              sl__template_uses_sample(file->text, &attempt->scene.fields);
    return rc;
}

/* Do one of the things that the current phase consists of. */
static sl_status perform(struct attempt *attempt, size_t index, sl_error *err)
{
    struct sl__scene *scene = &attempt->scene;
    const struct sl__plan *plan = scene->plan;

    switch (scene->phase) {
    case SL_PHASE_CREATE:
        return create(attempt, err);
    case SL_PHASE_COPY:
        return sl_copy_in(scene->box, plan->copies.items[index].host_path,
                          plan->copies.items[index].name, NULL, SL_FOREVER, err);
    case SL_PHASE_FILES:
        return write_file(attempt, &plan->files.items[index], err);
    case SL_PHASE_SETUP:
        return sl__step_judged(scene, &plan->setup.items[index], err);
    case SL_PHASE_BUILD:
        return sl__step_judged(scene, &plan->build.items[index], err);
    default:
        return sl__step_judged(scene, &plan->run.items[index], err);
    }
}

/* Go through the phases up to `last`, until there is a verdict or a call fails. */
static sl_status reach_verdict(struct attempt *attempt, enum sl__phase last, sl_error *err)
{
    const struct sl__plan *plan = attempt->scene.plan;
    const struct sl__result *result = attempt->scene.result;
    const size_t counts[] = {
        [SL_PHASE_CREATE] = 1,
        [SL_PHASE_COPY] = plan->copies.count,
        [SL_PHASE_FILES] = plan->files.count,
        [SL_PHASE_SETUP] = plan->setup.count,
        [SL_PHASE_BUILD] = plan->build.count,
        [SL_PHASE_RUN] = plan->run.count,
    };
    sl_status rc = SL_OK;

    for (enum sl__phase phase = 0; phase <= last && rc == SL_OK && !result->verdict; phase++) {
        if (counts[phase] == 0)
            continue;
        begin_phase(attempt, phase);
        for (size_t i = 0; i < counts[phase] && rc == SL_OK && !result->verdict; i++)
            rc = perform(attempt, i, err);
        end_phase(attempt);
    }
    return rc;
}

static void warn(struct attempt *attempt, sl_error *failure)
{
    sl__mask_error(failure, attempt->scene.plan->secrets);
    sl__warn(&attempt->origin, attempt->origin.phase, "%s failed: %s", attempt->origin.phase,
             failure->message);
}

static sl_status run_teardown(void *context, sl_error *err)
{
    struct attempt *attempt = context;
    const struct sl__job_commands *commands = &attempt->scene.plan->teardown;

    for (size_t i = 0; i < commands->count && !sl_cancelled(); i++) {
        sl_status rc = sl__step_aside(&attempt->scene, &commands->items[i], err);

        if (rc != SL_OK && rc != SL_ECANCELED)
            warn(attempt, err);
    }
    return SL_OK;
}

/* It may release something outside the sandbox, so it gets a moment even after cancellation. */
static void tear_down(struct attempt *attempt)
{
    sl_scope *apart = NULL;
    sl_error failure;

    begin_phase(attempt, SL_PHASE_TEARDOWN);

    sl_status rc = sl__scope_open_detached(&apart, &failure);
    if (rc == SL_OK)
        rc = sl_scope_spawn(apart, run_teardown, attempt, &failure);
    if (rc == SL_OK && sl_scope_wait(apart, SL_FOREVER) != SL_OK) {
        sl_shield_enter();
        if (sl_scope_wait(apart, sl_after_ms(HURRIED_TEARDOWN_MS)) != SL_OK)
            rc = sl_fail(&failure, SL_ECANCELED, "the run ended before it did");
        sl_shield_leave();
        sl_scope_cancel(apart);
    }
    sl_scope_close(apart, NULL);
    if (rc != SL_OK)
        warn(attempt, &failure);
    end_phase(attempt);
}

static void destroy(struct attempt *attempt)
{
    sl_error failure;

    begin_phase(attempt, SL_PHASE_DESTROY);

    sl_status rc = sl_sandbox_close(attempt->scene.box, &failure);
    end_phase(attempt);
    if (rc != SL_OK)
        warn(attempt, &failure);
}

static sl_status conduct(struct attempt *attempt, sl_error *err)
{
    struct sl__scene *scene = &attempt->scene;
    sl_error failure;
    sl_status rc = reach_verdict(attempt, SL_PHASE_RUN, &failure);

    /* Whatever cancelled the run may have hit the command too, so its ending proves nothing. */
    if (sl_cancelled() || rc == SL_ECANCELED)
        return sl__explain(err, SL_ECANCELED);
    if (rc != SL_OK && !scene->box &&
        sl__dooms_the_run(&failure, scene->plan, attempt->stage->any_created))
        return sl__error_copy(err, &failure);
    if (rc != SL_OK)
        sl__judge_failure(scene->result, scene->phase, attempt->writing_sample, &failure);
    scene->result->phase = scene->phase;
    sl__mask_error(&scene->result->error, scene->plan->secrets);
    sl__mask_string(scene->result->message, sizeof scene->result->message, scene->plan->secrets);
    return SL_OK;
}

static void clear_away(struct attempt *attempt)
{
    if (attempt->scene.box && attempt->scene.plan->teardown.count > 0)
        tear_down(attempt);
    if (attempt->scene.box)
        destroy(attempt);
}

/* Code can remove a program, and so pass its failure off as the job's. Nothing in its sandbox can
 * show that, so try the program in another, which gets no further than the setup. */
static sl_status run_control(const struct attempt *attempt, sl_error *err)
{
    const struct sl__scene *scene = &attempt->scene;
    struct sl__result scratch = {0};
    struct attempt control = {
        .scene = {scene->plan, scene->fields, .result = &scratch},
        .stage = attempt->stage,
        .origin = attempt->origin,
    };
    sl_error failure;

    if (reach_verdict(&control, SL_PHASE_SETUP, &failure) == SL_OK && !scratch.verdict &&
        sl__step_can_start(control.scene.box, &scene->suspicion))
        sl__judge_self_inflicted(scene->result);

    sl_status rc = sl__explain(err, sl_cancelled() ? SL_ECANCELED : SL_OK);
    clear_away(&control);
    sl__result_free(&scratch);
    return rc;
}

static const char *make_label(struct sl__result *result, const struct sl__job *job)
{
    const char *id = result->task->id->text.data;

    if (job->repeat == 1)
        return sl__arena_printf(&result->arena, "%s#%" PRIu64, id, result->sample);
    return sl__arena_printf(&result->arena, "%s#%" PRIu64 ".%" PRIu64, id, result->sample,
                            result->repeat);
}

sl_status sl__attempt(struct sl__result *out, struct sl__stage *stage,
                      const struct sl__sample *sample, uint64_t repeat, sl_error *err)
{
    struct attempt attempt = {.scene.result = out, .stage = stage};

    *out = (struct sl__result){sample->task, sample->index, repeat};
    out->label = make_label(out, stage->job);
    attempt.origin = (struct sl__origin){stage->sink, out->label};
    attempt.scene.fields = (struct sl__fields){sample->task->row, sample->row, attempt.nonce.text};

    sl_status rc = out->label ? sl__token_make(&attempt.nonce, err) : sl__no_memory(err);
    if (rc == SL_OK)
        rc = sl__job_plan(&attempt.scene.plan, stage->job, sample->task->row, &out->arena, err);
    if (rc != SL_OK)
        return rc;

    sl__emit(&attempt.origin, (sl_event){.kind = SL_EVENT_ATTEMPT_STARTED});
    rc = conduct(&attempt, err);
    clear_away(&attempt);
    if (rc == SL_OK && attempt.scene.suspicion.program)
        rc = run_control(&attempt, err);
    return rc;
}

void sl__result_free(struct sl__result *result)
{
    sl_exec_result_free(result->command);
    sl__arena_free(&result->arena);
}
