#include "runtime/arena.h"

#include "runtime/pairs.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Blocks double in size, so that a small arena is cheap and a large one has few of them. */
enum {
    FIRST_BLOCK = 128,
    LARGEST_BLOCK = 256 * 1024
};

struct sl__arena_block {
    struct sl__arena_block *older;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char data[];
};

static struct sl__arena_block *add_block(struct sl__arena *arena, size_t size)
{
    struct sl__arena_block *newest = arena->newest;
    size_t usual = newest ? SL_MIN(2 * newest->capacity, (size_t)LARGEST_BLOCK) : FIRST_BLOCK;
    size_t capacity = SL_MAX(size, usual);
    struct sl__arena_block *block = size < SIZE_MAX / 4 ? malloc(sizeof *block + capacity) : NULL;

    if (!block)
        return NULL;
    /* One that is made to measure has no room left, so smaller things still go where they did. */
    struct sl__arena_block **place = newest && size > usual ? &newest->older : &arena->newest;
    block->older = *place;
    block->capacity = capacity;
    *place = block;
    return block;
}

static char *take(struct sl__arena *arena, size_t size, size_t alignment)
{
    struct sl__arena_block *block = arena->newest;
    size_t start = block ? (block->used + alignment - 1) & ~(alignment - 1) : 0;

    if (!block || start > block->capacity || size > block->capacity - start) {
        block = add_block(arena, size);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        start = 0;
    }
    block->used = start + size;
    return block->data + start;
}

void *sl__arena_alloc(struct sl__arena *arena, size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    char *memory = take(arena, total, alignof(max_align_t));
    return memory ? memset(memory, 0, total) : NULL;
}

char *sl__arena_bytes(struct sl__arena *arena, sl_bytes bytes)
{
    char *copy = take(arena, bytes.size + 1, 1);

    if (!copy)
        return NULL;
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *sl__arena_string(struct sl__arena *arena, const char *text)
{
    return text ? sl__arena_bytes(arena, sl__text(text)) : NULL;
}

const char *const *sl__arena_strings(struct sl__arena *arena, const char *const *list)
{
    if (!list)
        return NULL;

    size_t count = sl__strings_count(list);
    const char **copy = sl__arena_alloc(arena, count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = sl__arena_string(arena, list[i]);
    return copy;
}

char *sl__arena_printf(struct sl__arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);

    char *text = take(arena, size ? size : SIZE_MAX, 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

void sl__arena_free(struct sl__arena *arena)
{
    while (arena->newest) {
        struct sl__arena_block *block = arena->newest;

        arena->newest = block->older;
        free(block);
    }
    arena->failed = false;
}
