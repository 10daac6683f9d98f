#include "cli/args.h"

#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sweep/guess.h"

struct sl__given_flag {
    const struct sl__flag *flag;
    const char *value;
};

struct parser {
    struct sl__args *args;
    struct sl__arena *arena;
    const char *const *next;
};

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static bool asks_for_help(const char *word)
{
    return sl__same(word, "--help") || sl__same(word, "-h");
}

/* What follows `word` in the name of a command of that group, or NULL. */
static const char *name_in_group(const struct sl__subcommand *command, const char *word)
{
    size_t length = strlen(word);

    return strncmp(command->name, word, length) == 0 && command->name[length] == ' '
               ? command->name + length + 1
               : NULL;
}

static sl_status unknown_command(const struct sl__subcommand *const *commands, const char *group,
                                 const char *word, struct sl__arena *arena, sl_error *err)
{
    struct sl__guess guess = {.wrong = sl__text(word)};

    if (is_flag(word)) {
        sl_fail(err, SL_EINVAL, "expected a command before `%s`", word);
        sl__error_suggest(err, "Flags follow the command; `sandloop --help` lists the commands.");
        return SL_EINVAL;
    }
    for (const char *previous = NULL; *commands; commands++) {
        const char *rest = group ? name_in_group(*commands, group) : (*commands)->name;
        const char *name =
            rest ? sl__arena_bytes(arena, (sl_bytes){rest, strcspn(rest, " ")}) : NULL;

        if (name && !sl__same(name, previous))
            sl__guess_try(&guess, name);
        previous = name;
    }
    sl_fail(err, SL_EINVAL, "there is no command \"%s%s%s\"", group ? group : "", group ? " " : "",
            word);
    sl__guess_suggest(&guess, "commands", err);
    return SL_EINVAL;
}

/* Leaves no command, and no error, where the words only ask for the overview or the version. */
static sl_status take_command(struct parser *parser, const struct sl__subcommand *const *commands,
                              sl_error *err)
{
    const char *first = parser->next[0];
    bool is_group = false;

    parser->args->wants_version = sl__same(first, "--version") || sl__same(first, "-V");
    parser->args->wants_help |= asks_for_help(first);
    if (!first || parser->args->wants_version || asks_for_help(first))
        return SL_OK;

    const char *second = parser->next[1];
    for (const struct sl__subcommand *const *command = commands; *command; command++) {
        const char *own_name = name_in_group(*command, first);

        is_group |= own_name != NULL;
        if (sl__same((*command)->name, first) || sl__same(own_name, second)) {
            parser->args->command = *command;
            parser->next += own_name ? 2 : 1;
            return SL_OK;
        }
    }
    if (!is_group)
        return unknown_command(commands, NULL, first, parser->arena, err);
    parser->args->wants_help |= asks_for_help(second);
    if (!second || asks_for_help(second))
        return SL_OK;
    return unknown_command(commands, first, second, parser->arena, err);
}

/* Names are compared without their dashes, which would make any two look alike. */
static sl_status unknown_flag(const struct sl__subcommand *command, const char *name, sl_error *err)
{
    struct sl__guess guess = {.wrong = sl__text(name + strspn(name, "-"))};

    for (const struct sl__flag *const *flag = command->flags; *flag; flag++)
        sl__guess_try(&guess, (*flag)->name + 2);
    sl__guess_try(&guess, "help");
    sl_fail(err, SL_EINVAL, "`%s` has no flag %s", command->name, name);
    if (guess.best)
        sl__error_suggest(err, "Did you mean --%s?", guess.best);
    else
        sl__error_suggest(err, "`sandloop %s --help` lists its flags.", command->name);
    return SL_EINVAL;
}

static sl_status misused(const struct sl__subcommand *command, const char *subject,
                         const char *complaint, sl_error *err)
{
    sl_fail(err, SL_EINVAL, "`%s` %s", subject, complaint);
    sl__error_suggest(err, "See `sandloop %s --help`.", command->name);
    return SL_EINVAL;
}

/* "--name", "--name VALUE", "--name=VALUE", "-n VALUE" or "-nVALUE". */
static sl_status take_flag(struct parser *parser, const char *word, sl_error *err)
{
    struct sl__args *args = parser->args;
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *name = sl__arena_bytes(parser->arena, (sl_bytes){word, length});
    const char *value = word[length] ? word + length + (word[length] == '=') : NULL;
    const struct sl__flag *const *found = args->command->flags;

    if (!name)
        return sl__no_memory(err);
    while (*found && !sl__same((*found)->name, name) && !sl__same((*found)->alias, name))
        found++;
    const struct sl__flag *flag = *found;
    if (!flag)
        return unknown_flag(args->command, word[1] == '-' ? name : word, err);

    if (!flag->value && value)
        return misused(args->command, name, "takes no value", err);
    if (flag->value && !value && *parser->next && strncmp(*parser->next, "--", 2) != 0)
        value = *parser->next++;
    if (flag->value && (!value || !*value))
        return misused(args->command, name, "needs a value", err);
    if (!flag->repeats && sl__args_value(args, flag))
        return misused(args->command, name, "was given twice", err);
    args->settings[args->setting_count++] = (struct sl__given_flag){flag, value ? value : ""};
    return SL_OK;
}

static sl_status count_operands(const struct sl__args *args, sl_error *err)
{
    const struct sl__subcommand *command = args->command;
    size_t count = sl__strings_count(args->operands);

    if (count > command->most_operands)
        return misused(command, args->operands[command->most_operands], "is an argument too many",
                       err);
    if (count >= command->least_operands)
        return SL_OK;
    sl_fail(err, SL_EINVAL, "`%s` needs an argument", command->name);
    sl__error_suggest(err, "Usage: sandloop %s [FLAGS] %s", command->name, command->operands);
    return SL_EINVAL;
}

/* Goes on after a mistake, since a later --json or --help says how to answer it. */
static sl_status take_rest(struct parser *parser, const char **operands, sl_error *err)
{
    bool flags_ended = false;
    sl_status first_failure = SL_OK;

    while (*parser->next) {
        const char *word = *parser->next++;

        if (flags_ended || !is_flag(word)) {
            *operands++ = word;
            flags_ended |= parser->args->command->wraps_a_program;
        } else if (sl__same(word, "--")) {
            flags_ended = true;
        } else if (asks_for_help(word)) {
            parser->args->wants_help = true;
        } else if (first_failure == SL_OK) {
            first_failure = take_flag(parser, word, err);
        } else {
            take_flag(parser, word, NULL);
        }
    }
    if (parser->args->wants_help)
        return SL_OK;
    return first_failure == SL_OK ? count_operands(parser->args, err) : first_failure;
}

sl_status sl__args_parse(struct sl__args *out, struct sl__arena *arena,
                         const struct sl__subcommand *const *commands, const char *const *words,
                         sl_error *err)
{
    size_t count = sl__strings_count(words);
    const char **operands = sl__arena_alloc(arena, count + 1, sizeof *operands);
    struct parser parser = {out, arena, words};

    *out = (struct sl__args){
        .operands = operands,
        .settings = sl__arena_alloc(arena, count, sizeof *out->settings),
        .wants_help = sl__same(words[0], "help"),
    };
    if (!operands || !out->settings)
        return sl__no_memory(err);
    parser.next += out->wants_help;

    sl_status rc = take_command(&parser, commands, err);
    return rc == SL_OK && out->command ? take_rest(&parser, operands, err) : rc;
}

const char *sl__args_value(const struct sl__args *args, const struct sl__flag *flag)
{
    for (size_t i = 0; i < args->setting_count; i++) {
        if (args->settings[i].flag == flag)
            return args->settings[i].value;
    }
    return NULL;
}

const char **sl__args_values(const struct sl__args *args, const struct sl__flag *flag, size_t spare,
                             struct sl__arena *arena)
{
    const char **values = sl__arena_alloc(arena, args->setting_count + spare + 1, sizeof *values);

    for (size_t i = 0, count = 0; values && i < args->setting_count; i++) {
        if (args->settings[i].flag == flag)
            values[count++] = args->settings[i].value;
    }
    return values;
}
