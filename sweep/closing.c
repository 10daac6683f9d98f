#include "sweep/closing.h"

#include "feedback/mask.h"
#include "formats/host_file.h"
#include "guest/remove.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sweep/mask_files.h"
#include "sweep/step.h"

#include <sandloop/files.h>

#include <unistd.h>

#define MOST_COLLECTED SL_GIB /* of each path */

enum {
    HURRIED_TEARDOWN_MS = 3000,
};

struct host_folder {
    const char *path;
    const char *const *secrets;
};

static sl_status clear_folder(void *context, sl_error *err)
{
    const struct host_folder *folder = context;
    int errnum = sl__remove_tree(folder->path);

    return errnum ? sl__fail_errno(err, SL_ESYSTEM, errnum, "remove %s", folder->path) : SL_OK;
}

static sl_status mask_folder(void *context, sl_error *err)
{
    const struct host_folder *folder = context;
    int errnum = sl__mask_files(folder->path, folder->secrets);

    if (errnum == 0)
        return SL_OK;
    sl__remove_tree(folder->path);
    return sl__fail_errno(err, SL_ESYSTEM, errnum, "mask secrets in %s, which was removed",
                          folder->path);
}

static sl_status find_on_host(void *path, sl_error *err SL_UNUSED)
{
    return access(path, F_OK) == 0 ? SL_OK : SL_EFILE_NOT_FOUND;
}

static sl_status collect_path(struct sl__scene *scene, const char *folder, const char *path,
                              bool is_last, sl_error *err)
{
    sl_file_opts opts = {.size = sizeof opts, .max_bytes = MOST_COLLECTED};
    const char *inside = sl__same(path, ".") ? "" : path + strspn(path, "/");
    char *copy =
        sl__arena_printf(&scene->result->arena, "%s%s%s", folder, *inside ? "/" : "", inside);
    sl_status rc =
        copy ? sl_copy_out(scene->box, path, copy, &opts, SL_FOREVER, err) : sl__no_memory(err);

    if (rc == SL_EFILE_NOT_FOUND && (!is_last || !sl__offload_status(find_on_host, copy, NULL)))
        return SL_OK;
    if (rc == SL_EFILE_NO_SPACE) /* which a read of the sandbox cannot be */
        sl__error_suggest(err, "Free some space on the disk of the run's folder.");
    else if (rc != SL_OK && rc != SL_ECANCELED)
        sl__scene_warn(scene, err);
    return rc == SL_EFILE_NO_SPACE || rc == SL_ECANCELED ? rc : SL_OK;
}

sl_status sl__scene_files(const char **out, struct sl__scene *scene, sl_error *err)
{
    struct sl__result *result = scene->result;
    const char *run_folder = scene->stage->folder;
    bool is_first = !result->files;

    *out =
        sl__arena_printf(&result->arena, "%s/files/%s", run_folder, sl__result_stem(result).text);
    if (!*out)
        return sl__no_memory(err);
    result->files = *out + strlen(run_folder) + 1;
    return is_first ? sl__offload_step(clear_folder, &(struct host_folder){*out}, err) : SL_OK;
}

sl_status sl__scene_collect(struct sl__scene *scene, bool is_last, sl_error *err)
{
    const char *const *path = scene->plan->collect;
    struct host_folder folder = {.secrets = scene->plan->secrets};

    if (!scene->box || !path || !*path)
        return SL_OK;
    sl__scene_enter(scene, SL_PHASE_COLLECT);

    sl_status rc = sl__scene_files(&folder.path, scene, err);
    for (; rc == SL_OK && *path; path++)
        rc = collect_path(scene, folder.path, *path, is_last, err);
    if (!folder.path || !*folder.secrets)
        return rc;

    if (sl__offload_status(mask_folder, &folder, rc == SL_OK ? err : NULL) && rc == SL_OK)
        sl__scene_warn(scene, err);
    return rc;
}

static sl_status run_teardown(void *context, sl_error *err)
{
    struct sl__scene *scene = context;
    const struct sl__job_commands *commands = &scene->plan->teardown;

    for (size_t i = 0; i < commands->count && !sl_cancelled(); i++) {
        sl_status rc = sl__step_aside(scene, &commands->items[i], err);

        if (rc != SL_OK && rc != SL_ECANCELED)
            sl__scene_warn(scene, err);
    }
    return SL_OK;
}

/* It may release something outside the sandbox, so it gets a moment even after cancellation. */
static void tear_down(struct sl__scene *scene)
{
    sl_scope *apart = NULL;
    sl_error failure;

    sl__scene_enter(scene, SL_PHASE_TEARDOWN);

    sl_status rc = sl__scope_open_detached(&apart, &failure);
    if (rc == SL_OK)
        rc = sl_scope_spawn(apart, run_teardown, scene, &failure);
    if (rc == SL_OK && sl_scope_wait(apart, SL_FOREVER) != SL_OK) {
        sl_shield_enter();
        if (sl_scope_wait(apart, sl_after_ms(HURRIED_TEARDOWN_MS)) != SL_OK)
            rc = sl_fail(&failure, SL_ECANCELED, "the run ended before it did");
        sl_shield_leave();
        sl_scope_cancel(apart);
    }
    sl_scope_close(apart, NULL);
    if (rc != SL_OK)
        sl__scene_warn(scene, &failure);
}

static bool is_to_keep(const struct sl__scene *scene)
{
    sl_verdict verdict = scene->result->mark.verdict;

    return scene->registry && verdict && !sl_cancelled() &&
           (scene->stage->keep == SL_KEEP_ALL || verdict != SL_VERDICT_PASSED);
}

static sl_status keep(struct sl__scene *scene, sl_error *err)
{
    struct sl__result *result = scene->result;
    const char *verdict = sl_verdict_name(result->mark.verdict);
    sl_keep_opts opts = {
        .size = sizeof opts,
        .origin = scene->stage->job->name,
        .reason = result->reason
                      ? sl__arena_printf(&result->arena, "%s: %s", verdict, result->message)
                      : verdict,
        .secrets = scene->plan->secrets,
        .env = sl__step_usual_env(scene),
    };
    sl_kept_id id;
    sl_status rc = sl_sandbox_keep(&id, scene->box, &opts, SL_FOREVER, err);

    if (rc == SL_OK)
        result->kept = sl__arena_string(&result->arena, id.text);
    return rc;
}

void sl__scene_close(struct sl__scene *scene)
{
    sl_error failure;

    if (scene->box && scene->needs_teardown && scene->plan->teardown.count > 0)
        tear_down(scene);
    if (scene->box) {
        sl__scene_enter(scene, SL_PHASE_DESTROY);
        if (is_to_keep(scene) ? keep(scene, &failure) : sl_sandbox_close(scene->box, &failure))
            sl__scene_warn(scene, &failure);
    }
    sl__scene_leave(scene);
    scene->box = NULL;
    scene->needs_teardown = false;
}
