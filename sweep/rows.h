/* The rows of `tasks` or `samples`: from a file, from the job itself, or from a folder of tasks. */
#ifndef SL_SWEEP_ROWS_H
#define SL_SWEEP_ROWS_H

#include "formats/digest.h"
#include "formats/json_reader.h"
#include "sweep/job.h"

struct sl__rows;

/* Waits. `source` is borrowed. The caller owns *out; on failure it is NULL. */
sl_status sl__rows_open(struct sl__rows **out, const struct sl__data_source *source,
                        bool may_be_folder, sl_error *err);

/* Begin a reading from the first row. `on_row` may be called on the pool. */
sl_status sl__rows_start(struct sl__rows *rows, sl__row_fn on_row, void *context, sl_error *err);

/* Hand over the next few rows, or perhaps none. Waits, and heeds cancellation. */
sl_status sl__rows_next(struct sl__rows *rows, sl_error *err);

bool sl__rows_ended(const struct sl__rows *rows);
bool sl__rows_are_folders(const struct sl__rows *rows);

/* Once a reading has ended. */
struct sl__sha256 sl__rows_digest(struct sl__rows *rows);

/* Waits. Accepts NULL. */
void sl__rows_close(struct sl__rows *rows);

#endif
