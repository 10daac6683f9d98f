/* sandloop(1). */
#include "manual.h"

#include "cli/commands.h"
#include "cli/help.h"
#include "providers/builtin.h"

#include <stdio.h>

static const char description[] =
    "sandloop scores model-written code, and tells the code's failures from the\n"
    "infrastructure's. It also runs single commands and coding agents. Sandboxes are Linux\n"
    "namespaces, or come from another of the providers below.\n"
    "\n"
    "Results go to stdout, and progress and errors to stderr. Flags follow the command, as\n"
    "`--flag VALUE` or `--flag=VALUE`. Every command takes `--help`.\n";

static const char exit_status[] =
    "0 means done: failed attempts are results, not errors. An error has a code, which\n"
    "`sandloop explain` says more about, and exits as below. `sandloop exec` has statuses\n"
    "of its own.\n";

static const char see_also[] =
    "The pages named docs/NAME.md, and the examples, are in share/doc/sandloop under the\n"
    "prefix that sandloop is installed in. Start with README.md.\n";

/* Up to the end of the line. What is between backticks becomes bold. */
static void put_text(const char *text)
{
    bool bold = false;

    printf("\\&"); /* or a line that starts with a dot would be a request */
    for (; *text && *text != '\n'; text++) {
        if (*text == '`') {
            bold = !bold;
            printf("\\f%c", bold ? 'B' : 'R');
        } else if (*text == '-') {
            printf("\\-");
        } else if (*text == '\\') {
            printf("\\e");
        } else if (*text == '\'') {
            printf("\\(aq");
        } else {
            putchar(*text);
        }
    }
}

static void put_line(const char *text)
{
    put_text(text);
    putchar('\n');
}

static void put_in_font(char font, const char *text)
{
    printf("\\f%c", font);
    put_text(text);
    printf("\\fR");
}

/* Whole lines, of which the indented ones are kept as they are. */
static void put_paragraphs(const char *text)
{
    bool verbatim = false;

    for (; *text; text = strchr(text, '\n') + 1) {
        if (verbatim != (*text == ' '))
            puts(verbatim ? ".EE" : ".EX");
        verbatim = *text == ' ';
        if (*text == '\n')
            puts(".PP");
        else
            put_line(text);
    }
    if (verbatim)
        puts(".EE");
}

static void put_flag(const struct sl__flag *flag)
{
    puts(".TP");
    if (flag->alias) {
        put_in_font('B', flag->alias);
        printf(", ");
    }
    put_in_font('B', flag->name);
    if (flag->value) {
        putchar(' ');
        put_in_font('I', flag->value);
    }
    putchar('\n');
    put_text(flag->help);
    puts(flag->repeats ? " (repeatable)" : "");
}

static void put_command(const struct sl__subcommand *command)
{
    printf(".SS sandloop %s [FLAGS] ", command->name);
    put_line(command->operands);
    put_text(command->summary);
    puts(".");
    if (command->details) {
        puts(".PP");
        put_paragraphs(command->details);
    }
    for (const struct sl__flag *const *flag = command->flags; *flag; flag++)
        put_flag(*flag);
}

static void put_provider(const struct sl__driver *driver)
{
    const char *lead = ".br\nVariables:";

    printf(".TP\n.B %s\n", driver->info.name);
    put_line(driver->info.summary);
    for (const struct sl__setting *setting = driver->settings; setting->key; setting++) {
        if (setting->variable) {
            printf("%s \\fB%s\\fR", lead, setting->variable);
            lead = ",";
        }
    }
    if (*lead == ',')
        putchar('\n');
}

void write_man_page(void)
{
    puts(".nr HY 0\n" /* a hyphen would seem to be part of a flag or a variable */
         ".TH SANDLOOP 1 \"\" \"sandloop " SL_VERSION "\" \"User Commands\"\n"
         ".ad l\n"
         ".SH NAME\n"
         "sandloop \\- " SL_HELP_PURPOSE "\n"
         ".SH SYNOPSIS\n"
         "\\fBsandloop\\fR \\fICOMMAND\\fR [\\fIFLAGS\\fR] [\\fIARGUMENTS\\fR]\n"
         ".br\n"
         "\\fBsandloop \\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
         ".SH DESCRIPTION");
    put_paragraphs(description);

    puts(".SH COMMANDS");
    for (const struct sl__subcommand *const *command = sl__commands; *command; command++)
        put_command(*command);

    puts(".SH PROVIDERS");
    put_line("`sandloop config` shows each setting, its variable and its value.");
    for (size_t i = 0; sl_provider_at(i); i++)
        put_provider(sl__builtin_driver(sl_provider_at(i)->name));

    puts(".SH EXIT STATUS");
    put_paragraphs(exit_status);
    puts(".PP\n.PD 0");
    for (size_t i = 0; sl_status_at(i); i++) {
        printf(".TP 12\n\\fB%s\\fR %3d\n", sl_status_at(i)->code, sl_status_at(i)->exit_status);
        put_line(sl_status_at(i)->meaning);
    }

    puts(".PD\n.SH SEE ALSO");
    put_paragraphs(see_also);
}
