#include "feedback/sink.h"

#include "runtime/error.h"
#include "runtime/map.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Past this many keys, new ones are delivered without being remembered. */
enum {
    MOST_KEYS = 10000
};

struct sl_sink {
    sl_listener_fn listener;
    void *context;
    uint64_t sequence;
    struct sl__map counts;
};

sl_status sl_sink_open(sl_sink **out, sl_listener_fn listener, void *context, sl_error *err)
{
    if (out)
        *out = NULL;
    if (!out || !listener)
        return sl_fail(err, SL_EINVAL, "a sink needs `out` and a listener");
    *out = calloc(1, sizeof **out);
    if (!*out)
        return sl__no_memory(err);
    (*out)->listener = listener;
    (*out)->context = context;
    return SL_OK;
}

void sl_sink_close(sl_sink *sink)
{
    if (!sink)
        return;
    sl__map_free(&sink->counts);
    free(sink);
}

static uint64_t count_key(sl_sink *sink, sl_bytes key)
{
    uint64_t *count = sink->counts.count < MOST_KEYS ? sl__map_put(&sink->counts, key)
                                                     : sl__map_get(&sink->counts, key);

    return count ? ++*count : 1;
}

void sl_sink_emit(sl_sink *sink, const sl_event *event)
{
    sl_event numbered = {0};

    if (!sink || !event || event->size < sizeof event->size)
        return;
    memcpy(&numbered, event, SL_MIN(event->size, sizeof numbered));
    numbered.size = sizeof numbered;
    numbered.sequence = ++sink->sequence;
    if (numbered.kind == SL_EVENT_DIAGNOSTIC) {
        if (!numbered.key)
            numbered.key = numbered.message ? numbered.message : "";
        numbered.count = count_key(sink, sl__text(numbered.key));
    }
    sink->listener(sink->context, &numbered);
}

void sl__emit(const struct sl__origin *origin, sl_event event)
{
    event.size = sizeof event;
    event.attempt = origin->attempt;
    event.phase = origin->phase;
    sl_sink_emit(origin->sink, &event);
}

void sl__warn(const struct sl__origin *origin, const char *key, const char *format, ...)
{
    char message[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    sl__emit(origin, (sl_event){.kind = SL_EVENT_DIAGNOSTIC, .key = key, .message = message});
}

const char *sl_verdict_name(sl_verdict verdict)
{
    switch (verdict) {
    case SL_VERDICT_PASSED:
        return "passed";
    case SL_VERDICT_FAILED:
        return "failed";
    case SL_VERDICT_TIMEOUT:
        return "timeout";
    case SL_VERDICT_ERROR:
        break;
    }
    return "error";
}
