/* Child processes of the host, through posix_spawn and a pidfd: no fork and no SIGCHLD handler. */
#ifndef SL_RUNTIME_CHILD_H
#define SL_RUNTIME_CHILD_H

#include <sandloop/error.h>

struct sl__child;

struct sl__child_spec {
    const char *program; /* looked up in PATH unless it has a slash; default argv[0] */
    const char *const *argv;
    const char *const *env; /* NULL: the host's */
    int stdio[3];           /* borrowed descriptors; -1 is /dev/null */
};

/* The child gets default signals and a session of its own, so that Ctrl-C reaches only the host.
 * A program that is not there is SL_EFILE_NOT_FOUND. */
sl_status sl__child_spawn(struct sl__child **out, const struct sl__child_spec *spec, sl_error *err);

/* It is also the id of its process group. */
int sl__child_pid(const struct sl__child *child);

/* Wait for its end. *exit_code is 128 plus the number of a fatal signal, or -1 if the host
 * reaped the child first. Returns a bare status. */
sl_status sl__child_wait(int *exit_code, struct sl__child *child, sl_deadline deadline);

/* Kill it if it still runs, reap it and free it. Waits, shielded. Accepts NULL. */
void sl__child_close(struct sl__child *child);

#endif
