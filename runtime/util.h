/* Small things that C leaves out. */
#ifndef SL_RUNTIME_UTIL_H
#define SL_RUNTIME_UTIL_H

#include <sandloop/base.h>

#include <string.h>

#define SL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SL_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define SL_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define SL_UNUSED __attribute__((unused))

#define SL_KIB ((size_t)1 << 10)
#define SL_MIB ((size_t)1 << 20)
#define SL_GIB ((uint64_t)1 << 30)

static inline sl_bytes sl__text(const char *text)
{
    return (sl_bytes){text, strlen(text)};
}

static inline sl_bytes sl__bytes_after(sl_bytes bytes, size_t skipped)
{
    return (sl_bytes){bytes.data + skipped, bytes.size - skipped};
}

static inline bool sl__bytes_equal(sl_bytes a, sl_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* False when either is NULL. */
static inline bool sl__same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

#endif
