#include "cli/help.h"

#include <stdio.h>

const struct sl__flag sl__help_flag = {"--help", "-h", .help = "show this"};

void sl__help_overview(struct sl__buffer *out, const struct sl__subcommand *const *commands)
{
    sl__buffer_puts(out, "sandloop " SL_HELP_PURPOSE ".\n"
                         "\n"
                         "Usage: sandloop COMMAND [FLAGS] [ARGUMENTS]\n"
                         "\n"
                         "Commands:\n");
    for (; *commands; commands++)
        sl__buffer_printf(out, "  %-16s %s\n", (*commands)->name, (*commands)->summary);
    sl__buffer_puts(out, "\n"
                         "`sandloop COMMAND --help` tells more, and `sandloop --version` the "
                         "version.\n");
}

static void put_flag(struct sl__buffer *out, const struct sl__flag *flag)
{
    char usage[64];

    snprintf(usage, sizeof usage, "%s %s", flag->name, flag->value ? flag->value : "");
    sl__buffer_printf(out, "  %2s%c %-20s %s%s\n", flag->alias ? flag->alias : "",
                      flag->alias ? ',' : ' ', usage, flag->help,
                      flag->repeats ? " (repeatable)" : "");
}

void sl__help_command(struct sl__buffer *out, const struct sl__subcommand *command)
{
    sl__buffer_printf(out, "%s.\n\nUsage: sandloop %s [FLAGS]%s%s\n\nFlags:\n", command->summary,
                      command->name, *command->operands ? " " : "", command->operands);
    for (const struct sl__flag *const *flag = command->flags; *flag; flag++)
        put_flag(out, *flag);
    put_flag(out, &sl__help_flag);
    if (command->details)
        sl__buffer_printf(out, "\n%s", command->details);
}
