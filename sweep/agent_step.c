#include "sweep/agent_step.h"

#include "agent/turns.h"
#include "agent/workspace.h"
#include "feedback/mask.h"
#include "formats/host_file.h"
#include "guest/unpack.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sweep/closing.h"
#include "sweep/step.h"
#include "sweep/tree_digest.h"

#include <sandloop/files.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define DIFF_NAME "agent.diff"

struct source {
    const char *path;
    struct sl__git git;
    const char *commit; /* NULL for a plain folder */
};

struct agent_run {
    struct sl__scene *scene;
    struct sl__brief brief;
    struct sl__workspace space;
    struct sl__arena diff_arena; /* which holds only the newest */
    sl_bytes diff;
    sl_error obstacle; /* what the agent has done to keep its diff from being made */
};

struct diff_file {
    const char *folder;
    sl_bytes contents;
};

/* A folder inside some other repository is a plain one. */
static sl_status look_for_git(void *context, sl_error *err)
{
    struct source *source = context;
    int folder = open(source->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0) {
        sl__fail_errno(err, SL_EJOB, errno, "cannot use %s", source->path);
        sl__error_suggest(err, "Name a repository or a folder, from the job file's folder.");
        return SL_EJOB;
    }
    if (faccessat(folder, ".git", F_OK, 0) == 0 ||
        (faccessat(folder, "HEAD", F_OK, 0) == 0 && faccessat(folder, "objects", F_OK, 0) == 0))
        source->commit = "HEAD";
    close(folder);
    return SL_OK;
}

static sl_status open_source(struct source *source, const char *path, struct sl__arena *arena,
                             sl_error *err)
{
    *source = (struct source){path};

    sl_status rc = sl__offload_step(look_for_git, source, err);
    if (rc != SL_OK || !source->commit)
        return rc;
    rc = sl__git_open(&source->git, arena, path, err);
    if (rc != SL_OK)
        return rc;
    source->commit = sl__git_resolve(&source->git, "HEAD", "^{commit}");
    rc = sl__git_status(&source->git, err);
    return rc == SL_OK && !source->commit ? sl_fail(err, SL_EJOB, "%s has no commit yet", path)
                                          : rc;
}

sl_status sl__digest_repo(struct sl__digest *digest, const char *path, sl_error *err)
{
    struct sl__arena arena = {0};
    struct source source;

    sl_status rc = open_source(&source, path, &arena, err);
    if (rc == SL_OK && source.commit)
        sl__digest_add(digest, sl__text(source.commit));
    else if (rc == SL_OK)
        rc = sl__digest_tree(digest, path, err);
    sl__arena_free(&arena);
    return rc;
}

static struct sl__workspace workspace_of(struct sl__scene *scene)
{
    /* Python's caches differ from one sandbox to the next, so a patch to one would not apply. */
    struct sl__workspace space = {&scene->result->arena, scene->box, sl__phase_name(scene->phase),
                                  .excluded = "__pycache__/"};

    sl__workspace_exclude_mounts(&space, &scene->plan->sandbox.opts);
    return space;
}

sl_status sl__agent_place_repo(struct sl__scene *scene, sl_error *err)
{
    struct sl__workspace space = workspace_of(scene);
    struct source source;

    sl_status rc = open_source(&source, scene->plan->agent.repo.host_path, space.arena, err);
    if (rc != SL_OK)
        return rc;
    if (!source.commit)
        return sl_copy_in(scene->box, source.path, ".", NULL, SL_FOREVER, err);
    space.base = source.commit;
    space.start = source.commit;
    return sl__workspace_check_out(&space, &source.git, "main", false, err);
}

static sl_status make_brief(struct sl__brief *out, sl_exec_opts *command, struct sl__scene *scene,
                            sl_error *err)
{
    const struct sl__plan *plan = scene->plan;
    struct sl__arena *arena = &scene->result->arena;

    sl_status rc = sl__step_options(command, scene, plan->run.items, err);
    if (rc != SL_OK)
        return rc;

    sl_agent_opts opts = {
        .size = sizeof opts,
        .name = plan->agent.name,
        .model = plan->agent.model,
        .argv = command->shell ? sl__arena_strings(arena, SL_WORDS("/bin/sh", "-c", command->shell))
                               : command->argv,
        .prompt = command->stdin_bytes,
        .env = command->env,
        .secrets = plan->run.items->secrets,
        .max_iterations = plan->agent.max_iterations,
        .timeout_ms = command->timeout_ms,
        .idle_timeout_ms = command->idle_timeout_ms,
    };
    return sl__brief_make(out, &opts, arena, err);
}

sl_status sl__agent_network(sl_sandbox_opts *opts, struct sl__scene *scene, sl_error *err)
{
    struct sl__brief brief;
    sl_exec_opts command;

    if (!scene->plan->agent.name)
        return SL_OK;

    sl_status rc = make_brief(&brief, &command, scene, err);
    if (rc != SL_OK)
        return rc;
    return sl__brief_network(opts, &brief, scene->stage->provider, &scene->result->arena, err);
}

/* An earlier iteration's stays until this one is whole. */
static sl_status write_diff(void *context, sl_error *err)
{
    const struct diff_file *diff = context;
    char path[SL__TREE_PATH];
    char draft[sizeof path + sizeof ".new"];

    snprintf(path, sizeof path, "%s/" DIFF_NAME, diff->folder);
    snprintf(draft, sizeof draft, "%s.new", path);

    int errnum = sl__make_parents_as(path, 0777);
    int file = errnum ? -1 : open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (!errnum)
        errnum = file < 0 ? errno : sl__write_fully(file, diff->contents);
    if (!errnum && (fsync(file) != 0 || rename(draft, path) != 0))
        errnum = errno;
    if (file >= 0)
        close(file);
    return errnum ? sl__fail_errno(err, SL_ESYSTEM, errnum, "write %s", path) : SL_OK;
}

static sl_status store_diff(struct agent_run *run, sl_error *err)
{
    struct sl__result *result = run->scene->result;
    sl_capture masked = {run->diff.data, run->diff.size};
    struct diff_file file;

    if (!sl__mask_capture(&masked, &run->diff_arena, run->scene->plan->secrets))
        return sl__no_memory(err);
    file.contents = (sl_bytes){masked.data, masked.size};

    sl_status rc = sl__scene_files(&file.folder, run->scene, err);
    if (rc == SL_OK)
        rc = sl__offload_status(write_diff, &file, err);
    if (rc == SL_OK)
        result->agent.diff_path = sl__arena_printf(&result->arena, "%s/" DIFF_NAME, result->files);
    return rc;
}

static sl_status capture_diff(void *context, sl_error *err)
{
    struct agent_run *run = context;
    struct sl__workspace space = run->space;

    sl__arena_free(&run->diff_arena);
    space.arena = &run->diff_arena;
    run->diff = sl__text("");
    run->obstacle.status = SL_OK;

    sl_status rc = sl__workspace_patch(&run->diff, &space, err);
    if (rc == SL_EREPOSITORY || rc == SL_EFILE_TOO_LARGE) {
        run->obstacle = *err;
        return SL_OK;
    }
    if (rc == SL_OK && space.left_out) {
        sl_fail(err, SL_EFILE, "git could not take every file: %s", space.left_out);
        sl__scene_warn(run->scene, err);
    }
    return rc == SL_OK && run->scene->stage->folder ? store_diff(run, err) : rc;
}

/* Its key is wrong, its API is down, or it is not installed: that says nothing of its skill. */
static bool never_began(const struct agent_run *run, const struct sl__turns *turns)
{
    return run->brief.opts.name && turns->last->ending == SL_ENDED_EXITED && turns->count == 1 &&
           turns->tokens.output == 0 && run->diff.size == 0 && run->obstacle.status == SL_OK;
}

static void judge(struct agent_run *run, const struct sl__turns *turns, const sl_exec_opts *command)
{
    struct sl__scene *scene = run->scene;
    struct sl__result *result = scene->result;
    sl_error failure;

    if (sl__turns_outcome(turns, &failure) == SL_OK)
        sl__decide(result, SL_VERDICT_PASSED, NULL);
    else if (never_began(run, turns))
        sl__judge_failure(result, scene->phase, false, &failure);
    else if (run->brief.opts.name)
        sl__judge_command(result, &(struct sl__evidence){scene->phase, .touched = true});
    else
        sl__step_judge(scene, scene->plan->run.items, command);
    if (run->obstacle.status != SL_OK)
        sl__fail_sample(result, "patch", "%s", run->obstacle.message);
}

static sl_status take_turns(struct agent_run *run, const sl_exec_opts *command, sl_error *err)
{
    struct sl__scene *scene = run->scene;
    struct sl__result *result = scene->result;
    struct sl__turns turns = {&run->brief,
                              scene->box,
                              command->phase,
                              .cpu_time_ms = command->cpu_time_ms,
                              .between = capture_diff,
                              .context = run};
    sl_error failure;

    sl_status rc = sl__turns_take(&turns, err);
    sl_exec_result_free(result->command);
    result->command = turns.last;
    result->agent.iterations = turns.count;
    result->agent.completed = turns.completed;
    result->agent.tokens = turns.tokens;
    if (turns.last) {
        sl__mask_capture(&turns.last->out, &result->arena, scene->plan->secrets);
        sl__mask_capture(&turns.last->err, &result->arena, scene->plan->secrets);
    }

    sl_shield_enter();
    bool crashed = turns.last && turns.last->ending == SL_ENDED_CRASHED;
    if (!crashed && capture_diff(run, &failure) != SL_OK && rc == SL_OK)
        rc = sl__error_copy(err, &failure);
    sl_shield_leave();
    result->agent.diff = (sl_bytes){sl__arena_bytes(&result->arena, run->diff), run->diff.size};
    if (rc == SL_OK && turns.last)
        judge(run, &turns, command);
    return rc == SL_OK && result->arena.failed ? sl__no_memory(err) : rc;
}

sl_status sl__agent_step(struct sl__scene *scene, sl_error *err)
{
    struct agent_run run = {scene, .diff = sl__text("")};
    sl_exec_opts command;

    sl__scene_enter(scene, SL_PHASE_AGENT);
    run.space = workspace_of(scene);

    sl_status rc = make_brief(&run.brief, &command, scene, err);
    if (rc == SL_OK)
        rc = sl__workspace_baseline(&run.space, err);
    if (rc == SL_OK)
        rc = take_turns(&run, &command, err);
    scene->touched = true;
    sl__arena_free(&run.diff_arena);
    return rc;
}

sl_status sl__agent_replay(struct sl__scene *scene, sl_error *err)
{
    struct sl__result *result = scene->result;

    scene->needs_teardown = true;

    sl_status rc = sl__scene_furnish(scene, err);
    if (rc == SL_OK)
        rc = sl__steps_judged(scene, SL_PHASE_SETUP, scene->plan->setup, err);
    if (sl__scene_goes_on(scene, rc))
        rc = sl__steps_judged(scene, SL_PHASE_BUILD, scene->plan->build, err);
    if (!sl__scene_goes_on(scene, rc))
        return rc;
    sl__scene_enter(scene, SL_PHASE_GRADE);
    sl_exec_result_free(result->command);
    result->command = NULL;

    struct sl__workspace space = workspace_of(scene);
    rc = sl__workspace_baseline(&space, err);
    if (rc != SL_OK)
        return rc;
    sl_sandbox_mark(scene->box, SL_FOREVER, NULL);
    scene->touched = true;
    rc = sl__workspace_apply(&space, result->agent.diff, err);
    if (rc == SL_ECOMMAND_FAILED)
        sl__fail_sample(result, "patch", "%s", err->message);
    return rc == SL_ECOMMAND_FAILED ? SL_OK : rc;
}
