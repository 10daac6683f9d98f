#include "completion.h"

#include "cli/commands.h"
#include "cli/help.h"
#include "runtime/util.h"

#include <sandloop/provider.h>

#include <regex.h>
#include <stdlib.h>

static void *needed(void *allocated)
{
    if (!allocated)
        abort();
    return allocated;
}

static struct offer provider_names(struct sl__arena *arena)
{
    const char *names = sl_provider_at(0)->name;

    for (size_t i = 1; sl_provider_at(i); i++)
        names = needed(sl__arena_printf(arena, "%s %s", names, sl_provider_at(i)->name));
    return (struct offer){OFFER_WORDS, names};
}

static struct offer error_codes(struct sl__arena *arena)
{
    const char *codes = sl_status_at(0)->code;

    for (size_t i = 1; sl_status_at(i); i++)
        codes = needed(sl__arena_printf(arena, "%s %s", codes, sl_status_at(i)->code));
    return (struct offer){OFFER_WORDS, codes};
}

/* The words of "a|b" or of "a, b or c". */
static struct offer alternatives(struct sl__arena *arena, const char *list)
{
    char *rest = needed(sl__arena_printf(arena, "%s", list));
    const char *words = "";

    for (const char *word; (word = strsep(&rest, "|, "));) {
        if (*word && !sl__same(word, "or"))
            words = needed(sl__arena_printf(arena, "%s%s%s", words, *words ? " " : "", word));
    }
    return (struct offer){OFFER_WORDS, words};
}

/* The "a, b or c" that is all of `help` or follows its colon, or NULL. */
static const char *list_in(const char *help)
{
    regex_t pattern;
    regmatch_t parts[3];

    if (regcomp(&pattern, "(^|: )(([a-z0-9-]+, )*[a-z0-9-]+ or [a-z0-9-]+)$", REG_EXTENDED) != 0)
        abort();

    bool found = regexec(&pattern, help, SL_COUNT(parts), parts, 0) == 0;
    regfree(&pattern);
    return found ? help + parts[2].rm_so : NULL;
}

static struct offer value_of(struct sl__arena *arena, const struct sl__flag *flag)
{
    const char *value = flag->value ? flag->value : "";
    const char *list = strchr(value, '|') ? value : list_in(flag->help);

    if (sl__same(value, "FILE") || sl__same(value, "SRC:DST"))
        return (struct offer){OFFER_FILES};
    if (sl__same(value, "DIR"))
        return (struct offer){OFFER_FOLDERS};
    if (list)
        return alternatives(arena, list);
    return sl__same(flag->name, "--provider") ? provider_names(arena)
                                              : (struct offer){OFFER_WORDS, ""};
}

static struct offer operands_of(struct sl__arena *arena, const struct sl__subcommand *command)
{
    const char *usage = command->operands;

    if (strstr(usage, "DIR") || strstr(usage, "FOLDER") || command == &sl__compare_command)
        return (struct offer){OFFER_FOLDERS};
    if (strstr(usage, "JOB") || strstr(usage, "TEMPLATE") || strstr(usage, "PROGRAM"))
        return (struct offer){OFFER_FILES};
    if (strstr(usage, "CODE"))
        return error_codes(arena);
    if (command == &sl__provider_doctor_command || command == &sl__provider_check_command)
        return provider_names(arena);
    return (struct offer){OFFER_WORDS, ""};
}

static void write_command(const struct shell *shell, struct sl__arena *arena,
                          const struct sl__subcommand *command)
{
    size_t count = 0;

    while (command->flags[count])
        count++;

    struct option *options = needed(sl__arena_alloc(arena, count + 2, sizeof *options));
    for (size_t i = 0; i <= count; i++) {
        const struct sl__flag *flag = i < count ? command->flags[i] : &sl__help_flag;

        options[i] = (struct option){flag, value_of(arena, flag)};
    }
    shell->write_command(command, options, operands_of(arena, command));
}

/* The commands of a group are side by side in the table. A group has no summary. */
static struct choice *choices_after(struct sl__arena *arena, const char *typed)
{
    size_t total = 0;
    size_t count = 0;

    while (sl__commands[total])
        total++;

    struct choice *choices = needed(sl__arena_alloc(arena, total + 1, sizeof *choices));
    for (size_t i = 0; i < total; i++) {
        if (strncmp(sl__commands[i]->name, typed, strlen(typed)) != 0)
            continue;

        const char *rest = sl__commands[i]->name + strlen(typed);
        size_t length = strcspn(rest, " ");
        const char *word = needed(sl__arena_bytes(arena, (sl_bytes){rest, length}));

        if (count == 0 || !sl__same(word, choices[count - 1].word))
            choices[count++] = (struct choice){word, rest[length] ? "" : sl__commands[i]->summary};
    }
    return choices;
}

void write_completions(const struct shell *shell)
{
    struct sl__arena arena = {0};
    const struct choice *first_words = choices_after(&arena, "");

    shell->write_menu("", first_words);
    for (const struct choice *first = first_words; first->word; first++) {
        const char *typed = needed(sl__arena_printf(&arena, "%s ", first->word));

        if (!*first->summary)
            shell->write_menu(typed, choices_after(&arena, typed));
    }
    for (const struct sl__subcommand *const *command = sl__commands; *command; command++)
        write_command(shell, &arena, *command);
    sl__arena_free(&arena);
}
