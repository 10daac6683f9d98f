#include "providers/docker/pull.h"

#include "net/fault.h"
#include "net/url.h"
#include "providers/docker/credentials.h"
#include "runtime/map.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    REPORT_EVERY_MS = 250,
    MOST_LAYERS = 256, /* engines allow about half as many */
};

#define LARGEST_LAYER (SL_GIB << 20) /* so that sums cannot overflow */

struct layer {
    char status[32];
    uint64_t position; /* in whatever `status` is counting */
    uint64_t downloaded;
    uint64_t size;
};

struct pull {
    const struct sl__fetch *fetch;
    const struct sl__reference *reference;
    struct sl__buffer login;
    struct sl__map numbers; /* of layers by their ids, from 1 */
    sl_deadline next_report;
    struct layer layers[MOST_LAYERS];
};

static uint64_t amount(const struct sl__value *detail, const char *key)
{
    uint64_t number = strtoull(sl__member(detail, key), NULL, 10);

    return number <= LARGEST_LAYER ? number : 0;
}

/* Returns whether the row is news: some engines repeat themselves while nothing arrives. */
static bool update(struct layer *layer, const struct sl__value *row)
{
    const struct sl__value *detail = sl__value_get(row, "progressDetail");
    struct layer before = *layer;

    snprintf(layer->status, sizeof layer->status, "%s", sl__member(row, "status"));
    layer->position = amount(detail, "current");
    if (sl__same(layer->status, "Downloading")) {
        layer->size = SL_MAX(amount(detail, "total"), layer->position);
        layer->downloaded = layer->position;
    } else if (sl__same(before.status, "Downloading")) {
        layer->downloaded = strstr(layer->status, "Retrying") ? 0 : layer->size;
    }
    return layer->position != before.position || !sl__same(layer->status, before.status);
}

static void report(struct pull *pull)
{
    uint64_t done = 0;
    uint64_t total = 0;

    for (size_t i = 0; i < pull->numbers.count; i++) {
        done += pull->layers[i].downloaded;
        total += pull->layers[i].size;
    }
    if (done >= total) /* it is unpacking or between layers, and that must not look like the end */
        done = total = 0;
    sl__fetch_report(pull->fetch, done, total, "pulling %s", pull->fetch->subject);
    pull->next_report = sl_after_ms(REPORT_EVERY_MS);
}

static sl_status on_row(void *context, const struct sl__value *row,
                        struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    struct pull *pull = context;
    const char *complaint = sl__fetch_complaint(row);
    sl_bytes id = sl__text(sl__member(row, "id"));

    if (complaint)
        return sl__with_fault(err, SL_FAULT_AMBIGUOUS,
                              sl_fail(err, SL_EPROVIDER, "the engine says: %s", complaint));
    if (pull->numbers.count == MOST_LAYERS && !sl__map_get(&pull->numbers, id))
        return sl_fail(err, SL_ELIMIT, "the image has more than %d layers", MOST_LAYERS - 1);

    uint64_t *number = sl__map_put(&pull->numbers, id);
    if (!number)
        return sl__no_memory(err);
    if (*number == 0)
        *number = pull->numbers.count;
    if (!update(&pull->layers[*number - 1], row))
        return SL_OK;
    if (sl_now() >= pull->next_report)
        report(pull);
    *pull->fetch->moved_at = sl_now();
    return SL_OK;
}

static sl_status request_and_follow(void *context, sl_error *err)
{
    struct pull *pull = context;
    struct sl__engine_request request = {
        .method = "POST",
        .target = sl__engine_path("/images/create"),
        .headers = SL_HTTP_HEADERS({"X-Registry-Auth", pull->login.data}),
    };
    struct sl__http_stream *stream;

    sl__url_add_query(&request.target.text, "fromImage", pull->reference->repository);
    sl__url_add_query(&request.target.text, "tag", pull->reference->version);

    sl_status rc = sl__engine_start(&stream, pull->fetch->engine, request, SL_FOREVER, err);
    if (rc == SL_OK)
        rc = sl__api_await(&pull->fetch->engine->api, stream, SL_FOREVER, err);
    if (rc == SL_OK)
        rc = sl__api_read_rows(stream, on_row, pull, SL_FOREVER, err);
    sl__http_stream_close(stream); /* which stops a pull that has not ended */
    return rc == SL_OK ? SL_OK : sl__fetch_diagnose(err, pull->login.size > 0);
}

sl_status sl__pull(const struct sl__fetch *fetch, const struct sl__reference *reference,
                   sl_error *err)
{
    struct pull *pull = calloc(1, sizeof *pull);

    if (!pull)
        return sl__no_memory(err);
    pull->fetch = fetch;
    pull->reference = reference;
    report(pull);

    sl_status rc = sl__credentials_for(&pull->login, fetch, reference->registry, err);
    if (rc == SL_OK)
        rc = sl__fetch_supervise(fetch, (sl_task_fn[]){request_and_follow, NULL}, pull, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "pull %s", fetch->subject);
    sl__fetch_report(fetch, 1, 1, "%s %s", rc == SL_OK ? "pulled" : "could not pull",
                     fetch->subject);
    sl__map_free(&pull->numbers);
    sl__buffer_free(&pull->login);
    free(pull);
    return rc;
}
