/* A result as it is stored: its line of results.jsonl, and its files in logs/. */
#ifndef SL_SWEEP_RECORD_H
#define SL_SWEEP_RECORD_H

#include "sweep/result.h"

/* Of a stream. More than this, or any that is not UTF-8, goes to a log as well. */
#define SL_MOST_JOURNAL_OUTPUT (16 * SL_KIB)

struct sl__log {
    char name[sizeof(struct sl__stem) +
              sizeof "logs/.run.stdout"]; /* in the run's folder; "" if there is no log */
    struct sl__buffer contents;
};

struct sl__record {
    struct sl__buffer line;
    struct sl__log logs[4];
};

/* Without `has_folder` it has no logs. Free *out even after a failure. */
sl_status sl__record_make(struct sl__record *out, const struct sl__result *result, bool has_folder,
                          sl_error *err);
void sl__record_free(struct sl__record *record);

#endif
