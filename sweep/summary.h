/* What a run came to. docs/runs.md describes it as summary.json holds it. */
#ifndef SL_SWEEP_SUMMARY_H
#define SL_SWEEP_SUMMARY_H

#include "sweep/score.h"

/* The version of all the files in a run's folder. */
#define SL_RUN_FORMAT 1

/* An attempt's phases, in order. */
enum sl__phase {
    SL_PHASE_CREATE,
    SL_PHASE_COPY,
    SL_PHASE_FILES,
    SL_PHASE_SETUP,
    SL_PHASE_BUILD,
    SL_PHASE_AGENT,
    SL_PHASE_RUN,
    SL_PHASE_GRADE,
    SL_PHASE_COLLECT,
    SL_PHASE_TEARDOWN,
    SL_PHASE_DESTROY,
    SL_PHASE_COUNT,
};

/* Its strings are borrowed from the job and from the run's options. */
struct sl__summary {
    const char *name;         /* NULL if the run never began: then nothing else is set */
    const char *folder;       /* or NULL */
    struct sl__score overall; /* with a matrix, only its counts */
    struct sl__score *variants;
    size_t variant_count; /* 0 without a matrix */
    uint64_t resumed;     /* attempts that were graded before this command began */
    uint64_t kept;        /* sandboxes, by this command */
    size_t jobs;
    uint64_t wall_us;
    uint64_t phase_us[SL_PHASE_COUNT]; /* summed over every line of the journal */
    sl_error first_error;              /* of the first attempt whose verdict was `error` */
    sl_error cleanup_error;            /* which names any sandbox that could not be destroyed */
};

/* "create", "copy" and so on. */
const char *sl__phase_name(enum sl__phase phase);

/* Write `count` / 1000, exactly. */
void sl__json_thousandths(struct sl__json_writer *json, const char *key, uint64_t count);

/* Write an object that has the milliseconds of each phase. */
void sl__json_phases(struct sl__json_writer *json, const char *key,
                     const uint64_t us[SL_PHASE_COUNT]);

/* Write how many attempts were planned, and what became of them, into an object that is open. */
void sl__json_counts(struct sl__json_writer *json, const struct sl__score *score);

/* Write [low, high], or null if there are no bounds. */
void sl__json_interval(struct sl__json_writer *json, const char *key, struct sl__estimate estimate);

/* Fill in the scores, from a ledger for each variant. */
sl_status sl__summary_score(struct sl__summary *summary, const struct sl__ledger *ledgers,
                            size_t count, const struct sl__ks *ks, sl_error *err);

/* Write the members of summary.json into an object that is open. */
void sl__summary_members(struct sl__json_writer *json, const struct sl__summary *summary);

/* Append the text of summary.json, with its final newline. Returns `out->status`. */
sl_status sl__summary_json(struct sl__buffer *out, const struct sl__summary *summary);

void sl__summary_free(struct sl__summary *summary);

#endif
