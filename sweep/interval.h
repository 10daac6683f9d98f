/* 95% intervals over tasks: how far a mean might move with another draw of as many tasks. */
#ifndef SL_SWEEP_INTERVAL_H
#define SL_SWEEP_INTERVAL_H

#include <stdint.h>

/* One value a task. A zeroed one is empty. */
struct sl__moments {
    uint64_t count;
    long double mean;
    long double squares; /* of the distances from the mean */
};

/* What cannot be known is NaN: the value with no task, and the bounds with one. */
struct sl__estimate {
    double value;
    double low;
    double high;
};

void sl__moments_add(struct sl__moments *moments, long double value);

/* Student's interval. Given each task's difference between two runs, it is the paired one. */
struct sl__estimate sl__estimate_mean(const struct sl__moments *moments);

/* For values from 0 to 1: Wilson's interval, at the sample size that their variance amounts to.
 * Unlike Student's, it stays within 0 and 1, and has a width when every task scores the same. */
struct sl__estimate sl__estimate_share(const struct sl__moments *moments);

#endif
