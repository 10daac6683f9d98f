#include "providers/output_queue.h"

/* Each piece is its size, doubled, plus 1 for stderr; and then its bytes. */
typedef uint32_t piece_head;

sl_status sl__output_queue_push(struct sl__output_queue *queue, sl_output output, sl_bytes bytes)
{
    piece_head head = (piece_head)(2 * bytes.size) + (output == SL_STDERR);
    char *room = sl__buffer_reserve(&queue->arrived, sizeof head + bytes.size);

    if (!room)
        return SL_ENOMEM;
    memcpy(room, &head, sizeof head);
    memcpy(room + sizeof head, bytes.data, bytes.size);
    sl__buffer_commit(&queue->arrived, sizeof head + bytes.size);
    return SL_OK;
}

bool sl__output_queue_is_empty(const struct sl__output_queue *queue)
{
    return queue->handed_out == queue->taken.size && queue->arrived.size == 0;
}

bool sl__output_queue_pop(struct sl__command_event *out, struct sl__output_queue *queue)
{
    piece_head head;

    if (sl__output_queue_is_empty(queue))
        return false;
    if (queue->handed_out == queue->taken.size) {
        struct sl__buffer spent = queue->taken;

        sl__buffer_truncate(&spent, 0);
        queue->taken = queue->arrived;
        queue->arrived = spent;
        queue->handed_out = 0;
    }
    memcpy(&head, queue->taken.data + queue->handed_out, sizeof head);
    *out = (struct sl__command_event){
        .output = head % 2 ? SL_STDERR : SL_STDOUT,
        .bytes = {queue->taken.data + queue->handed_out + sizeof head, head / 2},
    };
    queue->handed_out += sizeof head + out->bytes.size;
    return true;
}

void sl__output_queue_free(struct sl__output_queue *queue)
{
    sl__buffer_free(&queue->arrived);
    sl__buffer_free(&queue->taken);
}
