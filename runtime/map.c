#include "runtime/map.h"

#include <stdlib.h>

struct sl__map_slot {
    sl_bytes key; /* a NULL pointer marks a free slot */
    uint64_t value;
};

/* FNV-1a, with the high half folded in because only the low bits choose a slot. */
uint64_t sl__hash(sl_bytes key)
{
    uint64_t state = 0xcbf29ce484222325;

    for (size_t i = 0; i < key.size; i++)
        state = (state ^ (unsigned char)key.data[i]) * 0x100000001b3;
    return state ^ (state >> 32);
}

/* The slot that has `key`, or the free one where it belongs. */
static struct sl__map_slot *probe(struct sl__map_slot *slots, size_t capacity, sl_bytes key)
{
    size_t at = sl__hash(key) & (capacity - 1);

    while (slots[at].key.data && !sl__bytes_equal(slots[at].key, key))
        at = (at + 1) & (capacity - 1);
    return &slots[at];
}

static bool grow(struct sl__map *map)
{
    size_t capacity = map->capacity ? 2 * map->capacity : 16;
    struct sl__map_slot *slots = calloc(capacity, sizeof *slots);

    if (!slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].key.data)
            *probe(slots, capacity, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
    return true;
}

uint64_t *sl__map_get(const struct sl__map *map, sl_bytes key)
{
    struct sl__map_slot *slot = map->count ? probe(map->slots, map->capacity, key) : NULL;

    return slot && slot->key.data ? &slot->value : NULL;
}

uint64_t *sl__map_put(struct sl__map *map, sl_bytes key)
{
    if (4 * map->count >= 3 * map->capacity && !grow(map))
        return NULL;

    struct sl__map_slot *slot = probe(map->slots, map->capacity, key);
    if (!slot->key.data) {
        slot->key = (sl_bytes){sl__arena_bytes(&map->keys, key), key.size};
        if (!slot->key.data)
            return NULL;
        map->count++;
    }
    return &slot->value;
}

void sl__map_free(struct sl__map *map)
{
    free(map->slots);
    sl__arena_free(&map->keys);
    *map = (struct sl__map){0};
}
