/* Reading a run's folder, which may be finished, killed or still going. Calls wait. */
#ifndef SL_SWEEP_STORED_H
#define SL_SWEEP_STORED_H

#include "sweep/summary.h"

#define SL_MANIFEST_FILE "run.json"
#define SL_PLAN_FILE "plan.jsonl"
#define SL_JOURNAL_FILE "results.jsonl"
#define SL_SUMMARY_FILE "summary.json"

#define SL_MOST_VARIANTS 64

/* The tasks whose position, from 0, leaves `index` when it is divided by `count`. */
struct sl__shard {
    uint64_t index;
    uint64_t count; /* 0 for the whole job */
};

struct sl__stored {
    const char *path; /* borrowed */
    const struct sl__value *manifest;
    bool is_later; /* its format is, so it has failed to open */
    const char *name;
    uint64_t repeat;
    struct sl__ks ks;
    struct sl__shard shard;
    bool streamed; /* so its plan lists only tasks that were known at the start, with no samples */
    const char *variants[SL_MOST_VARIANTS]; /* without a matrix, one that is NULL */
    size_t variant_count;

    /* Set by sl__stored_replay(). */
    uint64_t damaged_lines; /* not counting a last one that was cut short */
    uint64_t whole_size;    /* of the journal, without such a last line */
    bool lacks_newline;     /* its last line is sound but for that */

    struct sl__arena arena;
};

struct sl__stored_line {
    const struct sl__value *row; /* borrowed for the call */
    size_t variant;
    struct sl__attempt_key key; /* in that variant's ledger */
    struct sl__mark mark;
    uint64_t phase_us[SL_PHASE_COUNT];
    uint64_t offset; /* in the journal */
    uint64_t size;   /* without its newline */
};

/* Called on the pool, once the line is in its ledger. */
typedef sl_status (*sl__stored_line_fn)(void *context, const struct sl__stored_line *line,
                                        sl_error *err);

/* Read run.json. A folder that holds no run, or one of a later format, is SL_ERUN_FOLDER.
 * Close *out even after a failure. */
sl_status sl__stored_open(struct sl__stored *out, const char *path, sl_error *err);
void sl__stored_close(struct sl__stored *stored);

/* What differs between the inputs of two manifests, such as "the samples"; or NULL. Does not wait.
 */
const char *sl__manifests_differ(const struct sl__value *a, const struct sl__value *b);

/* Add the tasks of plan.jsonl to `ledgers`, of which each variant has one. */
sl_status sl__stored_plan(const struct sl__stored *stored, struct sl__ledger *ledgers,
                          sl_error *err);

/* Enter the journal's lines in `ledgers`. It passes over those that are damaged, and those of tasks
 * that are not in the ledgers, as after a --limit was lowered. `on_line` may be NULL. */
sl_status sl__stored_replay(struct sl__stored *stored, struct sl__ledger *ledgers,
                            sl__stored_line_fn on_line, void *context, sl_error *err);

#endif
