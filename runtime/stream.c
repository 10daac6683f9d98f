#include "runtime/error.h"
#include "runtime/task.h"

#include <sandloop/sync.h>

#include <stdlib.h>

struct sl_stream {
    struct sl__waiters changed;
    bool ended;
    size_t start;
    size_t size;
    size_t capacity;
    char ring[];
};

sl_status sl_stream_open(sl_stream **out, size_t capacity, sl_error *err)
{
    if (!out)
        return sl__missing(err, "out");
    if (capacity == 0)
        capacity = 64 * SL_KIB;
    *out = capacity < SIZE_MAX / 2 ? malloc(sizeof **out + capacity) : NULL;
    if (!*out)
        return sl__no_memory(err);
    **out = (sl_stream){.capacity = capacity};
    return SL_OK;
}

void sl_stream_close(sl_stream *stream)
{
    free(stream);
}

sl_status sl_stream_write(sl_stream *stream, sl_bytes bytes, sl_deadline deadline)
{
    if (!stream || (!bytes.data && bytes.size > 0))
        return SL_EINVAL;
    if (!sl__current_task() && !stream->ended && bytes.size > stream->capacity - stream->size)
        return SL_EINVAL;

    sl_status rc = sl_cancelled() ? SL_ECANCELED : SL_OK;
    while (rc == SL_OK && bytes.size > 0) {
        if (stream->ended)
            return SL_ECLOSED;
        if (stream->size == stream->capacity) {
            rc = sl__wait(&stream->changed, deadline);
            continue;
        }
        size_t end = (stream->start + stream->size) % stream->capacity;
        size_t room = (end < stream->start ? stream->start : stream->capacity) - end;
        size_t taken = SL_MIN(room, bytes.size);

        memcpy(stream->ring + end, bytes.data, taken);
        stream->size += taken;
        bytes = sl__bytes_after(bytes, taken);
        sl__wake_all(&stream->changed);
    }
    return rc;
}

sl_status sl_stream_read(size_t *got, sl_stream *stream, void *buffer, size_t capacity,
                         sl_deadline deadline)
{
    if (got)
        *got = 0;
    if (!got || !stream || !buffer || capacity == 0)
        return SL_EINVAL;

    sl_status rc = sl_cancelled() ? SL_ECANCELED : SL_OK;
    while (rc == SL_OK && stream->size == 0 && !stream->ended)
        rc = sl__wait(&stream->changed, deadline);
    if (rc != SL_OK)
        return rc;

    size_t in_one_piece = SL_MIN(stream->size, stream->capacity - stream->start);
    *got = SL_MIN(capacity, in_one_piece);
    memcpy(buffer, stream->ring + stream->start, *got);
    stream->size -= *got;
    stream->start = stream->size ? (stream->start + *got) % stream->capacity : 0;
    sl__wake_all(&stream->changed);
    return SL_OK;
}

void sl_stream_end(sl_stream *stream)
{
    if (!stream)
        return;
    stream->ended = true;
    sl__wake_all(&stream->changed);
}
