/* Having the engine build an image from a Dockerfile. */
#ifndef SL_PROVIDERS_DOCKER_BUILD_H
#define SL_PROVIDERS_DOCKER_BUILD_H

#include "providers/docker/fetch.h"

struct sl__build_tag {
    char text[sizeof "sandloop-build:" + 64];
};

/* The tag for what the Dockerfile's context holds now. Waits. */
sl_status sl__build_tag(struct sl__build_tag *out, const char *dockerfile, sl_error *err);

/* One try at the Dockerfile that is the fetch's subject. It waits for as long as there is output.
 * If the context no longer matches `tag`, nothing is built and the failure is retryable. */
sl_status sl__build(const struct sl__fetch *fetch, const struct sl__build_tag *tag, sl_error *err);

#endif
