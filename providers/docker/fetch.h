/* What a pull and a build have in common: progress, a limit on silence, and a registry's errors. */
#ifndef SL_PROVIDERS_DOCKER_FETCH_H
#define SL_PROVIDERS_DOCKER_FETCH_H

#include "feedback/sink.h"
#include "providers/docker/engine.h"

#include <sandloop/runtime.h>

/* The time allowed for a call that the engine can answer by itself. */
#define SL_ENGINE_QUERY_MS (60 * 1000)

struct sl__fetch {
    const struct sl__engine *engine;
    const char *config; /* the folder of config.json, or NULL */
    struct sl__origin origin;
    const char *subject;     /* the image's name or the Dockerfile's path, and its events' key */
    const char *silence_key; /* the setting that `silence_ms` came from */
    uint64_t silence_ms;
    sl_deadline *moved_at; /* when it last got on; fetches that queue together share one */
};

/* Emit a progress event. It is the last one if `done` has reached a `total` that is not 0. */
void sl__fetch_report(const struct sl__fetch *fetch, uint64_t done, uint64_t total,
                      const char *format, ...) SL_PRINTF(4, 5);

/* Run `tasks`, a list that ends with NULL, until all have ended or one fails. They are cancelled,
 * with a retryable SL_ETIMEDOUT, once *moved_at has stood still for too long. Waits. */
sl_status sl__fetch_supervise(const struct sl__fetch *fetch, const sl_task_fn *tasks, void *context,
                              sl_error *err);

/* The words of a row that reports a failure inside a 200, or NULL for any other row. */
const char *sl__fetch_complaint(const struct sl__value *row);

/* Give an error that quotes the engine the code and fault that its words call for, if they are a
 * registry's. Engines pass those on as text, under whatever status. Returns err->status. */
sl_status sl__fetch_diagnose(sl_error *err, bool sent_credentials);

#endif
