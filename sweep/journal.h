/* Results on their way to the disk. They are written in batches, and only then are they counted
 * and announced. Set the first five fields and zero the rest. */
#ifndef SL_SWEEP_JOURNAL_H
#define SL_SWEEP_JOURNAL_H

#include "runtime/task.h"
#include "sweep/folder.h"
#include "sweep/result.h"

/* Hears each line, with its newline, once it is stored. It may wait, which slows the run. */
typedef sl_status (*sl__journal_fn)(void *context, sl_bytes line, sl_error *err);

struct sl__journal {
    struct sl__folder *folder; /* NULL if nothing is stored */
    struct sl__summary *summary;
    sl_sink *sink;
    sl__journal_fn on_line; /* or NULL */
    void *context;

    struct sl__list entries;
    size_t backlog_bytes;
    uint64_t published;
    bool ended;
    bool broken;
    bool claimed; /* some result had a claim */
    struct sl__waiters arrival, hurry, room;
};

/* Copy a result in. Waits only while the disk is far behind, and keeps the result regardless. */
sl_status sl__journal_add(struct sl__journal *journal, const struct sl__result *result,
                          sl_error *err);

/* The task that writes a journal. It ends after sl__journal_end(), cancellation or a failure. */
sl_status sl__journal_serve(void *context, sl_error *err);
void sl__journal_end(struct sl__journal *journal);

/* Once no other task uses the journal: write what is left, even after cancellation. Waits.
 * It can then be served again. */
sl_status sl__journal_settle(struct sl__journal *journal, sl_error *err);

#endif
