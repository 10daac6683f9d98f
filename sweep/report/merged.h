/* The folders of one run, or of its shards, read as one. It holds a few words for each attempt;
 * their output stays in the journals. */
#ifndef SL_SWEEP_REPORT_MERGED_H
#define SL_SWEEP_REPORT_MERGED_H

#include "sweep/stored.h"

#define SL_MOST_FOLDERS UINT16_MAX
#define SL_MOST_NOTES 8

/* Where the latest line of a finished attempt is. */
struct sl__slot {
    uint64_t offset;
    uint32_t size;
    uint32_t task;        /* in its variant's ledger */
    uint32_t position;    /* among the task's attempts */
    uint32_t output_size; /* that its output would take up in the page */
    float ms;             /* in all phases */
    uint16_t folder;
    uint8_t variant;
    uint8_t verdict;
};

/* Something to know before trusting the score. */
struct sl__note {
    const char *key;
    const char *text;
};

struct sl__merged {
    struct sl__stored *folders; /* in the order of their shards; the first speaks for all */
    size_t folder_count;
    struct sl__ledger *ledgers; /* one for each variant */
    size_t variant_count;
    struct sl__slot *slots; /* by variant, task and position */
    size_t slot_count;
    struct sl__summary summary;
    bool has_rewards; /* that say more than the verdicts do */
    struct sl__note notes[SL_MOST_NOTES];
    size_t note_count;

    struct sl__buffer slot_memory;
    struct sl__arena arena;
};

/* Each of `paths`, which ends with NULL and is borrowed, is a run's folder or a folder of those.
 * Folders that are not distinct shards of one run are SL_ERUN_FOLDER.
 * Waits, and heeds cancellation. Close *out even after a failure. */
sl_status sl__merged_open(struct sl__merged *out, const char *const *paths, sl_error *err);

/* A zeroed one may be closed. */
void sl__merged_close(struct sl__merged *merged);

const struct sl__score *sl__merged_score(const struct sl__merged *merged, size_t variant);

/* A variant's "tasks" or "samples" in "inputs" or "sha256" of run.json; "" if it has none. */
const char *sl__stored_input(const struct sl__stored *run, size_t variant, const char *table,
                             const char *input);

/* The field by which its samples name their tasks. */
const char *sl__stored_id_field(const struct sl__stored *run, size_t variant);

/* NULL if the attempt has not finished. */
const struct sl__slot *sl__merged_slot(const struct sl__merged *merged, size_t variant,
                                       struct sl__attempt_key key);

/* The index of the variant with this name, or SL_EINVAL. NULL names the only one. */
sl_status sl__merged_variant(size_t *out, const struct sl__merged *merged, const char *name,
                             sl_error *err);

#endif
