/* One command line, from its words to its exit status. */
#ifndef SL_CLI_CLI_H
#define SL_CLI_CLI_H

#include "cli/args.h"
#include "cli/console.h"

#include <sandloop/sandloop.h>

/* What a command has to work with. */
struct sl__cli {
    struct sl__args args;
    struct sl__console console;
    struct sl__arena arena; /* lasts as long as the command */
    int exit_status;        /* for a command that returns SL_OK; an error has its own */
};

/* Run `words`, which come without the program's name, and show any error. Waits.
 * Fails only if there is no way to show one. */
sl_status sl__cli_main(int *exit_status, const char *const *words, sl_error *err);

#endif
