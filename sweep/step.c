#include "sweep/step.h"

#include "feedback/mask.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/keep/history.h"
#include "sweep/plan_fields.h"

enum {
    SHELL_NOT_FOUND = 127,
    PROBE_MS = 30 * 1000,
    TRIAL_START_MS = 10 * 1000, /* what lasts this long is taken to have started */
};

struct step {
    struct sl__scene *scene;
    const struct sl__job_command *command;
    sl_exec_opts opts;
    bool has_nul; /* in an argument or a variable */
    struct sl__search search;
    struct sl__comparison comparison;
};

static sl_status fill_word(const char **out, struct step *step, const struct sl__template *template,
                           sl_error *err)
{
    sl_bytes word;
    sl_status rc = sl__scene_fill(&word, step->scene, template, err);

    step->has_nul |= strlen(word.data) != word.size;
    *out = word.data;
    return rc;
}

static sl_status fill_argv(struct step *step, sl_error *err)
{
    const struct sl__template *const *words = step->command->argv;
    size_t count = 0;

    while (words[count])
        count++;

    const char **argv = sl__arena_alloc(&step->scene->result->arena, count + 1, sizeof *argv);
    sl_status rc = SL_OK;
    if (!argv)
        return sl__no_memory(err);
    for (size_t i = 0; rc == SL_OK && i < count; i++)
        rc = fill_word(&argv[i], step, words[i], err);
    step->opts.argv = argv;
    return rc;
}

static sl_status fill_env(struct step *step, sl_error *err)
{
    struct sl__arena *arena = &step->scene->result->arena;
    const struct sl__entries layers[] = {step->scene->plan->env, step->command->env};
    size_t secrets = sl__strings_count(step->command->secrets);
    const char **env =
        sl__arena_alloc(arena, layers[0].count + layers[1].count + secrets + 1, sizeof *env);
    sl_status rc = SL_OK;

    if (!env)
        return sl__no_memory(err);
    step->opts.env = env;
    for (size_t layer = 0; layer < SL_COUNT(layers); layer++) {
        for (size_t i = 0; rc == SL_OK && i < layers[layer].count; i++) {
            const char *value;

            if (!sl__scene_can_fill(step->scene, layers[layer].items[i].text))
                continue;
            rc = fill_word(&value, step, layers[layer].items[i].text, err);
            *env++ = sl__arena_printf(arena, "%s=%s", layers[layer].items[i].name, value);
        }
    }
    for (size_t i = 0; i < secrets; i++)
        *env++ = step->command->secrets[i];
    return rc == SL_OK && arena->failed ? sl__no_memory(err) : rc;
}

const char *const *sl__step_usual_env(struct sl__scene *scene)
{
    struct step step = {scene, &(struct sl__job_command){0}};

    return fill_env(&step, NULL) == SL_OK ? step.opts.env : NULL;
}

static sl_status prepare(struct step *step, sl_error *err)
{
    const struct sl__job_command *command = step->command;

    step->opts = (sl_exec_opts){
        .size = sizeof step->opts,
        .shell = command->shell,
        .cwd = command->cwd,
        .user = command->user,
        .timeout_ms = command->timeout_ms,
        .idle_timeout_ms = step->scene->plan->idle_timeout_ms,
        .cpu_time_ms = step->scene->plan->cpu_time_ms,
        .phase = sl__phase_name(step->scene->phase),
    };

    sl_status rc = fill_env(step, err);
    if (rc == SL_OK && command->argv)
        rc = fill_argv(step, err);
    if (rc == SL_OK && command->input)
        rc = sl__scene_fill(&step->opts.stdin_bytes, step->scene, command->input, err);
    return rc;
}

static sl_status on_stdout(void *context, sl_bytes bytes)
{
    struct step *step = context;

    sl__search_feed(&step->search, bytes);
    if (step->command->pass.equals)
        sl__comparison_feed(&step->comparison, bytes);
    return SL_OK;
}

/* What `pass` does not ask for stays zeroed, and is then found and equal. */
static sl_status watch_stdout(struct step *step, sl_error *err)
{
    const struct sl__pass *pass = &step->command->pass;
    struct sl__arena *arena = &step->scene->result->arena;
    sl_status rc = SL_OK;
    sl_bytes text;

    if (pass->contains) {
        rc = sl__scene_fill(&text, step->scene, pass->contains, err);
        sl__search_init(&step->search, arena, text);
    }
    if (rc == SL_OK && pass->equals) {
        rc = sl__scene_fill(&text, step->scene, pass->equals, err);
        sl__comparison_init(&step->comparison, arena, pass->compare, text);
    }
    step->opts.on_stdout = pass->contains || pass->equals ? on_stdout : NULL;
    step->opts.context = step;
    return rc == SL_OK && arena->failed ? sl__no_memory(err) : rc;
}

static sl_status refuse_nul(sl_error *err)
{
    return sl_fail(err, SL_EDATA, "an argument or a variable holds a NUL character");
}

/* No output leaves here unmasked. */
static sl_status execute(sl_exec_result **out, struct step *step, sl_error *err)
{
    const char *const *secrets = step->scene->plan->secrets;
    struct sl__arena *arena = &step->scene->result->arena;

    if (step->has_nul)
        return refuse_nul(err);

    sl_status rc = sl_exec(out, step->scene->box, &step->opts, err);
    if (*out) {
        sl__mask_capture(&(*out)->out, arena, secrets);
        sl__mask_capture(&(*out)->err, arena, secrets);
    }
    return rc == SL_OK && arena->failed ? sl__no_memory(err) : rc;
}

static bool is_under(const char *path, const char *folder)
{
    size_t size = strlen(folder);

    return strncmp(path, folder, size) == 0 && path[size] == '/';
}

static bool is_scratch(const char *path, const sl_sandbox *box)
{
    return path[0] != '/' || is_under(path, sl_sandbox_workdir(box)) || is_under(path, "/tmp");
}

/* Whether a build could have put a program there. A bare name is looked for in PATH. */
static bool is_buildable(const char *program, const sl_sandbox *box)
{
    return strchr(program, '/') && is_scratch(program, box);
}

/* The program that a shell line starts with, if it is one plain word. */
static const char *first_word(struct sl__arena *arena, const char *line)
{
    line += strspn(line, " \t\n");

    size_t size = strspn(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                               "0123456789_./+-");
    bool defines = line[size + strspn(line + size, " \t")] == '(';
    bool whole = size > 0 && strchr(" \t\n;|&", line[size]);
    return whole && !defines ? sl__arena_bytes(arena, (sl_bytes){line, size}) : NULL;
}

/* A shell is asked for the program. Without one, it is started with no arguments or input. */
static sl_exec_result *probe(sl_sandbox *box, const struct sl__suspicion *suspicion)
{
    const char *ask[] = {"/bin/sh", "-c", "command -v \"$0\"", suspicion->program, NULL};
    const char *start[] = {suspicion->program, NULL};
    sl_exec_opts opts = {
        .size = sizeof opts,
        .argv = suspicion->in_shell ? ask : start,
        .env = suspicion->env,
        .cwd = suspicion->cwd,
        .user = suspicion->user,
        .timeout_ms = suspicion->in_shell ? PROBE_MS : TRIAL_START_MS,
        .phase = suspicion->phase,
    };
    sl_exec_result *answer;

    if (sl__exec_unlisted(&answer, box, &opts, NULL) == SL_OK)
        return answer;
    sl_exec_result_free(answer);
    return NULL;
}

/* A shell exits with 127 for a program that is not there, but so can any code. Ask the sandbox. */
static bool is_absent(const struct step *step, const char *program)
{
    struct sl__suspicion suspicion = {program, true, step->opts.env, step->opts.user,
                                      step->opts.phase};
    sl_exec_result *answer = probe(step->scene->box, &suspicion);
    bool absent = answer && answer->exit_code > 0 && answer->err.size == 0;

    sl_exec_result_free(answer);
    return absent;
}

bool sl__step_can_start(sl_sandbox *box, const struct sl__suspicion *suspicion)
{
    sl_exec_result *answer = probe(box, suspicion);
    bool can = answer && (suspicion->in_shell ? answer->exit_code == 0
                                              : answer->ending != SL_ENDED_NOT_STARTED);

    sl_exec_result_free(answer);
    return can;
}

static void note_suspicion(const struct step *step, const struct sl__evidence *evidence)
{
    struct sl__scene *scene = step->scene;
    const char *cwd = step->opts.cwd;
    bool not_started = scene->result->command->ending == SL_ENDED_NOT_STARTED;
    const char *program = evidence->absent;

    if (not_started && evidence->touched && scene->result->mark.verdict == SL_VERDICT_ERROR)
        program = step->opts.argv ? step->opts.argv[0] : ":";
    if (cwd && evidence->touched && is_scratch(cwd, scene->box))
        cwd = NULL; /* the build may have had to make it */
    scene->suspicion = (struct sl__suspicion){program,         !step->opts.argv, step->opts.env,
                                              step->opts.user, step->opts.phase, cwd};
}

static void gather(struct sl__evidence *evidence, const struct step *step)
{
    const struct sl__scene *scene = step->scene;
    int exit_code = scene->result->command->exit_code;

    evidence->wrong_output =
        !sl__search_found(&step->search) || !sl__comparison_equal(&step->comparison);
    if (step->command->argv) {
        evidence->samples_program =
            sl__template_uses_sample(step->command->argv[0], &scene->fields) ||
            (evidence->touched && is_buildable(step->opts.argv[0], scene->box));
    } else if (exit_code == SHELL_NOT_FOUND && exit_code != evidence->passing_code) {
        const char *program = first_word(&scene->result->arena, step->command->shell);

        if (program && !is_buildable(program, scene->box) && is_absent(step, program))
            evidence->absent = program;
    }
}

sl_status sl__step_judged(struct sl__scene *scene, const struct sl__job_command *command,
                          sl_error *err)
{
    struct sl__result *result = scene->result;
    struct sl__evidence evidence = {scene->phase, .touched = scene->touched};
    struct step step = {scene, command};

    sl_exec_result_free(result->command);
    result->command = NULL;

    sl_status rc = prepare(&step, err);
    scene->touched |= scene->phase >= SL_PHASE_BUILD;
    if (rc == SL_OK)
        rc = sl__pass_exit_code(&evidence.passing_code, &command->pass, &scene->fields, err);
    if (rc == SL_OK)
        rc = watch_stdout(&step, err);
    if (rc == SL_OK)
        rc = execute(&result->command, &step, err);
    if (rc == SL_OK && result->command) {
        gather(&evidence, &step);
        sl__judge_command(result, &evidence);
        if (scene->phase != SL_PHASE_SETUP)
            note_suspicion(&step, &evidence);
    }
    return rc;
}

sl_status sl__step_options(sl_exec_opts *out, struct sl__scene *scene,
                           const struct sl__job_command *command, sl_error *err)
{
    struct step step = {scene, command};
    sl_status rc = prepare(&step, err);

    *out = step.opts;
    return rc == SL_OK && step.has_nul ? refuse_nul(err) : rc;
}

void sl__step_judge(struct sl__scene *scene, const struct sl__job_command *command,
                    const sl_exec_opts *opts)
{
    struct sl__evidence evidence = {scene->phase, .touched = scene->touched};
    struct step step = {scene, command, *opts};

    gather(&evidence, &step);
    sl__judge_command(scene->result, &evidence);
    note_suspicion(&step, &evidence);
}

sl_status sl__steps_judged(struct sl__scene *scene, enum sl__phase phase,
                           struct sl__job_commands commands, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t i = 0; i < commands.count && sl__scene_goes_on(scene, rc); i++) {
        sl__scene_enter(scene, phase);
        rc = sl__step_judged(scene, &commands.items[i], err);
    }
    return rc;
}

sl_status sl__step_aside(struct sl__scene *scene, const struct sl__job_command *command,
                         sl_error *err)
{
    struct step step = {scene, command};
    sl_exec_result *ending = NULL;
    sl_status rc = prepare(&step, err);

    if (rc == SL_OK)
        rc = execute(&ending, &step, err);
    if (rc == SL_OK && ending && ending->exit_code != 0) {
        char words[sizeof scene->result->message];

        sl__describe_ending(words, sizeof words, ending);
        rc = sl_fail(err, SL_ECOMMAND_FAILED, "%s", words);
    }
    sl_exec_result_free(ending);
    return rc;
}
