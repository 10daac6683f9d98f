/* The files that a report can be. docs/reports.md describes them. */
#ifndef SL_SWEEP_REPORT_FORMATS_H
#define SL_SWEEP_REPORT_FORMATS_H

#include "sweep/report/attempts.h"

struct sl__report {
    const struct sl__merged *merged;
    const char *samples; /* where the samples are, if not where the run found them */
    const char *variant; /* for a format that holds only one */
};

/* Each writes into an open draft. It waits, and heeds cancellation. */
typedef sl_status sl__report_format(struct sl__draft *draft, const struct sl__report *report,
                                    sl_error *err);

sl__report_format sl__report_html;
sl__report_format sl__report_junit;
sl__report_format sl__report_csv;
sl__report_format sl__report_human_eval;

/* Write one to `path`, whole or not at all. A file that the report is made from is refused. Waits.
 */
sl_status sl__report_write(const char *path, sl__report_format *format,
                           const struct sl__report *report, sl_error *err);

#endif
