/* The commands that a keepable sandbox has run. They are only in memory until it is kept. Nothing
 * here waits but sl__exec_unlisted(). */
#ifndef SL_SANDBOX_KEEP_HISTORY_H
#define SL_SANDBOX_KEEP_HISTORY_H

#include "runtime/buffer.h"
#include "runtime/list.h"

#include <sandloop/exec.h>

/* A zeroed one is empty. */
struct sl__history {
    struct sl__list commands; /* in the order that they started */
    size_t count;
    bool failed; /* memory ran out */
};

/* Note a command that has ended, if it was ever started and its sandbox is keepable. */
void sl__history_note(const sl_process *process);

/* Leave out a command that is sandloop's own. */
void sl__history_omit(sl_process *process);

/* exec.c: as sl_exec(), for such a command. */
sl_status sl__exec_unlisted(sl_exec_result **out, sl_sandbox *box, const sl_exec_opts *opts,
                            sl_error *err);

/* Append its rows, with `secrets` masked. */
sl_status sl__history_write(struct sl__buffer *out, const struct sl__history *history,
                            const char *const *secrets, sl_error *err);

void sl__history_free(struct sl__history *history);

#endif
