#include "providers/docker/images.h"

#include "net/fault.h"
#include "net/url.h"
#include "providers/docker/build.h"
#include "providers/docker/pull.h"
#include "runtime/map.h"
#include "runtime/task.h"

#include <stdlib.h>

enum state {
    UNKNOWN,
    FETCHING,
    READY,
    HOPELESS,
};

/* One image name, or one Dockerfile. */
struct entry {
    struct sl__images *images;
    struct sl__fetch fetch;
    bool is_dockerfile;
    enum state state;
    const struct sl__image *image; /* the latest that was found */
    uint64_t failures;
    sl_error failure; /* the latest */
    sl_deadline failed_at;
    struct sl__waiters waiters;
};

struct sl__images {
    struct sl__fetch pull; /* what each entry of that kind starts from */
    struct sl__fetch build;
    sl_deadline pull_moved_at; /* shared: the engine lets one image's layers wait for another's */
    uint64_t retry_ms; /* even a hopeless image may be built, or pushed, while the provider lives */
    sl_scope *fetches; /* they belong to no attempt, so none can take one down with it */
    struct sl__map by_name;
    struct sl__map by_dockerfile;
    struct sl__arena arena;
};

/* ---- Fetching ---- */

static sl_status keep_image(struct entry *entry, const char *name, const struct sl__value *facts,
                            sl_error *err)
{
    struct sl__arena *arena = &entry->images->arena;
    struct sl__image *image = sl__arena_alloc(arena, 1, sizeof *image);

    if (!image)
        return sl__no_memory(err);
    *image = (struct sl__image){
        .id = sl__arena_string(arena, sl__member(facts, "Id")),
        .name = sl__arena_string(arena, name),
        .user = sl__arena_string(arena, sl__member(sl__value_get(facts, "Config"), "User")),
        .workdir =
            sl__arena_string(arena, sl__member(sl__value_get(facts, "Config"), "WorkingDir")),
    };
    if (!image->id || !image->name || !image->user || !image->workdir)
        return sl__no_memory(err);
    if (!*image->id)
        return sl_fail(err, SL_EPROTOCOL, "the engine's reply has no Id");
    entry->image = image;
    return SL_OK;
}

/* An image that is not there is SL_EIMAGE_NOT_FOUND. */
static sl_status inspect(struct entry *entry, const char *name, sl_error *err)
{
    struct sl__engine_request request = {.target = sl__engine_path("/images/")};
    struct sl__json_reply reply;

    sl__url_escape_path(&request.target.text, sl__text(name));
    sl__buffer_puts(&request.target.text, "/json");

    sl_status rc =
        sl__engine_call(&reply, entry->fetch.engine, request, sl_after_ms(SL_ENGINE_QUERY_MS), err);
    if (rc == SL_OK)
        rc = keep_image(entry, name, reply.value, err);
    sl__arena_free(&reply.arena);
    if (rc == SL_EPROVIDER_RESOURCE)
        return sl_fail(err, SL_EIMAGE_NOT_FOUND, "the engine has no image %s", name);
    if (rc != SL_OK)
        sl__error_wrap(err, "inspect image %s", name);
    return rc;
}

/* A stream that is cut between two rows can look whole, and an image can be pruned at once. */
static sl_status inspect_fetched(struct entry *entry, const char *name, sl_error *err)
{
    sl_status rc = inspect(entry, name, err);

    if (rc != SL_EIMAGE_NOT_FOUND)
        return rc;
    sl_fail(err, SL_EPROVIDER, "the engine reported no error, but has no image %s", name);
    return sl__with_fault(err, SL_FAULT_AMBIGUOUS, SL_EPROVIDER);
}

static sl_status find_or_pull(struct entry *entry, sl_error *err)
{
    const char *name = entry->fetch.subject;
    struct sl__reference reference;
    sl_status rc = sl__reference_parse(&reference, sl__text(name), err);

    if (rc == SL_OK)
        rc = inspect(entry, name, err);
    if (rc != SL_EIMAGE_NOT_FOUND || reference.is_id)
        return rc;
    rc = sl__pull(&entry->fetch, &reference, err);
    return rc == SL_OK ? inspect_fetched(entry, name, err) : rc;
}

static sl_status find_or_build(struct entry *entry, sl_error *err)
{
    struct sl__fetch fetch = entry->fetch;
    sl_deadline moved_at = 0;
    struct sl__build_tag tag;
    sl_status rc = sl__build_tag(&tag, fetch.subject, err);

    if (rc == SL_OK)
        rc = inspect(entry, tag.text, err);
    if (rc != SL_EIMAGE_NOT_FOUND)
        return rc;
    fetch.moved_at = &moved_at;
    rc = sl__build(&fetch, &tag, err);
    return rc == SL_OK ? inspect_fetched(entry, tag.text, err) : rc;
}

static bool would_recur(const sl_error *failure)
{
    return failure->fault == SL_FAULT_PERMANENT && failure->status != SL_ECANCELED &&
           failure->status != SL_ENOMEM;
}

/* It never fails, since that would cancel the fetches of other images. */
static sl_status run_fetch(void *context, sl_error *err)
{
    struct entry *entry = context;
    sl_status rc = entry->is_dockerfile ? find_or_build(entry, err) : find_or_pull(entry, err);

    entry->state = READY;
    if (rc != SL_OK) {
        entry->state = would_recur(err) ? HOPELESS : UNKNOWN;
        entry->failure = *err;
        entry->failed_at = sl_now();
        entry->failures++;
    }
    sl__wake_all(&entry->waiters);
    return SL_OK;
}

/* ---- Entries ---- */

static struct entry *find_entry(const struct sl__images *images, const sl_sandbox_opts *opts)
{
    const char *source = opts->dockerfile ? opts->dockerfile : opts->image;
    const struct sl__map *map = opts->dockerfile ? &images->by_dockerfile : &images->by_name;
    const uint64_t *address = source ? sl__map_get(map, sl__text(source)) : NULL;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers */
    return address ? (struct entry *)(uintptr_t)*address : NULL;
}

static struct entry *add_entry(struct sl__images *images, const struct sl__order *order)
{
    const sl_sandbox_opts *opts = &order->opts;
    const char *source =
        sl__arena_string(&images->arena, opts->dockerfile ? opts->dockerfile : opts->image);
    struct sl__map *map = opts->dockerfile ? &images->by_dockerfile : &images->by_name;
    struct entry *entry = sl__arena_alloc(&images->arena, 1, sizeof *entry);
    uint64_t *address = source && entry ? sl__map_put(map, sl__text(source)) : NULL;

    if (!address)
        return NULL;
    *entry = (struct entry){images, opts->dockerfile ? images->build : images->pull,
                            .is_dockerfile = opts->dockerfile != NULL};
    entry->fetch.subject = source;
    entry->fetch.origin.sink = order->origin.sink; /* its events are about no one attempt */
    *address = (uintptr_t)entry;
    return entry;
}

static sl_status start_fetch(struct entry *entry, sl_error *err)
{
    struct sl__images *images = entry->images;
    sl_status rc = images->fetches ? SL_OK : sl__scope_open_detached(&images->fetches, err);

    if (rc == SL_OK)
        rc = sl_scope_spawn(images->fetches, run_fetch, entry, err);
    if (rc == SL_OK)
        entry->state = FETCHING;
    return rc;
}

static sl_status await_fetch(struct entry *entry, sl_deadline deadline, sl_error *err)
{
    sl_status rc = sl__explain(err, sl__wait(&entry->waiters, deadline));

    if (rc != SL_OK)
        sl__error_wrap(err, "wait for the image%s %s", entry->is_dockerfile ? " of" : "",
                       entry->fetch.subject);
    return rc;
}

sl_status sl__images_prepare(struct sl__images *images, const struct sl__order *order,
                             sl_deadline deadline, sl_error *err)
{
    const sl_sandbox_opts *opts = &order->opts;
    struct entry *entry = find_entry(images, opts);

    if (!opts->image && !opts->dockerfile)
        return sl_fail(err, SL_EPROVIDER_CONFIG, "a container needs an image or a dockerfile");
    if (!entry)
        entry = add_entry(images, order);
    if (!entry)
        return sl__no_memory(err);
    if (entry->state == HOPELESS && sl_now() - entry->failed_at >= images->retry_ms)
        entry->state = UNKNOWN;

    uint64_t earlier_failures = entry->failures;
    sl_status rc = SL_OK;
    while (rc == SL_OK && entry->state != READY) {
        if (entry->state == HOPELESS || entry->failures > earlier_failures)
            rc = sl__error_copy(err, &entry->failure);
        else if (entry->state == UNKNOWN)
            rc = start_fetch(entry, err);
        else
            rc = await_fetch(entry, deadline, err);
    }
    return rc;
}

const struct sl__image *sl__images_find(const struct sl__images *images,
                                        const sl_sandbox_opts *opts)
{
    const struct entry *entry = find_entry(images, opts);

    return entry ? entry->image : NULL;
}

void sl__images_forget(struct sl__images *images, const sl_sandbox_opts *opts)
{
    struct entry *entry = find_entry(images, opts);

    if (entry && entry->state == READY)
        entry->state = UNKNOWN;
}

static sl_status configure(struct sl__fetch *out, const struct sl__engine *engine,
                           const struct sl__settings *settings, const char *silence_key,
                           sl_error *err)
{
    *out = (struct sl__fetch){engine, sl__settings_get(settings, "config"),
                              .silence_key = silence_key};
    return sl__settings_duration(&out->silence_ms, settings, silence_key, err);
}

sl_status sl__images_open(struct sl__images **out, const struct sl__engine *engine,
                          const struct sl__settings *settings, sl_error *err)
{
    struct sl__images *images = calloc(1, sizeof *images);

    *out = NULL;
    if (!images)
        return sl__no_memory(err);

    sl_status rc = configure(&images->pull, engine, settings, "pull_silence", err);
    if (rc == SL_OK)
        rc = configure(&images->build, engine, settings, "build_silence", err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&images->retry_ms, settings, "image_retry", err);
    if (rc != SL_OK) {
        free(images);
        return rc;
    }
    images->pull.moved_at = &images->pull_moved_at;
    *out = images;
    return SL_OK;
}

void sl__images_close(struct sl__images *images)
{
    if (!images)
        return;
    if (images->fetches)
        sl_scope_cancel(images->fetches);
    sl_scope_close(images->fetches, NULL);
    sl__map_free(&images->by_name);
    sl__map_free(&images->by_dockerfile);
    sl__arena_free(&images->arena);
    free(images);
}
