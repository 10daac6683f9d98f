/* What every other header builds on, and the conventions that they share.
 *
 * Each function's comment ends by saying whether it waits, and who owns what:
 *
 *     Waits             it suspends the current task; outside one it is SL_EINVAL, and does nothing
 *     Does not wait     a task or a plain callback may call it
 *     The caller owns   the caller has to end it, with the function that is named
 *     Lends             it stays the library's, and is valid for as long as is said
 *     Borrows           it stays the caller's, and must be valid for as long as is said
 *     Copies, Frees     what becomes of an argument
 *     Keeps nothing     any argument that is not named is used only during the call
 *
 * - Outputs come first and `err` last. `err` may be NULL, and means something only after a failure.
 * - After a failure an output is NULL, zero or empty, unless the comment says otherwise.
 * - NULL for a pointer that must be given is SL_EINVAL. A function that has no status then returns
 *   NULL or zero, or does nothing. So whatever frees a handle accepts NULL.
 * - Handles are opaque and belong to the thread that runs their runtime's loop.
 * - A list of strings ends with NULL, and a NULL list is empty.
 *
 * A program keeps working with later versions of the library, which grow in these ways:
 *
 * - An options struct starts with its own size, and zero means the default in every other field.
 *   Start from its _INIT macro. An option that the library does not know is SL_EUNSUPPORTED.
 * - Enums gain values, so a switch needs a default.
 * - A struct that the library hands out by pointer gains fields at its end. One that is passed by
 *   value, or lies in an array or in another struct, never changes. */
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

/* The _INIT macros. C++17 has no designated initialisers, and warns of a list that is short. */
/* clang-format off */
#ifdef __cplusplus
#define SL_SIZED_(type) ([] { type sized_{}; sized_.size = sizeof sized_; return sized_; }())
#else
#define SL_SIZED_(type) {.size = sizeof(type)}
#endif
/* clang-format on */

/** Borrowed bytes. They may hold NUL and need not be text. `data` may be NULL if `size` is 0. */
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

/**
 * The version of the library in use, which may be newer than SL_VERSION.
 * Does not wait. The result is static.
 */
SL_API const char *sl_version(void);

#endif
