/* The host's side of the launcher, which forks the guests of `local` and `host`. Calls wait. */
#ifndef SL_PROVIDERS_LAUNCHER_H
#define SL_PROVIDERS_LAUNCHER_H

#include "providers/channel.h"

struct sl__launcher;

/* `program` is an installed copy of the guest, or NULL for the embedded one; it is borrowed.
 * The process starts on first use, and again if it dies. */
sl_status sl__launcher_open(struct sl__launcher **out, const char *program, sl_error *err);

/* Waits until it has cleaned up. Accepts NULL. */
void sl__launcher_close(struct sl__launcher *launcher);

/* Have it remove `folder` when the host goes, however that happens. */
sl_status sl__launcher_adopt(struct sl__launcher *launcher, const char *folder,
                             sl_deadline deadline, sl_error *err);

struct sl__launch {
    sl_bytes filter;
    struct sl__buffer fields; /* for the launcher */
    struct sl__buffer setup;  /* for the guest */
    const char *workdir;
    const char *user;
    const char *made; /* the folder or cgroup that the launcher makes for it, or NULL */
};

/* A driver's `create`, once the buffers are filled. It frees them. */
sl_status sl__launch(struct sl__box **out, struct sl__launcher *launcher, struct sl__launch *launch,
                     const struct sl__order *order, sl_deadline deadline, sl_error *err);

/* A driver's `destroy`. */
sl_status sl__launched_destroy(struct sl__box *box, sl_deadline deadline, sl_error *err);

/* What a driver on the launcher must refuse. */
sl_status sl__launcher_check(const sl_sandbox_opts *opts, sl_error *err);

/* The cores that this process may use. */
size_t sl__core_count(void);

#endif
