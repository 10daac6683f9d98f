/* The JSON in an entry's files. A reader skips members that it does not know, so adding one needs
 * no new version. */
#ifndef SL_SANDBOX_KEEP_ROWS_H
#define SL_SANDBOX_KEEP_ROWS_H

#include "formats/json_reader.h"

#include <sandloop/keep.h>

struct sl__kept_entry {
    sl_kept_info info;
    const char *token;
    const char *place;      /* where the provider was, if it has the sandbox */
    const char *diff_error; /* why there are no changes to show, or NULL */
    const char *const *owned_paths;
    sl_sandbox_opts opts; /* to wake it or make it again */
};

/* Each appends one row and a newline. */
void sl__entry_write(struct sl__buffer *out, const struct sl__kept_entry *entry);
void sl__command_write(struct sl__buffer *out, const sl_kept_command *command);
void sl__change_write(struct sl__buffer *out, const sl_kept_change *change);

/* *out points into `row` and `arena`. A row that makes no sense is SL_EKEPT. */
sl_status sl__entry_read(struct sl__kept_entry *out, const struct sl__value *row,
                         struct sl__arena *arena, sl_error *err);
sl_status sl__command_read(sl_kept_command *out, const struct sl__value *row,
                           struct sl__arena *arena, sl_error *err);
sl_status sl__change_read(sl_kept_change *out, const struct sl__value *row, struct sl__arena *arena,
                          sl_error *err);

#endif
