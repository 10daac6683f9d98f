/* Results on their way to the disk. They are written in batches, and only then are they counted
 * and announced. Set the first three fields and zero the rest. */
#ifndef SL_SWEEP_JOURNAL_H
#define SL_SWEEP_JOURNAL_H

#include "runtime/task.h"
#include "sweep/folder.h"
#include "sweep/result.h"

struct sl__journal {
    struct sl__folder *folder;
    struct sl__summary *summary;
    sl_sink *sink;

    struct sl__list entries;
    size_t backlog_bytes;
    bool ended;
    bool broken;
    struct sl__waiters arrival, hurry, room;
};

/* Copy a result in. Waits only while the disk is far behind, and keeps the result regardless. */
sl_status sl__journal_add(struct sl__journal *journal, const struct sl__result *result,
                          sl_error *err);

/* The task that writes a journal. It ends after sl__journal_end(), cancellation or a failure. */
sl_status sl__journal_serve(void *context, sl_error *err);
void sl__journal_end(struct sl__journal *journal);

/* Write what is there, even after cancellation. Call it last, when no other task uses the journal.
 * Waits. */
sl_status sl__journal_flush(struct sl__journal *journal, sl_error *err);

#endif
