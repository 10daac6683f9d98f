#include "completion.h"
#include "manual.h"

#include <stdio.h>

static void end_with_description(const char *text)
{
    printf(" -d '");
    for (; *text; text++)
        printf("%s%c", *text == '\'' || *text == '\\' ? "\\" : "", *text);
    puts("'");
}

static void put_offer(struct offer offer)
{
    if (offer.kind == OFFER_FILES)
        printf(" -F");
    else if (offer.kind == OFFER_FOLDERS)
        printf(" -f -a '(__fish_complete_directories)'");
    else
        printf(" -f -a '%s'", offer.words);
}

static void write_menu(const char *typed, const struct choice *choices)
{
    for (; choices->word; choices++) {
        printf("complete -c sandloop -n '__sandloop_after \" %s\"' -a %s", typed, choices->word);
        end_with_description(choices->summary);
    }
    printf("complete -c sandloop -n '__sandloop_after \" %s\"' -l help%s\n", typed,
           *typed ? "" : " -l version");
}

static void begin_rule(const struct sl__subcommand *command)
{
    printf("complete -c sandloop -n '__sandloop_after \" %s *\"'", command->name);
}

static void write_command(const struct sl__subcommand *command, const struct option *options,
                          struct offer operands)
{
    for (; options->flag; options++) {
        const struct sl__flag *flag = options->flag;

        begin_rule(command);
        printf(" -l %s", flag->name + 2);
        if (flag->alias)
            printf(" -s %s", flag->alias + 1);
        if (flag->value) {
            printf(" -r");
            put_offer(options->value);
        }
        end_with_description(flag->help);
    }
    begin_rule(command);
    put_offer(operands);
    putchar('\n');
}

void write_fish_completion(void)
{
    puts("# fish completion for sandloop " SL_VERSION "\n"
         "function __sandloop_after --argument-names pattern\n"
         "    set --local typed (commandline -opc) ''\n"
         "    set typed[1] ''\n"
         "    string match --quiet -- $pattern \"$typed\"\n"
         "end\n"
         "\n"
         "complete -c sandloop -f");
    write_completions(&(struct shell){write_menu, write_command});
}
