/* A hash table from byte strings, which it copies, to numbers. A zeroed one is empty. */
#ifndef SL_RUNTIME_MAP_H
#define SL_RUNTIME_MAP_H

#include "runtime/arena.h"

struct sl__map {
    struct sl__map_slot *slots;
    size_t capacity;
    size_t count;
    struct sl__arena keys;
};

/* The value for `key`, or NULL. The pointer lasts until the next sl__map_put(). */
uint64_t *sl__map_get(const struct sl__map *map, sl_bytes key);

/* The same, but a new key is added with the value 0. NULL means out of memory. */
uint64_t *sl__map_put(struct sl__map *map, sl_bytes key);

void sl__map_free(struct sl__map *map);

/* Quick and stable, but no defence against chosen collisions. */
uint64_t sl__hash(sl_bytes key);

#endif
