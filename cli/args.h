/* The command line, parsed against tables. No I/O. */
#ifndef SL_CLI_ARGS_H
#define SL_CLI_ARGS_H

#include "runtime/arena.h"

#include <sandloop/error.h>

struct sl__cli;

struct sl__flag {
    const char *name;  /* "--jobs" */
    const char *alias; /* "-j", or NULL */
    const char *value; /* "N", or NULL for a switch */
    const char *help;
    bool repeats; /* otherwise a second one is refused */
};

struct sl__subcommand {
    const char *name;     /* one word, or a group's and its own: "provider list" */
    const char *operands; /* as the usage line shows them */
    const char *summary;
    const char *details;                 /* the rest of its help, in whole lines */
    const struct sl__flag *const *flags; /* ends with NULL */
    size_t least_operands;
    size_t most_operands;
    bool wraps_a_program; /* its flags end at the first operand, and its own failures are 125 */
    sl_status (*run)(struct sl__cli *cli, sl_error *err);
};

struct sl__args {
    const struct sl__subcommand *command; /* NULL if none was named */
    const char *const *operands;          /* ends with NULL */
    bool wants_help;
    bool wants_version;

    struct sl__given_flag *settings;
    size_t setting_count;
};

/* `words` come without the program's name, and `commands` ends with NULL. *out points into `words`
 * and `arena`. After SL_EINVAL it still holds what was understood. */
sl_status sl__args_parse(struct sl__args *out, struct sl__arena *arena,
                         const struct sl__subcommand *const *commands, const char *const *words,
                         sl_error *err);

/* The flag's value, "" for a switch, or NULL if it was not given. */
const char *sl__args_value(const struct sl__args *args, const struct sl__flag *flag);

/* All of the flag's values, in order, followed by `spare` NULLs and the one that ends the list.
 * NULL means out of memory. */
const char **sl__args_values(const struct sl__args *args, const struct sl__flag *flag, size_t spare,
                             struct sl__arena *arena);

#endif
