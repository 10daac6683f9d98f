#include "sweep/agent_keys.h"

#include "agent/brief.h"
#include "runtime/pairs.h"

static void refuse_rivals(struct sl__keys *keys, const struct sl__value *job)
{
    static const char *const rivals[][2] = {
        {"run", "Put the agent's command in agent.run, and the tests' in grade.run."},
        {"stdin", "Write it as agent.prompt."},
        {"pass", "Move it under grade."},
        {"cases", "Have grade.run go through them."},
    };

    for (size_t i = 0; i < SL_COUNT(rivals); i++) {
        const struct sl__value *rival = sl__value_get(job, rivals[i][0]);

        if (rival)
            sl__key_fail(keys, rival, rivals[i][1], "a job with an agent has no %s", rivals[i][0]);
    }
}

/* A named agent's key is a secret of the job's, whether or not that lists it. */
static void add_api_key(struct sl__job_command *command, struct sl__command_reading *reading,
                        const struct sl__value *name)
{
    struct sl__keys *keys = reading->keys;
    sl_agent_opts opts = {
        .size = sizeof opts, .name = name->text.data, .secrets = command->secrets};
    struct sl__brief brief;

    if (sl__keys_status(keys) != SL_OK)
        return;
    keys->status =
        sl__locate(keys->err, sl__brief_make(&brief, &opts, keys->arena, keys->err), name->place);
    if (keys->status == SL_OK)
        sl__buffer_append(&reading->secrets, brief.secrets,
                          sl__strings_count(brief.secrets) * sizeof *brief.secrets);
}

static struct sl__job_commands read_command(struct sl__command_reading *reading,
                                            const struct sl__value *map)
{
    struct sl__keys *keys = reading->keys;
    const struct sl__value *run = sl__value_get(map, "run");
    const struct sl__value *prompt = sl__value_get(map, "prompt");

    if (!run == !sl__value_get(map, "name"))
        sl__key_fail(keys, map, "Write name: claude-code, codex or bub; or run: with a command.",
                     "an agent needs either a name or a run command");
    if (run && run->kind == SL_VALUE_MAP)
        sl__key_fail(keys, run, "Put secrets and timeout under agent, and env at the top.",
                     "an agent's run is a list or a shell line");
    if (!run && !prompt)
        sl__key_fail(keys, map, "Add one, such as prompt: \"{{issue}}\".",
                     "the agent has no prompt");

    struct sl__job_command *command = run ? sl__key_run(reading, map, "the agent").items
                                          : sl__arena_alloc(keys->arena, 1, sizeof *command);
    if (!command)
        return (struct sl__job_commands){0};
    command->place = map->place;
    command->input = sl__key_template(keys, prompt);
    command->secrets = sl__key_secrets(reading, sl__value_get(map, "secrets"));
    command->timeout_ms = sl__value_get(map, "timeout")
                              ? sl__key_duration(keys, sl__value_get(map, "timeout"))
                              : reading->defaults.timeout_ms;
    return (struct sl__job_commands){command, 1};
}

void sl__key_agent(struct sl__plan *plan, struct sl__command_reading *reading,
                   const struct sl__value *job)
{
    static const char *const known[] = {"name",           "run",     "model",   "prompt", "repo",
                                        "max_iterations", "timeout", "secrets", NULL};
    struct sl__keys *keys = reading->keys;
    const struct sl__value *map = sl__key_map(keys, sl__value_get(job, "agent"), known);
    const struct sl__value *name = sl__value_get(map, "name");
    const struct sl__value *model = sl__value_get(map, "model");
    const struct sl__value *repo = sl__value_get(map, "repo");
    struct sl__job_agent *agent = &plan->agent;

    if (!map)
        return;
    refuse_rivals(keys, job);
    plan->run = read_command(reading, map);
    agent->given = true;
    agent->name = sl__key_fixed(keys, name, "Compare agents with a matrix.");
    agent->model = sl__key_text(keys, model);
    agent->max_iterations = sl__key_count(keys, sl__value_get(map, "max_iterations"));
    if (repo)
        agent->repo =
            (struct sl__entry){.host_path = sl__key_host_path(keys, repo, sl__key_text(keys, repo)),
                               .place = repo->place};
    if (model && !name)
        sl__key_fail(keys, model, "Pass it in the agent's command.", "a model needs a named agent");
    if (name && plan->run.count > 0)
        add_api_key(plan->run.items, reading, name);
}
