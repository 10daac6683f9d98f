/* Having the engine pull an image. */
#ifndef SL_PROVIDERS_DOCKER_PULL_H
#define SL_PROVIDERS_DOCKER_PULL_H

#include "providers/docker/fetch.h"
#include "providers/docker/reference.h"

/* One try. It waits for as long as the pull makes progress. */
sl_status sl__pull(const struct sl__fetch *fetch, const struct sl__reference *reference,
                   sl_error *err);

#endif
