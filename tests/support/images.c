#include "support/images.h"

#include "net/url.h"
#include "providers/docker/endpoint.h"

#include <inttypes.h>
#include <stdio.h>

static void record(void *context, const sl_event *event)
{
    struct rig *rig = context;
    sl_deadline now = sl_now();

    if (rig->last_event_at)
        rig->longest_lull_ms = SL_MAX(rig->longest_lull_ms, now - rig->last_event_at);
    rig->last_event_at = now;
    sl__buffer_printf(&rig->events, "%" PRIu64 "/%" PRIu64 " %s\n", event->done, event->total,
                      event->message);
}

void rig_start(struct rig *rig, const char *oldest, const char *newest, const char *setting)
{
    char host[160];
    char config[160];
    sl_error err;

    *rig = (struct rig){.folder = scratch_folder_make()};
    rig->server = server_start(
        "mock_images.py",
        (const char *[]){scratch_folder_path(&rig->folder, "engine.sock"), oldest, newest, NULL});
    rig->control = client_of(&rig->server, (struct sl__http_opts){0});
    snprintf(host, sizeof host, "host=%s", rig->server.url);
    snprintf(config, sizeof config, "config=%s", rig->folder.path);
    /* With no discovery, nothing can lead to another engine. */
    assert_ok(sl__settings_read(&rig->settings, sl__docker_settings,
                                (const char *[]){host, config, setting, NULL}, &err));
    assert_ok(sl_sink_open(&rig->sink, record, rig, &err));
    sl__buffer_puts(&rig->events, "\n");
}

void rig_open(struct rig *rig, const char *setting)
{
    sl_error err;

    rig_start(rig, "1.24", "1.44", setting);
    assert_ok(sl__engine_open(&rig->engine, &rig->settings, soon(), &err));
    rig_reopen(rig);
}

void rig_reopen(struct rig *rig)
{
    sl_error err;

    sl__images_close(rig->images);
    assert_ok(sl__images_open(&rig->images, &rig->engine, &rig->settings, &err));
}

void rig_close(struct rig *rig)
{
    sl__images_close(rig->images);
    sl__engine_close(&rig->engine);
    sl__http_close(rig->control);
    server_stop(&rig->server);
    sl_sink_close(rig->sink);
    sl__settings_free(&rig->settings);
    sl__buffer_free(&rig->events);
    sl__http_response_free(&rig->log);
    scratch_folder_remove(&rig->folder);
}

static void call(struct rig *rig, const char *order, const char *awaited, const char *body)
{
    struct sl__buffer target = {0};
    sl_error err;

    sl__buffer_printf(&target, "/mock/%s?", order);
    sl__url_escape(&target, sl__text(awaited));
    sl__http_response_free(&rig->log);

    struct sl__http_request request = {"POST", target.data, .body = sl__text(body ? body : "")};
    assert_ok(sl__http_call(&rig->log, rig->control, &request, soon(), &err));
    sl__buffer_free(&target);
}

void rig_tell(struct rig *rig, const char *order, const char *body)
{
    call(rig, order, "", body);
}

const char *rig_log(struct rig *rig, const char *awaited)
{
    call(rig, "log", awaited, NULL);
    assert_contains(sl__buffer_bytes(&rig->log.body).data, awaited);
    return sl__buffer_bytes(&rig->log.body).data;
}

void rig_await_event(const struct rig *rig, const char *awaited)
{
    for (sl_deadline deadline = soon(); !strstr(rig->events.data, awaited) && sl_now() < deadline;)
        sl_sleep_until(sl_after_ms(5));
    assert_contains(rig->events.data, awaited);
}

sl_status rig_prepare(struct rig *rig, sl_sandbox_opts opts, sl_deadline deadline, sl_error *err)
{
    struct sl__order order = {opts, .origin.sink = rig->sink};

    return sl__images_prepare(rig->images, &order, deadline, err);
}

sl_status rig_pull(struct rig *rig, const char *image, sl_error *err)
{
    return rig_prepare(rig, (sl_sandbox_opts){.image = image}, soon(), err);
}

size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}
