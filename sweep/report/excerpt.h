/* Fitting the output of any number of attempts into one page. */
#ifndef SL_SWEEP_REPORT_EXCERPT_H
#define SL_SWEEP_REPORT_EXCERPT_H

#include "sweep/report/attempts.h"

/* The bytes of the page that all output together may take up. */
#define SL_PAGE_OUTPUT (32 * SL_MIB)

/* The bytes that each attempt's may; SIZE_MAX where none has to be cut. */
struct sl__allowance {
    size_t passed;
    size_t others;
};

/* The longest output is cut first, and three quarters of `room` are first offered to attempts that
 * did not pass. */
struct sl__allowance sl__allowance_for(const struct sl__slot *slots, size_t count, size_t room);

/* The bytes of the page that all of a line's output would take up. */
size_t sl__output_size(const struct sl__value *line);

/* Write a member for each stream that is not empty, without its middle if need be. */
void sl__json_excerpts(struct sl__json_writer *json, const struct sl__shown_attempt *attempt,
                       struct sl__allowance allowance);

#endif
