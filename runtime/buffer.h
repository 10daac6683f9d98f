/* A growing run of bytes. A zeroed one is empty and has no limit.
 *
 * Failure is sticky: after one append fails, later ones do nothing, so a caller can build a whole
 * message and look at `status` once. */
#ifndef SL_RUNTIME_BUFFER_H
#define SL_RUNTIME_BUFFER_H

#include "runtime/util.h"

#include <sandloop/error.h>

struct sl__buffer {
    char *data; /* NULL until the first append; after that, always followed by a NUL */
    size_t size;
    size_t capacity;
    size_t limit;     /* the most that it may hold, or 0 */
    sl_status status; /* SL_OK, SL_ENOMEM or SL_ELIMIT */
};

/* Each returns `buffer->status`. */
sl_status sl__buffer_append(struct sl__buffer *buffer, const void *data, size_t size);
sl_status sl__buffer_puts(struct sl__buffer *buffer, const char *text);
sl_status sl__buffer_printf(struct sl__buffer *buffer, const char *format, ...) SL_PRINTF(2, 3);

/* Room for `size` more bytes, or NULL. Say how many were written with sl__buffer_commit(). */
char *sl__buffer_reserve(struct sl__buffer *buffer, size_t size);
void sl__buffer_commit(struct sl__buffer *buffer, size_t size);

/* Keep the first `size` bytes, and the memory, and forget any failure. */
void sl__buffer_truncate(struct sl__buffer *buffer, size_t size);

/* Remove the first `size` bytes by moving the rest. */
void sl__buffer_consume(struct sl__buffer *buffer, size_t size);

/* Leaves it empty and fit for use, with its limit. */
void sl__buffer_free(struct sl__buffer *buffer);

/* The contents, never with a NULL pointer. */
static inline sl_bytes sl__buffer_bytes(const struct sl__buffer *buffer)
{
    return (sl_bytes){buffer->data ? buffer->data : "", buffer->size};
}

#endif
