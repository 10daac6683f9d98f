/* Finding the folders of a run's shards, and seeing that they belong together. */
#ifndef SL_SWEEP_REPORT_SHARDS_H
#define SL_SWEEP_REPORT_SHARDS_H

#include "sweep/report/merged.h"

/* Set `folders` and `folder_count`, as sl__merged_open() describes. Waits. */
sl_status sl__shards_open(struct sl__merged *merged, const char *const *paths, sl_error *err);

/* How many shards are absent. The indexes of the first `most` are stored in `out`. */
uint64_t sl__shards_absent(uint64_t *out, size_t most, const struct sl__merged *merged);

#endif
