/* A command's output on its way to the sink, the caller's callbacks and the capture. */
#ifndef SL_FEEDBACK_OUTPUT_H
#define SL_FEEDBACK_OUTPUT_H

#include "feedback/sink.h"
#include "runtime/buffer.h"

#include <sandloop/exec.h>

/* The first and last bytes of a stream. Set the two limits, and zero the rest. */
struct sl__capture {
    size_t limit;      /* of both together */
    size_t tail_limit; /* the tail's share of that; 0 means half */
    uint64_t total;
    struct sl__buffer head;
    struct sl__buffer tail; /* a ring once it is full */
    size_t oldest;          /* where the ring starts */
};

sl_status sl__capture_add(struct sl__capture *capture, sl_bytes bytes);
size_t sl__capture_size(const struct sl__capture *capture);

/* Join head and tail in `room`, which has sl__capture_size() + 1 bytes. */
sl_capture sl__capture_join(const struct sl__capture *capture, char *room);
void sl__capture_free(struct sl__capture *capture);

/* Zero it, and set the fields up to `context`. */
struct sl__outlet {
    struct sl__origin origin;
    sl_output_fn on_stdout;
    sl_output_fn on_stderr;
    sl_line_fn on_line;
    void *context;
    struct sl__buffer partial_lines[2];
};

/* Waits while a listener or a callback does. Returns the status of a callback that failed. */
sl_status sl__outlet_deliver(struct sl__outlet *outlet, sl_output output, sl_bytes bytes);

/* Deliver last lines that lack their "\n". */
sl_status sl__outlet_finish(struct sl__outlet *outlet);
void sl__outlet_free(struct sl__outlet *outlet);

#endif
