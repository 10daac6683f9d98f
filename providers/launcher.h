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

/* Send it a packet, which is freed, and a guest's socket. *generation tells its processes apart. */
sl_status sl__launcher_ask(unsigned *generation, struct sl__launcher *launcher,
                           struct sl__buffer *packet, int fd, sl_deadline deadline, sl_error *err);

/* Does not wait. */
bool sl__launcher_lives(const struct sl__launcher *launcher, unsigned generation);

struct sl__launch {
    sl_bytes filter;
    struct sl__buffer fields; /* for the launcher */
    struct sl__buffer setup;  /* for the guest */
    const char *workdir;
    const char *user;
    const char *made; /* the folder or cgroup that the launcher makes for it, or NULL */
    enum sl__launch_field made_as;
    struct sl__box *outer; /* see sl__launch_inside() */
};

/* A driver's `create`, once the buffers are filled, is these three in turn. The first has the
 * launcher start on the sandbox, and may leave *out set when it fails. The second waits until that
 * is ready for `order`, which is NULL for a warm parent. The third does not wait. */
sl_status sl__launch_begin(struct sl__box **out, struct sl__launcher *launcher,
                           const struct sl__launch *launch, const char *id, sl_deadline deadline,
                           sl_error *err);
sl_status sl__launch_finish(struct sl__box *box, const struct sl__launch *launch,
                            const struct sl__order *order, sl_deadline deadline, sl_error *err);
void sl__launch_free(struct sl__launch *launch);

/* Note that the sandbox will be nested in `outer`, and end with it. The launch and its sandboxes
 * hold `outer`, which must not be destroyed while it is held. None of these three waits. */
void sl__launch_inside(struct sl__launch *launch, struct sl__box *outer);
bool sl__launched_is_held(const struct sl__box *box);
bool sl__launched_is_alive(const struct sl__box *box);

/* Destroy one that no caller has seen, even after cancellation. Accepts NULL. */
void sl__launched_discard(struct sl__box *box);

/* A driver's `destroy`. */
sl_status sl__launched_destroy(struct sl__box *box, sl_deadline deadline, sl_error *err);

/* What a driver on the launcher must refuse. */
sl_status sl__launcher_check(const sl_sandbox_opts *opts, sl_error *err);

/* The cores that this process may use. */
size_t sl__core_count(void);

#endif
