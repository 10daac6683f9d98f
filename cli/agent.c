/* sandloop agent */
#include "cli/agent_view.h"
#include "cli/commands.h"
#include "cli/keep_option.h"
#include "cli/options.h"
#include "formats/input.h"
#include "formats/units.h"
#include "formats/utf8.h"
#include "runtime/error.h"
#include "runtime/pairs.h"

#include <strings.h>

#define LARGEST_PROMPT (16 * SL_MIB)

static const struct sl__flag repo_flag = {"--repo", .value = "DIR",
                                          .help = "the repository (default: the current folder's)"};
static const struct sl__flag strategy_flag = {"--strategy", .value = "NAME",
                                              .help = "head, merge-to-head or branch"};
static const struct sl__flag branch_flag = {"--branch", .value = "NAME",
                                            .help = "leave the work on this branch"};
static const struct sl__flag isolated_flag = {"--isolated",
                                              .help = "copy the repository in, and mount nothing"};
static const struct sl__flag prompt_flag = {"--prompt", .value = "TEXT",
                                            .help = "the agent's stdin"};
static const struct sl__flag prompt_file_flag = {"--prompt-file", .value = "FILE",
                                                 .help = "the same, from a file"};
static const struct sl__flag agent_flag = {"--agent", .value = "NAME",
                                           .help = "claude-code, codex or bub"};
static const struct sl__flag model_flag = {"--model", .value = "NAME",
                                           .help = "the named agent's model"};
static const struct sl__flag iterations_flag = {"--max-iterations", .value = "N",
                                                .help = "run it up to N times (default: 1)"};
static const struct sl__flag signal_flag = {"--completion-signal", .value = "TEXT",
                                            .help = "what it says when it is done"};
static const struct sl__flag timeout_flag = {"--timeout", .value = "TIME",
                                             .help = "stop it after TIME in all (default: never)"};
static const struct sl__flag idle_flag = {
    "--idle-timeout", .value = "TIME", .help = "stop it after TIME without output (default: 600s)"};
static const struct sl__flag env_flag = {"--env", "-e", "KEY=VALUE", "set a variable",
                                         .repeats = true};
static const struct sl__flag secret_flag = {"--secret", .value = "NAME", .repeats = true,
                                            .help = "pass on a variable of yours, and mask it"};
static const struct sl__flag recover_flag = {
    "--recover", .help = "only save the work of agents that were killed"};

static sl_status take_block(void *prompt, sl_bytes block, sl_error *err)
{
    if (sl__buffer_append(prompt, block.data, block.size) == SL_ELIMIT)
        return sl_fail(err, SL_ELIMIT, "a prompt may have up to %s",
                       sl__size_text(LARGEST_PROMPT).text);
    return sl__explain(err, ((struct sl__buffer *)prompt)->status);
}

static sl_status read_prompt(struct sl__buffer *prompt, const struct sl__args *args, sl_error *err)
{
    const char *text = sl__args_value(args, &prompt_flag);
    const char *path = sl__args_value(args, &prompt_file_flag);
    struct sl__input *input;

    if (!text == !path)
        return sl_fail(err, SL_EINVAL, "give either --prompt or --prompt-file");
    if (text)
        return take_block(prompt, sl__text(text), err);

    sl_status rc = sl__input_open(&input, path, SL_EINVAL, err);
    while (rc == SL_OK && !sl__input_ended(input))
        rc = sl__input_next(input, take_block, prompt, err);
    sl__input_close(input);
    if (strncmp(sl__buffer_bytes(prompt).data, SL_BYTE_ORDER_MARK, strlen(SL_BYTE_ORDER_MARK)) == 0)
        sl__buffer_consume(prompt, strlen(SL_BYTE_ORDER_MARK));
    return rc;
}

static sl_status read_strategy(sl_strategy *out, const char *name, sl_error *err)
{
    for (*out = SL_STRATEGY_HEAD; sl_strategy_name(*out); (*out)++) {
        if (strcasecmp(name, sl_strategy_name(*out)) == 0)
            return SL_OK;
    }
    sl_fail(err, SL_EINVAL, "there is no strategy `%s`", name);
    sl__error_suggest(err, "Choose head, merge-to-head or branch.");
    return SL_EINVAL;
}

static sl_status read_flags(sl_agent_opts *opts, struct sl__cli *cli, sl_error *err)
{
    const struct sl__args *args = &cli->args;
    const char *strategy = sl__args_value(args, &strategy_flag);

    opts->repo = sl__args_value(args, &repo_flag);
    opts->branch = sl__args_value(args, &branch_flag);
    opts->isolated = sl__args_value(args, &isolated_flag) != NULL;
    opts->name = sl__args_value(args, &agent_flag);
    opts->model = sl__args_value(args, &model_flag);
    opts->argv = args->operands;
    opts->completion_signal = sl__args_value(args, &signal_flag);
    opts->env = sl__args_values(args, &env_flag, 0, &cli->arena);
    opts->secrets = sl__args_values(args, &secret_flag, 0, &cli->arena);
    if (!opts->env || !opts->secrets)
        return sl__no_memory(err);
    for (const char *const *secret = opts->secrets; *secret; secret++) {
        if (strchr(*secret, '='))
            return sl_fail(err, SL_EINVAL,
                           "--secret takes only a name, since others can read a command line");
    }

    sl_status rc = strategy ? read_strategy(&opts->strategy, strategy, err) : SL_OK;
    if (rc == SL_OK)
        rc = sl__option_amount(&opts->max_iterations, args, &iterations_flag, sl__count_parse, err);
    if (rc == SL_OK)
        rc = sl__option_amount(&opts->timeout_ms, args, &timeout_flag, sl__duration_parse, err);
    if (rc == SL_OK)
        rc = sl__option_amount(&opts->idle_timeout_ms, args, &idle_flag, sl__duration_parse, err);
    return rc;
}

static sl_status run_agent(sl_agent_result **result, sl_agent_opts opts, struct sl__cli *cli,
                           sl_error *err)
{
    struct sl__sandbox_choice choice;
    sl_registry *registry = NULL;
    sl_provider *provider = NULL;

    sl_status rc = sl__option_sandbox(&choice, cli, NULL, err);
    if (rc == SL_OK)
        rc = sl__option_keep(&opts.keep, &registry, &cli->args, err);
    if (rc == SL_OK)
        rc = sl__cli_open_provider(&provider, cli, choice.provider, err);
    choice.opts.registry = registry;
    opts.sandbox = &choice.opts;
    if (rc == SL_OK)
        rc = sl_agent_run(result, provider, &opts, err);
    rc = sl__cli_close_provider(cli, provider, rc, err);
    sl_registry_close(registry);
    return rc;
}

static sl_status agent(struct sl__cli *cli, sl_error *err)
{
    struct sl__buffer prompt = {.limit = LARGEST_PROMPT};
    sl_agent_opts opts = {
        .size = sizeof opts, .on_event = sl__agent_show_event, .context = &cli->console};
    sl_agent_result *result = NULL;

    sl_status rc = read_flags(&opts, cli, err);
    if (rc == SL_OK && sl__args_value(&cli->args, &recover_flag)) {
        if (opts.name || *opts.argv)
            return sl_fail(err, SL_EINVAL, "--recover runs no agent, and every run recovers first");
        return sl_agent_recover(opts.repo, opts.on_event, opts.context, err);
    }
    if (rc == SL_OK)
        rc = read_prompt(&prompt, &cli->args, err);
    opts.prompt = sl__buffer_bytes(&prompt);
    if (rc == SL_OK)
        rc = run_agent(&result, opts, cli, err);
    if (result) {
        sl_status printed = sl__agent_print_result(&cli->console, result, rc == SL_OK ? err : NULL);

        rc = rc == SL_OK ? printed : rc;
    }
    sl_agent_result_free(result);
    sl__buffer_free(&prompt);
    return rc;
}

const struct sl__subcommand sl__agent_command = {
    .name = "agent",
    .operands = "[-- PROGRAM [ARGUMENT...]]",
    .summary = "Run a coding agent on a git repository",
    .details = "Name an agent with --agent, or give any program after --. Its progress goes to\n"
               "stderr, and its commits and diff to stdout. Work that is not merged stays on a\n"
               "branch. --set takes only keys under `sandbox`. docs/agents.md has more.\n"
               "\n"
               "Example:\n"
               "  sandloop agent --agent claude-code --prompt 'Make the tests pass'\n",
    .flags = (const struct sl__flag *const[]){&prompt_flag,     &prompt_file_flag,
                                              &agent_flag,      &model_flag,
                                              &repo_flag,       &strategy_flag,
                                              &branch_flag,     &isolated_flag,
                                              &iterations_flag, &signal_flag,
                                              &timeout_flag,    &idle_flag,
                                              &env_flag,        &secret_flag,
                                              &sl__keep_flag,   &recover_flag,
                                              &sl__set_flag,    &sl__provider_flag,
                                              &sl__image_flag,  &sl__profile_flag,
                                              &sl__json_flag,   NULL},
    .most_operands = SIZE_MAX,
    .run = agent,
};
