/* The files of one COPY step, as the gzipped tar that E2B takes. */
#ifndef SL_PROVIDERS_E2B_BUILD_LAYER_H
#define SL_PROVIDERS_E2B_BUILD_LAYER_H

#include "formats/digest.h"
#include "providers/e2b/api.h"
#include "providers/recipe.h"

struct sl__e2b_layer {
    int file; /* it has no name; -1 if there is none */
    uint64_t size;
    bool is_folder;
    struct sl__sha256 hash; /* E2B's cache key: all that the archive holds but times */
};

/* Waits. The caller closes *out whatever the result. */
sl_status sl__e2b_layer_pack(struct sl__e2b_layer *out, const struct sl__recipe_step *step,
                             sl_error *err);

/* One try at a PUT to where `link`, E2B's reply, says. The key is not sent. Waits. */
sl_status sl__e2b_layer_upload(const struct sl__e2b_layer *layer, const struct sl__api *api,
                               const struct sl__value *link, sl_deadline deadline, sl_error *err);

void sl__e2b_layer_close(struct sl__e2b_layer *layer);

#endif
