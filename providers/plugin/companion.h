/* A program on the host that we talk to for a long time, and the end of its stderr. */
#ifndef SL_PROVIDERS_PLUGIN_COMPANION_H
#define SL_PROVIDERS_PLUGIN_COMPANION_H

#include "runtime/arena.h"
#include "runtime/buffer.h"
#include "runtime/socket.h"
#include "runtime/task.h"

/* Its user sets `secrets`, and zeroes the rest. */
struct sl__companion {
    const char *const *secrets; /* as in feedback/mask.h */

    struct sl__child *child;
    struct sl__socket *input;
    struct sl__socket *output; /* it ends when the program does, whoever else holds it */
    struct sl__socket *errors;
    sl_scope *scope;
    struct sl__buffer tail;
    uint64_t dropped; /* from the front of `tail` */
    bool ended;
    int exit_code; /* as in runtime/child.h */
    struct sl__waiters ending;
};

/* `env` NULL is the host's. The caller closes it whatever the result. */
sl_status sl__companion_start(struct sl__companion *companion, const char *const *argv,
                              const char *const *env, sl_error *err);

/* Waits for its stdout. *got is 0 at the end. */
sl_status sl__companion_read(size_t *got, struct sl__companion *companion, char *block,
                             size_t capacity, sl_deadline deadline, sl_error *err);

/* With its process group, which also goes when it ends by itself. Does not wait. */
void sl__companion_kill(const struct sl__companion *companion);

/* Waits. Returns whether it has ended. */
bool sl__companion_await(struct sl__companion *companion, sl_deadline deadline);

/* The last 64 KiB of its stderr, masked, in `arena`. Does not wait. */
sl_bytes sl__companion_tail(struct sl__companion *companion, struct sl__arena *arena);

/* Add as much of that as fits to the error's message. Returns whether all did. Does not wait. */
bool sl__companion_quote(struct sl__companion *companion, sl_error *err);

/* Kills it if it still runs. Waits. It may also be called without a start. */
void sl__companion_close(struct sl__companion *companion);

#endif
