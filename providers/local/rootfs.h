/* Root file systems. A folder is used where it is; a tar is unpacked once for the provider's life.
 */
#ifndef SL_PROVIDERS_LOCAL_ROOTFS_H
#define SL_PROVIDERS_LOCAL_ROOTFS_H

#include "providers/launcher.h"
#include "runtime/list.h"

/* Set the first three fields and zero the rest. */
struct sl__rootfs_cache {
    struct sl__launcher *launcher;
    const char *temporary;
    sl_semaphore *turn;
    struct sl__list known;
    struct sl__arena arena;
};

/* Waits. After it, sl__rootfs_folder() knows `rootfs`. */
sl_status sl__rootfs_prepare(struct sl__rootfs_cache *cache, const char *rootfs,
                             const struct sl__origin *origin, sl_deadline deadline, sl_error *err);
const char *sl__rootfs_folder(const struct sl__rootfs_cache *cache, const char *rootfs);

/* Remove what was unpacked. Waits. */
void sl__rootfs_cache_free(struct sl__rootfs_cache *cache);

#endif
