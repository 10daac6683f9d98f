/* A provider's images, on tests/servers/mock_images.py. Calls fail the test if they cannot work. */
#ifndef TESTS_SUPPORT_IMAGES_H
#define TESTS_SUPPORT_IMAGES_H

#include "providers/docker/images.h"
#include "support/boxes.h"
#include "support/servers.h"

struct rig {
    struct scratch_folder folder; /* has the socket, and is the folder of config.json */
    struct server server;
    struct sl__http *control;
    struct sl__settings settings;
    struct sl__engine engine;
    struct sl__images *images;
    sl_sink *sink;
    struct sl__buffer events; /* a line each: "DONE/TOTAL MESSAGE" */
    sl_deadline last_event_at;
    uint64_t longest_lull_ms; /* between two events */
    struct sl__http_response log;
};

/* Start a mock that speaks these versions of the API. `setting` is one "KEY=VALUE", or NULL. */
void rig_start(struct rig *rig, const char *oldest, const char *newest, const char *setting);

/* Start a mock, and open the engine and its images. */
void rig_open(struct rig *rig, const char *setting);

/* Forget all that the images know, as a new run does. */
void rig_reopen(struct rig *rig);
void rig_close(struct rig *rig);

/* POST /mock/ORDER. `body` may be NULL. */
void rig_tell(struct rig *rig, const char *order, const char *body);

/* What the engine was asked, once `awaited` is in it. It lasts until the next call. */
const char *rig_log(struct rig *rig, const char *awaited);

/* Wait until `awaited` is in the events. */
void rig_await_event(const struct rig *rig, const char *awaited);

sl_status rig_prepare(struct rig *rig, sl_sandbox_opts opts, sl_deadline deadline, sl_error *err);
sl_status rig_pull(struct rig *rig, const char *image, sl_error *err);

size_t count_of(const char *text, const char *part);

#endif
