/* A run's summary as text. */
#ifndef SL_CLI_SUMMARY_H
#define SL_CLI_SUMMARY_H

#include "cli/console.h"
#include "sweep/summary.h"

/* Append it to console->text, for people or as plain lines, as the profile has it. */
void sl__summary_text(struct sl__console *console, const struct sl__summary *summary);

#endif
