/* Percentiles and histograms of times in microseconds. No I/O. */
#ifndef SL_CLI_BENCH_STATS_H
#define SL_CLI_BENCH_STATS_H

#include <sandloop/base.h>

struct sl__times {
    uint64_t *us;
    size_t count;
};

void sl__times_sort(struct sl__times times);

/* The rest need sorted times. */

/* By nearest rank: the least of the times that `percent` of them do not exceed. So it is always
 * one that was measured, and 100 gives the maximum. There must be at least one. */
uint64_t sl__times_percentile(struct sl__times times, unsigned percent);

/* A histogram's bin holds from `from` up to, but without, `to`. All histograms have the same
 * edges, six to a power of ten, so that any two can be compared. */
struct sl__bin {
    uint64_t from;
    uint64_t to;
};

struct sl__bin sl__bin_of(uint64_t us);
size_t sl__times_within(struct sl__times times, struct sl__bin bin);

#endif
