#include "sweep/plan.h"

#include "sweep/agent_keys.h"
#include "sweep/command_keys.h"
#include "sweep/warm_keys.h"

static struct sl__job_commands read_prepare(struct sl__command_reading *reading,
                                            const struct sl__value *value, bool sandbox_varies)
{
    struct sl__keys *keys = reading->keys;
    const struct sl__template *earlier = keys->templates;
    size_t task_fields = keys->task_fields;
    struct sl__job_commands commands = sl__key_commands(reading, value);
    bool has_field = keys->task_fields > task_fields;

    for (const struct sl__template *text = keys->templates; text != earlier; text = text->next)
        has_field |= text->first_field.size > 0;
    if (has_field)
        sl__key_fail(keys, value, "What depends on the task belongs in setup.",
                     "prepare runs once for all tasks, so it cannot have fields");
    if (commands.count > 0 && sandbox_varies)
        sl__key_fail(keys, value, "Use setup instead.",
                     "prepare runs once for all tasks, but each has a sandbox of its own kind");
    return commands;
}

static bool climbs(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "..")); dots++) {
        if ((dots == path || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0'))
            return true;
    }
    return false;
}

/* A path's copy gets the same path under the attempt's folder. */
static const char *const *read_collect(struct sl__keys *keys, const struct sl__value *value)
{
    const char *const *paths = sl__key_texts(keys, value);

    for (const char *const *path = paths; path && *path; path++) {
        if (climbs(*path))
            sl__key_fail(keys, value, "Write it as an absolute path.",
                         "a path to collect cannot have \"..\" in it: %.200s", *path);
    }
    return paths;
}

static struct sl__grade read_grade(struct sl__command_reading *reading,
                                   const struct sl__value *value, bool usually_fresh)
{
    static const char *const known[] = {"copy",  "files", "run",  "stdin",  "timeout", "pass",
                                        "fresh", "carry", "kill", "reward", NULL};
    struct sl__keys *keys = reading->keys;
    const struct sl__value *map = sl__key_map(keys, value, known);
    const struct sl__value *reward = sl__value_get(map, "reward");
    uint64_t usual_timeout_ms = reading->defaults.timeout_ms;
    struct sl__grade grade = {0};

    if (!map)
        return grade;
    if (sl__value_get(map, "timeout"))
        reading->defaults.timeout_ms = sl__key_duration(keys, sl__value_get(map, "timeout"));
    grade.copies = sl__key_copies(keys, sl__value_get(map, "copy"));
    grade.files = sl__key_files(keys, sl__value_get(map, "files"));
    grade.run = sl__key_run(reading, map, "grade");
    grade.fresh = sl__value_get(map, "fresh") ? sl__key_switch(keys, sl__value_get(map, "fresh"))
                                              : usually_fresh;
    grade.carry = sl__key_texts(keys, sl__value_get(map, "carry"));
    grade.kill = sl__key_switch(keys, sl__value_get(map, "kill"));
    grade.reward = sl__key_text(keys, reward);
    reading->defaults.timeout_ms = usual_timeout_ms;

    if (grade.carry && !grade.fresh)
        sl__key_fail(keys, sl__value_get(map, "carry"), "Add fresh: true, or remove carry.",
                     "there is no fresh sandbox to carry these to");
    if (reward && !grade.fresh && !sl__value_get(map, "kill"))
        sl__key_warn(keys, reward,
                     "a process that run leaves behind could write the reward; add kill: true or "
                     "fresh: true, or kill: false if the grader needs that process");
    return grade;
}

/* The keys that apply to each case, if there are cases. */
static void read_run(struct sl__plan *plan, struct sl__command_reading *reading,
                     const struct sl__value *job)
{
    struct sl__keys *keys = reading->keys;

    plan->cases = sl__key_fixed(keys, sl__value_get(job, "cases"), "Write the field's name alone.");
    plan->all_cases = sl__key_switch(keys, sl__value_get(job, "all_cases"));
    if (plan->all_cases && !plan->cases)
        sl__key_fail(keys, sl__value_get(job, "all_cases"), "Name their field with cases.",
                     "the job has no cases");
    keys->has_cases = keys->takes_case = plan->cases != NULL;
    reading->defaults.timeout_ms = sl__key_duration(keys, sl__value_get(job, "timeout"));
    plan->env = sl__key_env(keys, sl__value_get(job, "env"));
    if (sl__value_get(job, "agent"))
        sl__key_agent(plan, reading, job);
    else
        plan->run = sl__key_run(reading, job, "the job");
    keys->takes_case = false;
}

sl_status sl__plan_read(struct sl__plan *out, struct sl__keys *keys, const struct sl__value *job)
{
    struct sl__command_reading reading = {keys};

    *out = (struct sl__plan){0};
    read_run(out, &reading, job);

    size_t task_fields = keys->task_fields;
    out->sandbox = sl__key_sandbox(keys, sl__value_get(job, "sandbox"));
    out->sandbox_varies = keys->task_fields > task_fields;
    out->why_cold = sl__key_warm(&out->sandbox.opts, keys, job);
    out->prepare = read_prepare(&reading, sl__value_get(job, "prepare"), out->sandbox_varies);
    out->archives = sl__key_copies(keys, sl__value_get(job, "unpack"));
    out->copies = sl__key_copies(keys, sl__value_get(job, "copy"));
    out->files = sl__key_files(keys, sl__value_get(job, "files"));
    out->idle_timeout_ms = sl__key_duration(keys, sl__value_get(job, "idle_timeout"));
    out->cpu_time_ms = sl__key_duration(keys, sl__value_get(job, "cpu_time"));
    out->setup = sl__key_commands(&reading, sl__value_get(job, "setup"));
    out->build = sl__key_commands(&reading, sl__value_get(job, "build"));
    out->grade = read_grade(&reading, sl__value_get(job, "grade"), out->agent.given);
    out->collect = read_collect(keys, sl__value_get(job, "collect"));
    out->teardown = sl__key_commands(&reading, sl__value_get(job, "teardown"));
    out->secrets = sl__key_all_secrets(&reading, sl__value_get(job, "secrets"));
    if (out->grade.run.count > 0 && sl__value_get(job, "pass"))
        sl__key_warn(keys, sl__value_get(job, "pass"),
                     "grade alone decides the verdict, so this pass does not; grade has its own");
    out->templates = keys->templates;
    out->varies = keys->task_fields > 0;
    out->varies_by_case = keys->case_fields > 0;
    sl__buffer_free(&reading.secrets);
    return sl__keys_status(keys);
}
