/* What every other header builds on, and the conventions that they share.
 *
 * - Outputs come first and `err` last. `err` may be NULL. It is written only on failure.
 * - "Waits" means that the call suspends the current task, so it must be made from one.
 * - Handles are opaque and belong to the thread that runs their runtime's loop.
 * - An options struct starts with its own size, and zero means the default in every other field.
 *   Start from its _INIT macro. A call copies what it keeps, unless its comment says otherwise.
 * - A list of strings ends with NULL, and a NULL list is empty.
 * - Enums and the structs that the library hands out may grow at the end. */
#ifndef SANDLOOP_BASE_H
#define SANDLOOP_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SL_VERSION "0.1.0"

#ifdef __cplusplus
#define SL_API extern "C" __attribute__((visibility("default")))
#else
#define SL_API __attribute__((visibility("default")))
#endif

/** Borrowed bytes. They may hold NUL and need not be text. */
typedef struct sl_bytes {
    const char *data;
    size_t size;
} sl_bytes;

/** A moment on the monotonic clock, in milliseconds. Make one with sl_after_ms(). */
typedef uint64_t sl_deadline;

/** The deadline that never comes. */
#define SL_FOREVER UINT64_MAX

/** Lifts a limit whose zero stands for a default. */
#define SL_UNLIMITED UINT64_MAX

/** The version of the library in use, which may be newer than SL_VERSION. */
SL_API const char *sl_version(void);

#endif
