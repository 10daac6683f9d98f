/* What a pod's status means for its sandbox. Nothing here does I/O. */
#ifndef SL_PROVIDERS_KUBERNETES_POD_STATUS_H
#define SL_PROVIDERS_KUBERNETES_POD_STATUS_H

#include "formats/value.h"

#define SL__POD_CONTAINER "sandbox"

enum sl__pod_stage {
    SL__POD_STARTING,
    SL__POD_STUCK, /* its node has failed to start it, and keeps trying */
    SL__POD_RUNNING,
    SL__POD_ENDED, /* or it never will start */
};

/* Unless it is running, *why is the error of a create that gets no further. A pod that was killed
 * for its memory is SL_ECRASHED, and one that was evicted for its own use of the disk
 * SL_EFILE_NO_SPACE. */
enum sl__pod_stage sl__pod_judge(sl_error *why, const struct sl__value *pod);

/* The same for one that is no longer there. */
enum sl__pod_stage sl__pod_judge_gone(sl_error *why);

#endif
