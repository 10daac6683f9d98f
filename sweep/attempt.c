#include "sweep/attempt.h"

#include "feedback/sink.h"
#include "runtime/error.h"
#include "runtime/random.h"
#include "runtime/task.h"
#include "sweep/mask.h"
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
    attempt->writing_sample =
        rc != SL_OK && sl__template_uses_sample(file->text, &attempt->scene.fields);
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

/* Go through the phases until there is a verdict or a call fails. */
static sl_status reach_verdict(struct attempt *attempt, sl_error *err)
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

    for (enum sl__phase phase = 0; phase <= SL_PHASE_RUN && rc == SL_OK && !result->verdict;
         phase++) {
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

/* It may release something outside the sandbox, so it gets a moment even after cancellation. */
static void tear_down(struct attempt *attempt)
{
    const struct sl__job_commands *commands = &attempt->scene.plan->teardown;
    sl_deadline end = SL_FOREVER;

    begin_phase(attempt, SL_PHASE_TEARDOWN);
    for (size_t i = 0; i < commands->count; i++) {
        bool hurried = sl_cancelled();
        sl_deadline now = sl_now();
        sl_error failure;

        if (hurried)
            end = SL_MIN(end, now + HURRIED_TEARDOWN_MS);
        if (now >= end)
            break;
        if (hurried)
            sl_shield_enter();

        sl_status rc = sl__step_aside(&attempt->scene, &commands->items[i],
                                      hurried ? end - now : SL_UNLIMITED, &failure);
        if (hurried)
            sl_shield_leave();
        if (rc != SL_OK && rc != SL_ECANCELED)
            warn(attempt, &failure);
    }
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
    sl_status rc = reach_verdict(attempt, &failure);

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
    if (attempt.scene.box && attempt.scene.plan->teardown.count > 0)
        tear_down(&attempt);
    if (attempt.scene.box)
        destroy(&attempt);
    return rc;
}

void sl__result_free(struct sl__result *result)
{
    sl_exec_result_free(result->command);
    sl__arena_free(&result->arena);
}
