/* The text of --help, made from the tables that the parser uses. */
#ifndef SL_CLI_HELP_H
#define SL_CLI_HELP_H

#include "cli/args.h"
#include "runtime/buffer.h"

#define SL_HELP_PURPOSE "runs and scores untrusted code, each attempt in a fresh sandbox"

/* Every command takes it, so it is in no command's table. */
extern const struct sl__flag sl__help_flag;

void sl__help_overview(struct sl__buffer *out, const struct sl__subcommand *const *commands);
void sl__help_command(struct sl__buffer *out, const struct sl__subcommand *command);

#endif
