#include "runtime/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *sl__buffer_reserve(struct sl__buffer *buffer, size_t size)
{
    size_t limit = buffer->limit ? SL_MIN(buffer->limit, SIZE_MAX / 4) : SIZE_MAX / 4;

    if (buffer->status == SL_OK && (buffer->size > limit || size > limit - buffer->size))
        buffer->status = SL_ELIMIT;
    if (buffer->status != SL_OK)
        return NULL;

    size_t needed = buffer->size + size + 1;
    if (needed > buffer->capacity) {
        size_t doubled = SL_MIN(2 * buffer->capacity + 64, limit + 1);
        size_t capacity = SL_MAX(needed, doubled);
        char *data = realloc(buffer->data, capacity);

        if (!data) {
            buffer->status = SL_ENOMEM;
            return NULL;
        }
        data[buffer->size] = '\0';
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

void sl__buffer_commit(struct sl__buffer *buffer, size_t size)
{
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

sl_status sl__buffer_append(struct sl__buffer *buffer, const void *data, size_t size)
{
    char *room = sl__buffer_reserve(buffer, size);

    if (room && size > 0) {
        memcpy(room, data, size);
        sl__buffer_commit(buffer, size);
    }
    return buffer->status;
}

sl_status sl__buffer_puts(struct sl__buffer *buffer, const char *text)
{
    return sl__buffer_append(buffer, text, strlen(text));
}

sl_status sl__buffer_printf(struct sl__buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);

    char *room = sl__buffer_reserve(buffer, size);
    if (room) {
        va_start(args, format);
        vsnprintf(room, size + 1, format, args);
        va_end(args);
        sl__buffer_commit(buffer, size);
    }
    return buffer->status;
}

void sl__buffer_truncate(struct sl__buffer *buffer, size_t size)
{
    buffer->status = SL_OK;
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void sl__buffer_consume(struct sl__buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

void sl__buffer_free(struct sl__buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct sl__buffer){.limit = buffer->limit};
}
