#include "cli/bench/stats.h"

#include "runtime/util.h"

#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

void sl__times_sort(struct sl__times times)
{
    if (times.count > 1)
        qsort(times.us, times.count, sizeof *times.us, compare);
}

uint64_t sl__times_percentile(struct sl__times times, unsigned percent)
{
    size_t rank = (times.count * percent + 99) / 100;

    return times.us[rank > 0 ? rank - 1 : 0];
}

struct sl__bin sl__bin_of(uint64_t us)
{
    static const uint64_t edges[] = {10, 15, 20, 30, 50, 70};
    uint64_t from = 0;

    for (uint64_t scale = 1; scale <= UINT64_MAX / 100; scale *= 10) {
        for (size_t i = 0; i < SL_COUNT(edges); i++) {
            if (us < edges[i] * scale)
                return (struct sl__bin){from, edges[i] * scale};
            from = edges[i] * scale;
        }
    }
    return (struct sl__bin){from, UINT64_MAX};
}

static size_t count_below(struct sl__times times, uint64_t us)
{
    size_t low = 0;

    for (size_t high = times.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (times.us[middle] < us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t sl__times_within(struct sl__times times, struct sl__bin bin)
{
    return count_below(times, bin.to) - count_below(times, bin.from);
}
