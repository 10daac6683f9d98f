#include "completion.h"
#include "manual.h"

#include <stdio.h>
#include <string.h>

/* Inside single quotes, as a field of a specification, which zsh evaluates once more. */
static void put_field(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\''");
        else
            printf("%s%c", strchr("\\[]:`$", *text) ? "\\" : "", *text);
    }
}

static void put_action(struct offer offer)
{
    if (offer.kind != OFFER_WORDS)
        printf(":_files%s", offer.kind == OFFER_FOLDERS ? " -/" : "");
    else
        printf(":(%s)", offer.words);
}

static void write_menu(const char *typed, const struct choice *choices)
{
    printf("' %s')\n    choices=(\n", typed);
    for (; choices->word; choices++) {
        printf("        '%s%s", choices->word, *choices->summary ? ":" : "");
        put_field(choices->summary);
        puts("'");
    }
    printf("    )\n    [[ $PREFIX != -* ]] || choices=(--help%s)\n", *typed ? "" : " --version");
    puts("    _describe command choices ;;");
}

static void put_option(const struct option *option, const char *name, const char *joiner)
{
    const struct sl__flag *flag = option->flag;

    if (flag->repeats)
        printf(" \\\n        '*");
    else
        printf(" \\\n        '(%s %s)", flag->name, flag->alias ? flag->alias : "");
    printf("%s%s[", name, flag->value ? joiner : "");
    put_field(flag->help);
    putchar(']');
    if (flag->value) {
        putchar(':');
        put_field(flag->value);
        put_action(option->value);
    }
    putchar('\'');
}

static void write_command(const struct sl__subcommand *command, const struct option *options,
                          struct offer operands)
{
    int depth = strchr(command->name, ' ') ? 2 : 1;

    printf("' %s '*)\n    shift %d words\n    ((CURRENT -= %d))\n    _arguments -S", command->name,
           depth, depth);
    for (; options->flag; options++) {
        put_option(options, options->flag->name, "=");
        if (options->flag->alias)
            put_option(options, options->flag->alias, "+");
    }
    if (command->most_operands > 0) {
        printf(" \\\n        '%s:", command->most_operands > 1 ? "*" : "");
        put_field(command->operands);
        put_action(operands);
        putchar('\'');
    }
    puts(" ;;");
}

void write_zsh_completion(void)
{
    puts("#compdef sandloop\n"
         "# zsh completion for sandloop " SL_VERSION "\n"
         "local typed=\"${(j: :)words[1,CURRENT-1]} \"\n"
         "local -a choices\n"
         "\n"
         "case ${typed#\"$words[1]\"} in");
    write_completions(&(struct shell){write_menu, write_command});
    puts("esac");
}
