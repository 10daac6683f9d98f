/* Building a recipe as an E2B template. */
#ifndef SL_PROVIDERS_E2B_BUILD_H
#define SL_PROVIDERS_E2B_BUILD_H

#include "providers/recipe.h"

/* Waits until it is ready. E2B cannot cancel a build, so one that has started outlasts a failure
 * here, until it ends or the next of that name replaces it. */
sl_status sl__e2b_build(const struct sl__recipe_order *order, sl_error *err);

#endif
