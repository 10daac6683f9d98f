/* What to offer at each place of a command line, apart from how a shell is told so. */
#ifndef SL_MANUAL_COMPLETION_H
#define SL_MANUAL_COMPLETION_H

#include "cli/args.h"

struct offer {
    enum {
        OFFER_WORDS,
        OFFER_FILES,
        OFFER_FOLDERS
    } kind;
    const char *words; /* between spaces; may be empty */
};

/* A word that may come next in the name of a command. */
struct choice {
    const char *word; /* NULL ends a list */
    const char *summary;
};

struct option {
    const struct sl__flag *flag; /* NULL ends a list */
    struct offer value;
};

struct shell {
    /* `typed` is what comes between "sandloop " and the choice: "", or a group and a space. */
    void (*write_menu)(const char *typed, const struct choice *choices);
    void (*write_command)(const struct sl__subcommand *command, const struct option *options,
                          struct offer operands);
};

/* Has `shell` write each menu and each command. */
void write_completions(const struct shell *shell);

#endif
