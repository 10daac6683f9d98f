#include "agent/workspace.h"

#include "agent/scripts.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/keep/history.h"

#include <sandloop/files.h>

#include <stdlib.h>

enum {
    MOST_VARIABLES = 20,
    MOST_OUTPUT = 8192,
    SHELL_NOT_FOUND = 127,
};

struct script {
    const char *purpose; /* for errors */
    const char *text;
    const char *env[MOST_VARIABLES];
    sl_bytes input;
    struct sl__git *packer; /* if set, the input is the pack that it makes of `input` */

    int exit_code;
    const char *output;
    char *complaint;
};

static void set(struct script *script, struct sl__arena *arena, const char *name, const char *value)
{
    script->env[sl__strings_count(script->env)] =
        sl__arena_printf(arena, "%s=%s", name, sl__or_empty(value));
}

static const char *tree_of(const struct sl__workspace *space)
{
    return space->tree ? space->tree : sl_sandbox_workdir(space->box);
}

void sl__workspace_exclude_mounts(struct sl__workspace *space, const sl_sandbox_opts *opts)
{
    struct sl__buffer patterns = {0};
    size_t size = strlen(tree_of(space));

    sl__buffer_puts(&patterns, sl__or_empty(space->excluded));
    for (size_t i = 0; i < opts->mount_count; i++) {
        const char *target = opts->mounts[i].target;

        if (strncmp(target, tree_of(space), size) != 0 || target[size] != '/')
            continue;
        sl__buffer_puts(&patterns, "\n");
        for (target += size; *target; target++)
            sl__buffer_printf(&patterns, "%s%c", strchr("*?[\\ ", *target) ? "\\" : "", *target);
    }
    space->excluded = sl__arena_bytes(space->arena, sl__buffer_bytes(&patterns));
    space->arena->failed |= patterns.status != SL_OK;
    sl__buffer_free(&patterns);
}

static void describe(struct script *script, const struct sl__workspace *space)
{
    struct sl__arena *arena = space->arena;
    const struct sl__git *git = space->git;
    const char *tree = tree_of(space);

    set(script, arena, "tree", tree);
    set(script, arena, "gitdir",
        space->gitdir ? space->gitdir : sl__arena_printf(arena, "%s/.git", tree));
    set(script, arena, "objects", space->objects);
    set(script, arena, "scratch", space->scratch);
    set(script, arena, "excluded", space->excluded);
    set(script, arena, "base", space->base);
    set(script, arena, "start", space->start);
    set(script, arena, "shallow", git ? git->shallow : NULL);
    set(script, arena, "name", git ? git->name : SL_GIT_NAME);
    set(script, arena, "email", git ? git->email : SL_GIT_EMAIL);
    set(script, arena, "GIT_DEFAULT_HASH", git ? git->hash : "sha1");
    if (!space->box)
        set(script, arena, "PATH", getenv("PATH"));
}

static sl_status run_on_host(struct script *script, struct sl__arena *arena, sl_error *err)
{
    struct sl__buffer output = {.limit = MOST_OUTPUT};
    struct sl__program program = {SL_WORDS("/bin/sh", "-c", script->text),
                                  script->env,
                                  script->input,
                                  sl__collect_output,
                                  &output,
                                  .needs_exit_code = true};
    sl_status rc = sl__program_run(&program, sl_after_ms(SL_GIT_MS), err);

    script->exit_code = program.exit_code;
    script->output = sl__arena_bytes(arena, sl__buffer_bytes(&output));
    script->complaint = sl__arena_string(arena, program.complaint);
    sl__buffer_free(&output);
    return rc;
}

static sl_status pass_on(void *stream, sl_bytes bytes)
{
    return sl_stream_write(stream, bytes, sl_after_ms(SL_GIT_MS));
}

static sl_status exec_with_pack(sl_exec_result **out, sl_sandbox *box, sl_exec_opts opts,
                                struct sl__git *git, sl_bytes revisions, sl_error *err)
{
    sl_process *process = NULL;

    sl_status rc = sl_stream_open(&opts.stdin_stream, 256 * SL_KIB, err);
    if (rc == SL_OK)
        rc = sl_process_start(&process, box, &opts, err);
    if (rc == SL_OK) {
        sl__history_omit(process);
        sl__git_stream(git, SL_WORDS("pack-objects", "--revs", "--stdout", "--quiet"), revisions,
                       pass_on, opts.stdin_stream);
        sl_stream_end(opts.stdin_stream);
        rc = sl__git_status(git, err);
        if (rc == SL_OK || rc == SL_ECLOSED) /* the script has ended early, and knows why */
            rc = sl_process_wait(out, process, SL_FOREVER, err);
    }
    sl_process_close(process);
    sl_stream_close(opts.stdin_stream);
    return rc;
}

static sl_status run_in_sandbox(struct script *script, const struct sl__workspace *space,
                                sl_error *err)
{
    sl_exec_result *result = NULL;
    sl_exec_opts opts = {
        .size = sizeof opts,
        .argv = SL_WORDS("/bin/sh", "-c", script->text),
        .env = script->env,
        .cwd = "/",
        .stdin_bytes = script->packer ? (sl_bytes){0} : script->input,
        .timeout_ms = SL_GIT_MS,
        .capture_bytes = MOST_OUTPUT,
        .phase = space->phase,
    };
    sl_status rc = script->packer ? exec_with_pack(&result, space->box, opts, script->packer,
                                                   script->input, err)
                                  : sl__exec_unlisted(&result, space->box, &opts, err);

    if (rc == SL_OK && result) {
        bool exited = result->ending == SL_ENDED_EXITED;

        script->exit_code = result->exit_code;
        script->output = sl__arena_string(space->arena, result->out.data);
        script->complaint =
            sl__arena_string(space->arena, exited ? result->err.data : result->detail);
    }
    sl_exec_result_free(result);
    return rc;
}

static sl_status run(struct script *script, const struct sl__workspace *space, sl_error *err)
{
    describe(script, space);
    if (space->arena->failed)
        return sl__no_memory(err);

    sl_status rc =
        space->box ? run_in_sandbox(script, space, err) : run_on_host(script, space->arena, err);
    if (rc != SL_OK) {
        sl__error_wrap(err, "%s", script->purpose);
        return rc;
    }
    if (!script->output || !script->complaint)
        return sl__no_memory(err);
    sl__flatten(script->complaint);
    if (script->exit_code == 0)
        return SL_OK;
    sl_fail(err, SL_EREPOSITORY, "%s: %.400s", script->purpose, script->complaint);
    if (script->exit_code == SHELL_NOT_FOUND)
        sl__error_suggest(err, "Choose an image that has git.");
    return SL_EREPOSITORY;
}

sl_status sl__workspace_check_out(struct sl__workspace *space, struct sl__git *git,
                                  const char *branch, bool alone, sl_error *err)
{
    struct script script = {"put the repository in the sandbox", sl__script_check_out};

    space->git = git;
    set(&script, space->arena, "branch", branch);
    set(&script, space->arena, "alone", alone ? "yes" : NULL);
    if (!space->objects) {
        script.packer = git;
        script.input = sl__text(sl__git_printf(git, "%s\n", space->start));
    }
    return run(&script, space, err);
}

sl_status sl__workspace_baseline(struct sl__workspace *space, sl_error *err)
{
    struct script script = {"commit the files that the agent starts with", sl__script_baseline};
    sl_status rc = run(&script, space, err);

    if (rc != SL_OK)
        return rc;
    space->base =
        sl__arena_bytes(space->arena, (sl_bytes){script.output, strcspn(script.output, "\n")});
    return space->base ? SL_OK : sl__no_memory(err);
}

static sl_status gather(const char **path, struct sl__workspace *space, const char *text,
                        sl_error *err)
{
    struct script script = {"gather the agent's work", text};
    sl_status rc = run(&script, space, err);

    *path = script.output;
    space->left_out = rc == SL_OK && *script.complaint ? script.complaint : NULL;
    return rc;
}

sl_status sl__workspace_bundle(const char **path, struct sl__workspace *space, sl_error *err)
{
    return gather(path, space, sl__script_bundle, err);
}

sl_status sl__workspace_patch(sl_bytes *out, struct sl__workspace *space, sl_error *err)
{
    sl_file_opts opts = {.size = sizeof opts, .max_bytes = SL_LARGEST_DIFF};
    const char *path;
    sl_bytes patch;

    sl_status rc = gather(&path, space, sl__script_patch, err);
    if (rc == SL_OK)
        rc = sl_file_read(&patch, space->box, path, &opts, SL_FOREVER, err);
    if (rc != SL_OK)
        return rc;

    const char *copy = sl__arena_bytes(space->arena, patch);
    if (copy)
        *out = (sl_bytes){copy, patch.size};
    sl_file_free(patch);
    return copy ? SL_OK : sl__no_memory(err);
}

sl_status sl__workspace_apply(struct sl__workspace *space, sl_bytes patch, sl_error *err)
{
    struct script script = {"apply the patch", sl__script_apply, .input = patch};
    sl_status rc = patch.size > 0 ? run(&script, space, err) : SL_OK;

    if (rc != SL_EREPOSITORY || script.exit_code == SHELL_NOT_FOUND)
        return rc;
    sl__error_recode(err, SL_ECOMMAND_FAILED);
    return SL_ECOMMAND_FAILED;
}
