/* The seccomp filter of local sandboxes: a deny-list, which is quicker to load than its opposite.
 */
#ifndef SL_PROVIDERS_LOCAL_SECCOMP_H
#define SL_PROVIDERS_LOCAL_SECCOMP_H

#include "runtime/buffer.h"

struct sl__filter_needs {
    bool sampled_memory; /* deny memory that sampling cannot see */
    bool writes_as_root; /* deny set-id modes: a mount's new files may be root's on the host */
    bool is_warm_parent; /* allow setns, which each of its forks denies itself once it is in */
};

/* Compile it into `program`. It takes milliseconds, so it belongs on the pool. */
sl_status sl__filter_compile(struct sl__buffer *program, struct sl__filter_needs needs,
                             sl_error *err);

#endif
