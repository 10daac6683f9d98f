/* The sink: everything that the library has to tell passes through one, as events. */
#ifndef SANDLOOP_FEEDBACK_H
#define SANDLOOP_FEEDBACK_H

#include <sandloop/error.h>

typedef enum sl_output {
    SL_STDOUT = 1,
    SL_STDERR = 2,
} sl_output;

typedef enum sl_verdict {
    SL_VERDICT_PASSED = 1,
    SL_VERDICT_FAILED,
    SL_VERDICT_TIMEOUT,
    SL_VERDICT_ERROR, /**< not the code's fault, and not scored */
} sl_verdict;

/** Each kind names the fields of sl_event that it sets. */
typedef enum sl_event_kind {
    SL_EVENT_OUTPUT = 1,      /**< output, bytes */
    SL_EVENT_PROGRESS,        /**< key, message; done and total where they are known */
    SL_EVENT_DIAGNOSTIC,      /**< key, message, count; error where there is one */
    SL_EVENT_FAILURE,         /**< an attempt did not pass: verdict, message; error likewise */
    SL_EVENT_RUN_STARTED,     /**< message (its name), total (attempts to run), done (earlier) */
    SL_EVENT_ATTEMPT_STARTED, /**< only attempt */
    SL_EVENT_PHASE_STARTED,   /**< only attempt and phase */
    SL_EVENT_ATTEMPT_ENDED,   /**< verdict */
    SL_EVENT_RUN_ENDED,       /**< done, total */
} sl_event_kind;

/** Its pointers are borrowed for the delivery, and any of them may be NULL. */
typedef struct sl_event {
    size_t size;
    sl_event_kind kind;
    sl_output output;
    sl_verdict verdict;
    uint64_t sequence; /**< set by the sink: 1, 2, 3, ... */
    const char *attempt;
    const char *phase;
    sl_bytes bytes;
    const char *key;
    const char *message; /**< may quote a sandbox or a user: escape it before showing it */
    uint64_t count;      /**< set by the sink: diagnostics with this key so far, this one too */
    uint64_t done;
    uint64_t total;
    const sl_error *error;
} sl_event;

#define SL_EVENT_INIT SL_SIZED_(sl_event)

/**
 * Called on the task that emitted the event, in order of sequence. It may wait, which holds back
 * that task alone: nothing queues, and events of other tasks can arrive in the meantime.
 */
typedef void (*sl_listener_fn)(void *context, const sl_event *event);

typedef struct sl_sink sl_sink;

/**
 * Make a sink, which must outlive whatever it is given to.
 * Does not wait. The caller owns *out, and ends it with sl_sink_close(). Borrows `context` until
 * then.
 */
SL_API sl_status sl_sink_open(sl_sink **out, sl_listener_fn listener, void *context, sl_error *err);

/** Does not wait. Frees `sink`. */
SL_API void sl_sink_close(sl_sink *sink);

/**
 * Number the event and deliver it. A NULL sink drops it, and so does a `size` that is not set. A
 * diagnostic with no key takes its message as one.
 * Waits if the listener does, and only then needs a task. Keeps nothing.
 */
SL_API void sl_sink_emit(sl_sink *sink, const sl_event *event);

/**
 * "passed", "failed", "timeout" or, for anything else, "error".
 * Does not wait. The result is static.
 */
SL_API const char *sl_verdict_name(sl_verdict verdict);

#endif
