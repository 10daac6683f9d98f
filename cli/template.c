/* sandloop template list, show and build */
#include "cli/commands.h"
#include "cli/options.h"
#include "feedback/escape.h"
#include "formats/units.h"
#include "providers/docker/recipe_image.h"
#include "runtime/error.h"
#include "sweep/recipe_file.h"

#include <inttypes.h>

#define USUAL_BUILD_MS ((uint64_t)60 * 60 * 1000)

static const struct sl__flag dockerfile_flag = {"--dockerfile",
                                                .help = "print the Dockerfile that it comes to"};
static const struct sl__flag builder_flag = {"--provider", .value = "NAME",
                                             .help = "where to build: docker, podman or e2b"};
static const struct sl__flag name_flag = {"--name", .value = "NAME[:TAG]",
                                          .help = "what to call it (default: sandloop-TEMPLATE)"};
static const struct sl__flag timeout_flag = {"--timeout", .value = "DURATION",
                                             .help = "how long to wait for it (default: 1h)"};

static const char *const action_names[] = {
    [SL_RECIPE_USER] = "user", [SL_RECIPE_WORKDIR] = "workdir", [SL_RECIPE_ENV] = "env",
    [SL_RECIPE_COPY] = "copy", [SL_RECIPE_RUN] = "run",
};

/* ---- list ---- */

static sl_status list(struct sl__cli *cli, sl_error *err)
{
    struct sl__console *console = &cli->console;
    struct sl__json_writer json = sl__console_json(console);
    const struct sl__agent_template *agent = sl__agent_templates;

    if (!console->json) {
        for (; agent->name; agent++)
            sl__buffer_printf(&console->text, "%-12s %-12.12s %s\n", agent->name, agent->version,
                              agent->summary);
        return sl__console_print(console, err);
    }
    sl__json_begin_array(&json, NULL);
    for (; agent->name; agent++) {
        sl__console_begin_object(&json);
        sl__json_string(&json, "name", agent->name);
        sl__json_string(&json, "version", agent->version);
        sl__json_string(&json, "summary", agent->summary);
        sl__json_end_object(&json);
    }
    sl__json_end_array(&json);
    return sl__console_print(console, err);
}

/* ---- show ---- */

static void put_step_json(struct sl__json_writer *json, const struct sl__recipe_step *step)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "action", action_names[step->action]);
    sl__json_string(json, "user", step->user);
    if (step->path)
        sl__json_string(json, "path", step->path);
    if (step->source)
        sl__json_string(json, "source", step->source);
    if (step->action == SL_RECIPE_ENV)
        sl__json_string(json, "name", step->name);
    if (step->text)
        sl__json_string(json, step->action == SL_RECIPE_ENV ? "value" : "command", step->text);
    sl__json_end_object(json);
}

static void put_json(struct sl__json_writer *json, const struct sl__recipe *recipe)
{
    sl__console_begin_object(json);
    sl__json_string(json, "name", recipe->name);
    sl__json_string(json, "base", recipe->base);
    sl__json_begin_object(json, "e2b");
    if (recipe->e2b.base)
        sl__json_string(json, "base", recipe->e2b.base);
    if (recipe->e2b.cpus)
        sl__json_uint(json, "cpus", recipe->e2b.cpus);
    if (recipe->e2b.memory_bytes)
        sl__json_uint(json, "memory_bytes", recipe->e2b.memory_bytes);
    sl__json_end_object(json);
    sl__json_begin_array(json, "steps");
    for (const struct sl__recipe_step *step = recipe->steps; step; step = step->next)
        put_step_json(json, step);
    sl__json_end_array(json);
    sl__json_end_object(json);
}

/* Each line of `text`, which may be NULL, in the second column. */
static void put_row(struct sl__cli *cli, const char *label, const char *text)
{
    for (; text && *text; label = "") {
        size_t length = strcspn(text, "\n");

        sl__buffer_printf(&cli->console.text, "%-12s", label);
        sl__escape(&cli->console.text, sl__arena_bytes(&cli->arena, (sl_bytes){text, length}));
        sl__buffer_puts(&cli->console.text, "\n");
        text += length + (text[length] != '\0');
    }
}

static void put_lines(struct sl__cli *cli, const struct sl__recipe *recipe)
{
    struct sl__arena *arena = &cli->arena;
    const char *user = NULL;

    put_row(cli, "name", recipe->name);
    put_row(cli, "base", recipe->base);
    put_row(cli, "e2b.base", recipe->e2b.base);
    if (recipe->e2b.cpus)
        put_row(cli, "e2b.cpus", sl__arena_printf(arena, "%" PRIu64, recipe->e2b.cpus));
    if (recipe->e2b.memory_bytes)
        put_row(cli, "e2b.memory", sl__size_text(recipe->e2b.memory_bytes).text);
    for (const struct sl__recipe_step *step = recipe->steps; step; step = step->next) {
        const char *text = step->path ? step->path : step->text;

        if (step->action == SL_RECIPE_USER)
            text = user = step->user;
        else if (step->action == SL_RECIPE_ENV)
            text = sl__arena_printf(arena, "%s=%s", step->name, step->text);
        else if (step->action == SL_RECIPE_COPY)
            text = sl__arena_printf(arena, "%s to %s", step->source, step->path);
        else if (!sl__same(step->user, user))
            text = sl__arena_printf(arena, "(as %s) %s", step->user, step->text);
        put_row(cli, action_names[step->action], text);
    }
}

static sl_status put_dockerfile(struct sl__console *console, const struct sl__recipe *recipe,
                                sl_error *err)
{
    struct sl__json_writer json = sl__console_json(console);
    struct sl__buffer text = {0};
    sl_status rc = sl__recipe_dockerfile(console->json ? &text : &console->text, recipe, err);

    if (console->json) {
        sl__console_begin_object(&json);
        sl__json_bytes(&json, "dockerfile", sl__buffer_bytes(&text));
        sl__json_end_object(&json);
    }
    sl__buffer_free(&text);
    return rc;
}

static sl_status show(struct sl__cli *cli, sl_error *err)
{
    struct sl__json_writer json = sl__console_json(&cli->console);
    struct sl__recipe recipe;
    sl_status rc = sl__recipe_load(&recipe, &cli->arena, cli->args.operands[0], err);

    if (rc != SL_OK)
        return rc;
    if (sl__args_value(&cli->args, &dockerfile_flag))
        rc = put_dockerfile(&cli->console, &recipe, err);
    else if (cli->console.json)
        put_json(&json, &recipe);
    else
        put_lines(cli, &recipe);
    if (rc == SL_OK && cli->arena.failed)
        rc = sl__no_memory(err);
    return rc == SL_OK ? sl__console_print(&cli->console, err) : rc;
}

/* ---- build ---- */

/* A profile shows only the latest line of other work. Here the log is what the user came for. */
static void show_log(void *context, const sl_event *event)
{
    const struct sl__console *console = context;
    struct sl__buffer line = {0};

    if (event->kind != SL_EVENT_PROGRESS) {
        sl_sink_emit(sl__profile_sink(console->profile), event);
        return;
    }
    if (console->kind == SL_PROFILE_HUMAN) {
        sl__escape(&line, event->message);
    } else {
        sl__buffer_puts(&line, "sandloop log");
        sl__escape_field(&line, "message", event->message);
    }
    if (sl__buffer_puts(&line, "\n") == SL_OK)
        sl__port_write(console->err, sl__buffer_bytes(&line), SL_FOREVER);
    sl__buffer_free(&line);
}

static sl_status print_name(struct sl__console *console, const char *name, sl_error *err)
{
    struct sl__json_writer json = sl__console_json(console);

    sl__console_end_progress(console);
    if (console->json) {
        sl__console_begin_object(&json);
        sl__json_string(&json, "image", name);
        sl__json_end_object(&json);
    } else {
        sl__buffer_puts(&console->text, name);
    }
    return sl__console_print(console, err);
}

static sl_status build(struct sl__cli *cli, sl_error *err)
{
    const char *provider = sl__args_value(&cli->args, &builder_flag);
    struct sl__recipe recipe;
    struct sl__recipe_order order = {&recipe, sl__args_value(&cli->args, &name_flag)};
    uint64_t timeout_ms = USUAL_BUILD_MS;
    sl_status rc =
        sl__option_amount(&timeout_ms, &cli->args, &timeout_flag, sl__duration_parse, err);

    if (rc == SL_OK)
        rc = sl__recipe_load(&recipe, &cli->arena, cli->args.operands[0], err);
    if (rc != SL_OK)
        return rc;
    if (!provider) {
        sl_fail(err, SL_EINVAL, "`template build` needs --provider");
        sl__error_suggest(err, "Choose docker, podman or e2b.");
        return SL_EINVAL;
    }
    order.name = order.name ? order.name : recipe.name;
    order.deadline = sl_after_ms(timeout_ms);
    rc = sl_sink_open(&order.origin.sink, show_log, &cli->console, err);
    if (rc == SL_OK)
        rc = sl__recipe_build(provider, &order, err);
    sl_sink_close(order.origin.sink);
    return rc == SL_OK ? print_name(&cli->console, order.name, err) : rc;
}

const struct sl__subcommand sl__template_list_command = {
    .name = "template list",
    .operands = "",
    .summary = "List the built-in templates",
    .flags = (const struct sl__flag *const[]){&sl__json_flag, NULL},
    .run = list,
};

const struct sl__subcommand sl__template_show_command = {
    .name = "template show",
    .operands = "TEMPLATE",
    .summary = "Show a template's steps, with those it extends",
    .details = "TEMPLATE is a built-in template's name, or a YAML file.\n",
    .flags = (const struct sl__flag *const[]){&dockerfile_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = show,
};

const struct sl__subcommand sl__template_build_command = {
    .name = "template build",
    .operands = "TEMPLATE",
    .summary = "Build a template on E2B, or as a container image",
    .details = "TEMPLATE is a built-in template's name, or a YAML file. The log goes to stderr,\n"
               "and the name to give to --image goes to stdout.\n",
    .flags = (const struct sl__flag *const[]){&builder_flag, &name_flag, &timeout_flag,
                                              &sl__profile_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = build,
};
