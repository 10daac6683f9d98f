#include "completion.h"
#include "manual.h"

#include <stdio.h>

static void put_offer(struct offer offer)
{
    if (offer.kind == OFFER_WORDS)
        printf("words='%s' ;;\n", offer.words);
    else
        printf("compopt -o %s ;;\n", offer.kind == OFFER_FILES ? "default" : "dirnames");
}

static void write_menu(const char *typed, const struct choice *choices)
{
    printf("    ' %s')\n        words='", typed);
    for (; choices->word; choices++)
        printf("%s ", choices->word);
    printf("'\n        [[ $word != -* ]] || words='--help%s' ;;\n", *typed ? "" : " --version");
}

/* It matches "PREVIOUS WORD": a flag's value, a flag, or else an operand. */
static void write_command(const struct sl__subcommand *command, const struct option *options,
                          struct offer operands)
{
    printf("    ' %s '*)\n        case \"$previous $word\" in\n", command->name);
    for (const struct option *option = options; option->flag; option++) {
        if (!option->flag->value)
            continue;
        printf("        '%s '*", option->flag->name);
        if (option->flag->alias)
            printf(" | '%s '*", option->flag->alias);
        printf(") ");
        put_offer(option->value);
    }
    printf("        *' -'*) words='");
    for (const struct option *option = options; option->flag; option++)
        printf("%s ", option->flag->name);
    printf("' ;;\n        *) ");
    put_offer(operands);
    puts("        esac ;;");
}

void write_bash_completion(void)
{
    puts("# bash completion for sandloop " SL_VERSION "\n"
         "_sandloop() {\n"
         "    local IFS=$' \\n' word=$2 previous=$3 words=\n"
         "    local typed=\"${COMP_WORDS[*]:0:COMP_CWORD} \"\n"
         "\n"
         "    # bash makes three words of --flag=value.\n"
         "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case ${typed#\"${COMP_WORDS[0]}\"} in\n"
         "    *' -- '*) compopt -o default ;;");
    write_completions(&(struct shell){write_menu, write_command});
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "}\n"
         "complete -F _sandloop sandloop");
}
