#include "outbox.h"

#include "system.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
    char *data;
    size_t sent;
    size_t size;
    size_t capacity;
} outbox;

char *outbox_reserve(size_t size)
{
    size_t needed = outbox.size + SL__FRAME_HEADER + size;

    if (needed > outbox.capacity) {
        outbox.capacity = 2 * needed;
        outbox.data = resize(outbox.data, outbox.capacity, 1);
    }
    return outbox.data + outbox.size + SL__FRAME_HEADER;
}

void outbox_commit(enum sl__message type, uint32_t id, size_t size)
{
    sl__frame_header(outbox.data + outbox.size, (uint8_t)type, id, size);
    outbox.size += SL__FRAME_HEADER + size;
}

void outbox_send(enum sl__message type, uint32_t id, const void *payload, size_t size)
{
    char *room = outbox_reserve(size);

    if (size > 0)
        memcpy(room, payload, size);
    outbox_commit(type, id, size);
}

bool outbox_flush(int fd)
{
    while (outbox.sent < outbox.size) {
        ssize_t written = write(fd, outbox.data + outbox.sent, outbox.size - outbox.sent);

        if (written < 0)
            return errno == EAGAIN;
        outbox.sent += (size_t)written;
    }
    outbox.sent = outbox.size = 0;
    return true;
}

bool outbox_is_empty(void)
{
    return outbox.size == 0;
}

bool refuse(int fd, enum sl__refusal why, const char *format, ...)
{
    char frame[SL__FRAME_HEADER + SL__REFUSED_HEAD + 512];
    char *payload = frame + SL__FRAME_HEADER;
    char *text = payload + SL__REFUSED_HEAD;
    va_list args;

    sl__store_le(payload, why, 1);
    sl__store_le(payload + 1, (uint64_t)errno, 4);
    va_start(args, format);
    vsnprintf(text, (size_t)(frame + sizeof frame - text), format, args);
    va_end(args);

    size_t size = SL__REFUSED_HEAD + strlen(text);
    sl__frame_header(frame, SL__REFUSED, 0, size);
    write_all(fd, frame, SL__FRAME_HEADER + size);
    return false;
}
