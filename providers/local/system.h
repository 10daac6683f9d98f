/* What this machine offers to local sandboxes. */
#ifndef SL_PROVIDERS_LOCAL_SYSTEM_H
#define SL_PROVIDERS_LOCAL_SYSTEM_H

#include <sandloop/error.h>

#include <limits.h>

struct sl__system {
    char kernel[72];
    int cgroup_version;        /* 0 where the guest must sample memory instead */
    char cgroup[PATH_MAX / 2]; /* under which sandboxes get theirs */
};

/* `cgroup` is "auto", "off" or a cgroup's path. Reads files, so it belongs on the pool. */
sl_status sl__system_probe(struct sl__system *out, const char *cgroup, sl_error *err);

/* Find out why user namespaces were refused, and make the fix the error's suggestion. */
void sl__suggest_namespace_fix(sl_error *err);

#endif
