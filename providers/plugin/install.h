/* Changing the store. A plugin is staged, looked at, and only then put in its place, so what was
 * confirmed is what runs. Calls wait. */
#ifndef SL_PROVIDERS_PLUGIN_INSTALL_H
#define SL_PROVIDERS_PLUGIN_INSTALL_H

#include "providers/plugin/store.h"

struct sl__store_change {
    struct sl__arena *arena;
    const char *store;
    const char *stage;
    const char *bin;
    int lock;
    struct sl__installed plugin; /* once it is staged */
};

/* Lock the store. The caller ends the change whatever the result. */
sl_status sl__change_begin(struct sl__store_change *change, struct sl__arena *arena, sl_error *err);

/* `source` is a plugin's folder or its manifest. None of its code is run. */
sl_status sl__change_stage(struct sl__store_change *change, const char *source, bool link,
                           sl_error *err);

/* Put what is staged in its place, over any plugin of that name. */
sl_status sl__change_commit(struct sl__store_change *change, sl_error *err);

/* `home` is that of a record. */
sl_status sl__change_remove(struct sl__store_change *change, const char *home, sl_error *err);

void sl__change_end(struct sl__store_change *change);

#endif
