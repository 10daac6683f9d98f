/* A command's output between the task that reads it and the one that delivers it. */
#ifndef SL_PROVIDERS_OUTPUT_QUEUE_H
#define SL_PROVIDERS_OUTPUT_QUEUE_H

#include "runtime/buffer.h"
#include "sandbox/driver.h"

/* A zeroed one is empty. Its user sets the bound. */
struct sl__output_queue {
    struct sl__buffer arrived;
    struct sl__buffer taken; /* what is being handed out, and so must not move */
    size_t handed_out;
};

/* Returns SL_OK or SL_ENOMEM. */
sl_status sl__output_queue_push(struct sl__output_queue *queue, sl_output output, sl_bytes bytes);

bool sl__output_queue_is_empty(const struct sl__output_queue *queue);

/* False if it is empty. The bytes last until the next pop, whatever is pushed meanwhile. */
bool sl__output_queue_pop(struct sl__command_event *out, struct sl__output_queue *queue);

void sl__output_queue_free(struct sl__output_queue *queue);

#endif
