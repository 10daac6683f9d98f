/* A file or a folder on its way from one sandbox to others. It is never unpacked on the host: a
 * small one stays in memory, and a large one goes to a nameless temporary file. Calls wait. */
#ifndef SL_SWEEP_PARCEL_H
#define SL_SWEEP_PARCEL_H

#include <sandloop/sandbox.h>

struct sl__parcel;

/* Past `most_bytes` it is SL_EFILE_TOO_LARGE. The caller owns *out; on failure it is NULL. */
sl_status sl__parcel_take(struct sl__parcel **out, sl_sandbox *box, const char *path,
                          uint64_t most_bytes, sl_error *err);

/* Make `path` its copy; folders merge. Any number of tasks may deliver one parcel at once. */
sl_status sl__parcel_deliver(const struct sl__parcel *parcel, sl_sandbox *box, const char *path,
                             sl_error *err);

/* Accepts NULL. */
void sl__parcel_free(struct sl__parcel *parcel);

#endif
