#include "sweep/command_keys.h"

#include "formats/units.h"

#include <stdlib.h>

static struct sl__entries read_entries(struct sl__keys *keys, const struct sl__value *value,
                                       struct sl__entry (*read_one)(struct sl__keys *,
                                                                    const struct sl__value *))
{
    const struct sl__value *map = sl__key_map(keys, value, NULL);
    struct sl__entries entries = {
        sl__arena_alloc(keys->arena, sl__value_count(map), sizeof *entries.items)};

    SL_VALUE_EACH (member, entries.items ? map : NULL) {
        entries.items[entries.count] = read_one(keys, member);
        entries.items[entries.count++].place = member->place;
    }
    return entries;
}

static struct sl__entry read_copy(struct sl__keys *keys, const struct sl__value *member)
{
    struct sl__entry copy = {sl__key_text(keys, sl__key_name(keys, member))};

    copy.host_path = sl__key_host_path(keys, member, sl__key_text(keys, member));
    return copy;
}

static struct sl__entry read_file(struct sl__keys *keys, const struct sl__value *member)
{
    struct sl__entry file = {sl__key_text(keys, sl__key_name(keys, member))};

    file.text = sl__key_template(keys, member);
    return file;
}

/* An argument or a variable's value. */
static const struct sl__template *read_word(struct sl__keys *keys, const struct sl__value *value)
{
    if (strlen(value->text.data) != value->text.size)
        sl__key_fail(keys, value, "Pass it in a file or on stdin.",
                     "an argument or a variable cannot hold a NUL character");
    return sl__key_template(keys, value);
}

static struct sl__entry read_variable(struct sl__keys *keys, const struct sl__value *member)
{
    struct sl__entry variable = {sl__key_variable(keys, sl__key_name(keys, member))};

    variable.text = read_word(keys, member);
    return variable;
}

struct sl__entries sl__key_copies(struct sl__keys *keys, const struct sl__value *value)
{
    return read_entries(keys, value, read_copy);
}

struct sl__entries sl__key_files(struct sl__keys *keys, const struct sl__value *value)
{
    return read_entries(keys, value, read_file);
}

struct sl__entries sl__key_env(struct sl__keys *keys, const struct sl__value *value)
{
    return read_entries(keys, value, read_variable);
}

const char *const *sl__key_secrets(struct sl__command_reading *reading,
                                   const struct sl__value *value)
{
    struct sl__keys *keys = reading->keys;
    const struct sl__value *list = sl__key_list(keys, value);
    const char **pairs = sl__arena_alloc(keys->arena, sl__value_count(list) + 1, sizeof *pairs);
    size_t count = 0;

    SL_VALUE_EACH (item, pairs ? list : NULL) {
        const char *name = sl__key_variable(keys, item);
        const char *secret = name ? getenv(name) : NULL;

        if (secret && *secret)
            pairs[count++] = sl__arena_printf(keys->arena, "%s=%s", name, secret);
        else if (name)
            sl__key_fail(keys, item, "Export that variable before you start sandloop.",
                         "the secret %.80s is %s", name, secret ? "empty" : "not set");
    }
    sl__buffer_append(&reading->secrets, pairs, count * sizeof *pairs);
    return pairs;
}

static void read_program(struct sl__job_command *command, struct sl__keys *keys,
                         const struct sl__value *value)
{
    size_t count = 0;

    if (value->kind != SL_VALUE_LIST) {
        command->shell = sl__key_fixed(keys, value,
                                       "In a shell line, data would become code. Put the field in "
                                       "env, as NAME: \"{{field}}\", and write \"$NAME\" here; or "
                                       "give the command as a list.");
        return;
    }
    if (!value->first)
        sl__key_fail(keys, value, "Name a program.", "the command is an empty list");
    command->argv = sl__arena_alloc(keys->arena, sl__value_count(value) + 1, sizeof(void *));
    SL_VALUE_EACH (item, command->argv ? value : NULL)
        command->argv[count++] = read_word(keys, item);
}

static struct sl__job_command read_command(struct sl__command_reading *reading,
                                           const struct sl__value *value)
{
    static const char *const known[] = {"run",   "user",    "cwd",     "env",
                                        "stdin", "timeout", "secrets", NULL};
    struct sl__keys *keys = reading->keys;
    struct sl__job_command command = reading->defaults;

    command.place = value->place;
    if (value->kind != SL_VALUE_MAP) {
        read_program(&command, keys, value);
        return command;
    }

    const struct sl__value *map = sl__key_map(keys, value, known);
    if (sl__value_get(map, "run"))
        read_program(&command, keys, sl__value_get(map, "run"));
    else
        sl__key_fail(keys, value, "Add run: with a list or a shell line.",
                     "this command has nothing to run");
    command.user = sl__key_text(keys, sl__value_get(map, "user"));
    command.cwd = sl__key_text(keys, sl__value_get(map, "cwd"));
    command.env = sl__key_env(keys, sl__value_get(map, "env"));
    command.secrets = sl__key_secrets(reading, sl__value_get(map, "secrets"));
    if (sl__value_get(map, "stdin"))
        command.input = sl__key_template(keys, sl__value_get(map, "stdin"));
    if (sl__value_get(map, "timeout"))
        command.timeout_ms = sl__key_duration(keys, sl__value_get(map, "timeout"));
    return command;
}

/* As a list of commands, [gcc, main.c] would quietly fail every sample. */
static void doubt_single_words(struct sl__keys *keys, const struct sl__value *list)
{
    bool single_words = sl__value_count(list) > 1;

    SL_VALUE_EACH (item, list) {
        single_words &= sl__value_has_text(item) && !strpbrk(item->text.data, " \t\n");
        if (item->text.data[0] == '-')
            sl__key_fail(keys, item, "One command with arguments is [[program, argument]].",
                         "this is a list of commands, and \"%.80s\" is not one", item->text.data);
    }
    if (single_words)
        sl__key_warn(keys, list,
                     "each word of %s runs as a command of its own; one command with arguments is "
                     "[[program, argument]]",
                     list->key.data);
}

struct sl__job_commands sl__key_commands(struct sl__command_reading *reading,
                                         const struct sl__value *value)
{
    const struct sl__value *list = sl__key_list(reading->keys, value);
    struct sl__job_commands commands = {
        sl__arena_alloc(reading->keys->arena, sl__value_count(list), sizeof *commands.items)};

    doubt_single_words(reading->keys, list);
    SL_VALUE_EACH (item, commands.items ? list : NULL)
        commands.items[commands.count++] = read_command(reading, item);
    return commands;
}

sl_status sl__exit_code_parse(int *out, const char *text)
{
    uint64_t code = 0;

    if (sl__count_parse(&code, text, NULL) != SL_OK || code > UINT8_MAX)
        return SL_EINVAL;
    *out = (int)code;
    return SL_OK;
}

static struct sl__pass read_pass(struct sl__keys *keys, const struct sl__value *value)
{
    static const char *const known[] = {"exit", "stdout_contains", "stdout_equals", "compare",
                                        NULL};
    static const char *const modes[] = {
        [SL_COMPARE_EXACT] = "exact",
        [SL_COMPARE_LINES] = "lines",
        [SL_COMPARE_TOKENS] = "tokens",
        NULL,
    };
    const struct sl__value *map = sl__key_map(keys, value, known);
    const struct sl__value *exit_code = sl__value_get(map, "exit");
    const struct sl__value *compare = sl__value_get(map, "compare");
    struct sl__pass pass = {sl__key_template(keys, exit_code), .given = map != NULL};

    pass.contains = sl__key_template(keys, sl__value_get(map, "stdout_contains"));
    pass.equals = sl__key_template(keys, sl__value_get(map, "stdout_equals"));
    pass.compare = (enum sl__compare)sl__key_choice(keys, compare, modes);
    if (compare && !pass.equals)
        sl__key_fail(keys, compare, "Add stdout_equals, or remove compare.",
                     "compare has nothing to compare");
    if (pass.exit_code && pass.exit_code->first_field.size == 0 &&
        sl__exit_code_parse(&(int){0}, exit_code->text.data) != SL_OK)
        sl__key_fail(keys, exit_code, "Write a number from 0 to 255.",
                     "\"%.80s\" is not an exit code", exit_code->text.data);
    return pass;
}

struct sl__job_commands sl__key_run(struct sl__command_reading *reading,
                                    const struct sl__value *parent, const char *whose)
{
    struct sl__keys *keys = reading->keys;
    const struct sl__value *value = sl__value_get(parent, "run");
    const struct sl__template *input = sl__key_template(keys, sl__value_get(parent, "stdin"));
    struct sl__job_command *command = sl__arena_alloc(keys->arena, 1, sizeof *command);

    if (!value)
        sl__key_fail(keys, parent, "Add one, such as run: [python3, main.py].",
                     "%s has no run command", whose);
    if (!value || !command)
        return (struct sl__job_commands){0};
    *command = read_command(reading, value);
    command->pass = read_pass(keys, sl__value_get(parent, "pass"));
    if (!command->input)
        command->input = input;
    return (struct sl__job_commands){command, 1};
}

const char *const *sl__key_all_secrets(struct sl__command_reading *reading,
                                       const struct sl__value *value)
{
    struct sl__keys *keys = reading->keys;
    bool any_given = reading->secrets.size > 0;

    sl__key_secrets(reading, value);
    if (!any_given && reading->secrets.size > 0)
        sl__key_warn(keys, value,
                     "these secrets are masked, but no command gets them; one that needs a secret "
                     "must list it, as in {run: ..., secrets: [NAME]}");

    sl_bytes pointers = sl__buffer_bytes(&reading->secrets);
    void *all = sl__arena_alloc(keys->arena, 1, pointers.size + sizeof(char *));
    keys->arena->failed |= reading->secrets.status != SL_OK;
    return all ? memcpy(all, pointers.data, pointers.size) : NULL;
}
