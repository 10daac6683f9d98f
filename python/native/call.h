/* Calls: how other threads have work done on the library's own thread.
 *
 * A call is a task there. It never calls back: it leaves messages and a reply, and rings the bells
 * that watch it. Nothing here knows Python, so no Python can run on a task's stack.
 *
 * A call that opens a provider, a sandbox or a job goes on to *serve* it, as the parent of the
 * calls that use it, and outlasts them. So handles are closed in order, whatever order callers use.
 */
#ifndef SL_PYTHON_CALL_H
#define SL_PYTHON_CALL_H

#include "bell.h"
#include "request.h"

#include "runtime/arena.h"
#include "runtime/buffer.h"
#include "runtime/task.h"

#include <stdatomic.h>

enum stage {
    STAGE_WORKING,
    STAGE_SERVING,
    STAGE_ENDED,
};

struct message {
    struct sl__link link;
    int kind;
    size_t size;
    char data[];
};

/* One item of a reply: bytes that the call holds, or else a number. */
struct value {
    sl_bytes bytes;
    int64_t number;
};

struct call {
    struct engine *engine;
    atomic_size_t holders;
    sl_task_fn body; /* its context is the call */
    struct call *parent;
    struct request request;
    struct sl__arena arena;

    /* Under the engine's lock. */
    enum stage stage;
    struct sl__list messages;
    size_t backlog_bytes;
    struct sl__list watches;

    /* The task's until the stage that they are for, and then anyone's to read. */
    struct sl__buffer replies[STAGE_ENDED + 1]; /* of values */
    sl_exec_result *result;
    sl_bytes contents;
    sl_error outcome;

    /* Only for the engine's thread. */
    sl_task *task;
    void *handle; /* while it serves */
    bool finishing;
    struct sl__link sibling;
    struct sl__list children;
    struct sl__waiters changed;
};

/* For any thread. Those with a status return SL_OK or SL_ENOMEM. */

/* With one holder. Fill in its request, and then start it. NULL means out of memory. */
struct call *call_make(struct engine *engine, sl_task_fn body, struct call *parent);
void call_release(struct call *call);

/* One whose outcome is already a failure ends at once. */
sl_status call_start(struct call *call);

/* Cancel it, with its children. */
sl_status call_cancel(struct call *call);

/* Have it stop serving once its children have ended by themselves. */
sl_status call_finish(struct call *call);

enum stage call_stage(struct call *call);

/* Its stage, and in *messages those that have come since the last look, for the caller to free. */
enum stage call_look(struct sl__list *messages, struct call *call);

/* Have `watch` ring once the call has a message or is at `stage`, which may be at once. */
void call_watch(struct call *call, struct watch *watch, enum stage stage);

/* For a call's body. */

/* Leave a message. Waits while too many lie unread. */
sl_status call_tell(struct call *call, int kind, sl_bytes bytes);

/* Add to the reply of the next stage. */
void call_reply_number(struct call *call, int64_t number);
void call_reply_bytes(struct call *call, sl_bytes bytes); /* borrowed until the call is freed */
void call_reply_text(struct call *call, const char *text);

/* Let children use `handle`. Waits until the call is cancelled or finished, and they have ended. */
void call_serve(struct call *call, void *handle);

#endif
