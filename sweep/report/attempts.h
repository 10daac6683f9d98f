/* Reading the attempts of merged runs back from their journals, one at a time. */
#ifndef SL_SWEEP_REPORT_ATTEMPTS_H
#define SL_SWEEP_REPORT_ATTEMPTS_H

#include "sweep/report/cause.h"
#include "sweep/report/draft.h"
#include "sweep/report/merged.h"

struct sl__shown_attempt {
    size_t variant;
    struct sl__attempt_key key;
    const struct sl__value *id;
    struct sl__mark mark;
    const struct sl__value *line; /* NULL if it has not run */
    float ms;
};

/* Called on the pool. The line lasts until it returns. */
typedef void (*sl__attempt_fn)(void *context, const struct sl__shown_attempt *attempt);

/* Set the first four fields and zero the rest. */
struct sl__attempt_reader {
    const struct sl__merged *merged;
    struct sl__draft *draft; /* which `visit` fills */
    sl__attempt_fn visit;
    void *context;

    const struct sl__stored *folder; /* whose journal is open, or NULL */
    int journal;
    struct sl__buffer text;
};

/* Hand over one planned attempt, and spill the draft. Blocks. */
sl_status sl__attempt_read(struct sl__attempt_reader *reader, size_t variant,
                           struct sl__attempt_key key, sl_error *err);
void sl__attempt_reader_close(struct sl__attempt_reader *reader);

/* Hand over every planned attempt of a variant, in the order of the tasks.
 * Waits, and heeds cancellation. */
sl_status sl__attempts_visit(const struct sl__merged *merged, size_t variant,
                             struct sl__draft *draft, sl__attempt_fn visit, void *context,
                             sl_error *err);

/* The line of stderr that tells why the attempt's command failed, where it has one. */
sl_bytes sl__attempt_complaint(const struct sl__shown_attempt *attempt);

/* What an attempt that did not pass shares with others of its cause, beyond verdict and reason. */
struct sl__sign sl__attempt_sign(const struct sl__shown_attempt *attempt);

#endif
