/* The label that says which process a sandbox belongs to. Sandboxes outlive releases, so it is a
 * stored format: "1/MACHINE/UID/BOOT/PID NAMESPACE/PID/START TIME", where 1 is the version. */
#ifndef SL_SANDBOX_OWNER_H
#define SL_SANDBOX_OWNER_H

#include <sandloop/base.h>

struct sl__owner {
    char machine[128]; /* the host name, "+", and a digest of the machine id */
    uint64_t uid;
    char boot[40];
    uint64_t pid_namespace;
    uint64_t pid;
    uint64_t started;
};

struct sl__owner_label {
    char text[288];
};

enum sl__owner_state {
    SL__OWNER_ALIVE,
    SL__OWNER_DEAD,
    SL__OWNER_STRANGER, /* another machine, user or namespace, or a label that we cannot read */
    SL__OWNER_KEPT,     /* it has passed to a registry, which only an inventory can tell */
};

/* These two read small files, so they belong on the pool. */
void sl__owner_self(struct sl__owner *out);
enum sl__owner_state sl__owner_judge(const struct sl__owner *self, const char *label);

struct sl__owner_label sl__owner_format(const struct sl__owner *owner);
bool sl__owner_parse(struct sl__owner *out, const char *label);

#endif
