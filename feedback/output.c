#include "feedback/output.h"

#define LONGEST_LINE SL_MIB

/* Move bytes from the front of `bytes` until `buffer` holds `size`. */
static sl_status fill_up_to(struct sl__buffer *buffer, size_t size, sl_bytes *bytes)
{
    size_t taken = SL_MIN(size - buffer->size, bytes->size);

    buffer->limit = size;
    if (taken > 0)
        sl__buffer_append(buffer, bytes->data, taken);
    *bytes = sl__bytes_after(*bytes, taken);
    return buffer->status;
}

sl_status sl__capture_add(struct sl__capture *capture, sl_bytes bytes)
{
    size_t ring =
        capture->tail_limit ? SL_MIN(capture->tail_limit, capture->limit) : capture->limit / 2;

    capture->total += bytes.size;
    if (fill_up_to(&capture->head, capture->limit - ring, &bytes) != SL_OK ||
        fill_up_to(&capture->tail, ring, &bytes) != SL_OK)
        return SL_ENOMEM;
    if (bytes.size > ring)
        bytes = sl__bytes_after(bytes, bytes.size - ring);
    while (ring > 0 && bytes.size > 0) {
        size_t piece = SL_MIN(ring - capture->oldest, bytes.size);

        memcpy(capture->tail.data + capture->oldest, bytes.data, piece);
        capture->oldest = (capture->oldest + piece) % ring;
        bytes = sl__bytes_after(bytes, piece);
    }
    return SL_OK;
}

size_t sl__capture_size(const struct sl__capture *capture)
{
    return capture->head.size + capture->tail.size;
}

sl_capture sl__capture_join(const struct sl__capture *capture, char *room)
{
    sl_bytes head = sl__buffer_bytes(&capture->head);
    sl_bytes tail = sl__buffer_bytes(&capture->tail);
    size_t older = tail.size - capture->oldest;
    size_t size = sl__capture_size(capture);

    memcpy(room, head.data, head.size);
    memcpy(room + head.size, tail.data + capture->oldest, older);
    memcpy(room + head.size + older, tail.data, capture->oldest);
    room[size] = '\0';
    return (sl_capture){
        .data = room,
        .size = size,
        .cut_at = capture->total > size ? head.size : size,
        .dropped = capture->total - size,
    };
}

void sl__capture_free(struct sl__capture *capture)
{
    sl__buffer_free(&capture->head);
    sl__buffer_free(&capture->tail);
}

/* `rest` completes the line that is held back, if there is one. */
static sl_status end_line(struct sl__outlet *outlet, sl_output output, sl_bytes rest)
{
    struct sl__buffer *partial = &outlet->partial_lines[output == SL_STDERR];

    if (partial->size == 0)
        return outlet->on_line(outlet->context, output, rest);

    sl_status rc = sl__buffer_append(partial, rest.data, rest.size);
    if (rc == SL_OK)
        rc = outlet->on_line(outlet->context, output, sl__buffer_bytes(partial));
    sl__buffer_truncate(partial, 0);
    return rc;
}

static sl_status split_lines(struct sl__outlet *outlet, sl_output output, sl_bytes bytes)
{
    struct sl__buffer *partial = &outlet->partial_lines[output == SL_STDERR];
    sl_status rc = SL_OK;

    while (rc == SL_OK && bytes.size > 0) {
        size_t room = LONGEST_LINE - partial->size;
        const char *newline = memchr(bytes.data, '\n', SL_MIN(bytes.size, room + 1));

        if (!newline && bytes.size <= room)
            return sl__buffer_append(partial, bytes.data, bytes.size);

        size_t length = newline ? (size_t)(newline - bytes.data) : room;
        rc = end_line(outlet, output, (sl_bytes){bytes.data, length});
        bytes = sl__bytes_after(bytes, newline ? length + 1 : length);
    }
    return rc;
}

sl_status sl__outlet_deliver(struct sl__outlet *outlet, sl_output output, sl_bytes bytes)
{
    sl_output_fn callback = output == SL_STDOUT ? outlet->on_stdout : outlet->on_stderr;

    sl__emit(&outlet->origin,
             (sl_event){.kind = SL_EVENT_OUTPUT, .output = output, .bytes = bytes});

    sl_status rc = callback ? callback(outlet->context, bytes) : SL_OK;
    return rc == SL_OK && outlet->on_line ? split_lines(outlet, output, bytes) : rc;
}

sl_status sl__outlet_finish(struct sl__outlet *outlet)
{
    sl_status rc = SL_OK;

    for (sl_output output = SL_STDOUT; rc == SL_OK && output <= SL_STDERR; output++) {
        if (outlet->partial_lines[output == SL_STDERR].size > 0)
            rc = end_line(outlet, output, sl__text(""));
    }
    return rc;
}

void sl__outlet_free(struct sl__outlet *outlet)
{
    sl__buffer_free(&outlet->partial_lines[0]);
    sl__buffer_free(&outlet->partial_lines[1]);
}
