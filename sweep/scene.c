#include "sweep/scene.h"

#include "feedback/mask.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sandbox/archive.h"
#include "sweep/agent_step.h"

#include <sandloop/files.h>

struct sl__origin sl__scene_origin(const struct sl__scene *scene)
{
    return (struct sl__origin){scene->stage->sink, scene->result->label,
                               scene->phase_start_us ? sl__phase_name(scene->phase) : NULL};
}

void sl__scene_enter(struct sl__scene *scene, enum sl__phase phase)
{
    struct sl__origin origin = {scene->stage->sink, scene->result->label, sl__phase_name(phase)};

    if (scene->phase_start_us && scene->phase == phase)
        return;
    sl__scene_leave(scene);
    scene->phase = phase;
    sl__emit(&origin, (sl_event){.kind = SL_EVENT_PHASE_STARTED});
    scene->phase_start_us = sl__now_us();
}

void sl__scene_leave(struct sl__scene *scene)
{
    if (scene->phase_start_us)
        scene->result->phase_us[scene->phase] += sl__now_us() - scene->phase_start_us;
    scene->phase_start_us = 0;
}

bool sl__scene_goes_on(const struct sl__scene *scene, sl_status rc)
{
    return rc == SL_OK && !scene->result->mark.verdict;
}

void sl__scene_warn(const struct sl__scene *scene, sl_error *failure)
{
    struct sl__origin origin = sl__scene_origin(scene);

    sl__mask_error(failure, scene->plan->secrets);
    sl__warn(&origin, origin.phase, "%s failed: %s", origin.phase, failure->message);
}

sl_status sl__scene_fill(sl_bytes *out, struct sl__scene *scene,
                         const struct sl__template *template, sl_error *err)
{
    struct sl__buffer text = {0};
    sl_status rc = sl__template_fill(&text, template, &scene->fields, err);
    const char *copy = sl__arena_bytes(&scene->result->arena, sl__buffer_bytes(&text));

    *out = copy ? (sl_bytes){copy, text.size} : sl__text("");
    sl__buffer_free(&text);
    return rc == SL_OK && !copy ? sl__no_memory(err) : rc;
}

bool sl__scene_can_fill(const struct sl__scene *scene, const struct sl__template *template)
{
    if (!scene->fields.task)
        return template->first_field.size == 0;
    return !scene->plan->cases || !template->has_case || scene->fields.test_case;
}

sl_status sl__scene_open(struct sl__scene *scene, sl_error *err)
{
    struct sl__stage *stage = scene->stage;
    sl_sandbox_opts opts = scene->plan->sandbox.opts;

    opts.attempt = scene->result->label;
    opts.slot = scene->slot;
    opts.registry = scene->registry;
    scene->touched = false;
    sl__scene_enter(scene, SL_PHASE_CREATE);

    sl_status rc = scene->for_agent ? sl__agent_network(&opts, scene, err) : SL_OK;
    scene->for_agent = false;

    /* Each try has a deadline, and the queue for a quota may be as long as the run. */
    if (rc == SL_OK)
        rc = sl_sandbox_open(&scene->box, stage->provider, &opts, SL_FOREVER, err);
    stage->any_created |= rc == SL_OK;
    if (rc != SL_OK || !stage->workspace)
        return rc;
    sl__scene_enter(scene, SL_PHASE_COPY);
    return sl__parcel_deliver(stage->workspace, scene->box, ".", err);
}

sl_status sl__scene_copy(struct sl__scene *scene, const struct sl__entry *copy, sl_error *err)
{
    return sl_copy_in(scene->box, copy->host_path, copy->name, NULL, SL_FOREVER, err);
}

sl_status sl__scene_write(struct sl__scene *scene, const struct sl__entry *file, sl_error *err)
{
    sl_bytes contents;
    sl_status rc = sl__scene_fill(&contents, scene, file->text, err);

    if (rc == SL_OK)
        rc = sl_file_write(scene->box, file->name, contents, NULL, SL_FOREVER, err);
    /* With no disk of its own, a sandbox runs out of space when its machine does. */
    scene->writing_sample = rc != SL_OK &&
                            (sl_sandbox_capabilities(scene->box) & SL_CAN_LIMIT_DISK) &&
                            sl__template_uses_sample(file->text, &scene->fields);
    return rc;
}

sl_status sl__scene_furnish(struct sl__scene *scene, sl_error *err)
{
    const struct sl__entries *copies = &scene->plan->copies;
    const struct sl__entries *files = &scene->plan->files;
    const struct sl__entries *archives = &scene->plan->archives;
    sl_status rc = SL_OK;

    if (scene->plan->agent.repo.host_path) {
        sl__scene_enter(scene, SL_PHASE_COPY);
        rc = sl__agent_place_repo(scene, err);
    }
    for (size_t i = 0; rc == SL_OK && i < archives->count; i++) {
        const struct sl__entry *archive = &archives->items[i];

        sl__scene_enter(scene, SL_PHASE_COPY);
        if (archive->name && archive->host_path)
            rc = sl__archive_unpack(scene->box, archive->host_path, archive->name, SL_FOREVER, err);
    }
    for (size_t i = 0; rc == SL_OK && i < copies->count; i++) {
        sl__scene_enter(scene, SL_PHASE_COPY);
        if (copies->items[i].name && copies->items[i].host_path)
            rc = sl__scene_copy(scene, &copies->items[i], err);
    }
    for (size_t i = 0; rc == SL_OK && i < files->count; i++) {
        sl__scene_enter(scene, SL_PHASE_FILES);
        if (files->items[i].name && sl__scene_can_fill(scene, files->items[i].text))
            rc = sl__scene_write(scene, &files->items[i], err);
    }
    return rc;
}
