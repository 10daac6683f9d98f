/* A build is registered, given its files, started, and then polled for its log. */
#include "providers/e2b/build.h"

#include "net/url.h"
#include "providers/e2b/build_layer.h"
#include "runtime/error.h"
#include "runtime/random.h"

#include <stdlib.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"

enum {
    POLL_MS = 200,
    MOST_DOUBLINGS = 3,
};

struct build {
    const struct sl__recipe_order *order;
    struct sl__api api;
    uint64_t retry_delay_ms;
    uint64_t outage_ms;
    struct sl__arena strings;

    struct sl__buffer steps;    /* the body that starts it */
    struct sl__buffer template; /* "/templates/ID" */
    struct sl__buffer path;     /* "/templates/ID/builds/ID" */
    struct sl__e2b_layer *layers;
    size_t layer_count;
    size_t layers_sent;
    bool may_have_started;

    struct sl__json_reply news; /* the last page of the log, with the status */
    size_t lines_seen;
};

/* ---- Calls ---- */

static sl_status call(struct sl__json_reply *out, const struct build *build,
                      struct sl__api_request request, sl_error *err)
{
    return sl__api_call(out, &build->api, request, build->order->deadline, err);
}

/* A build makes hundreds of calls, so it is the length of an outage that ends it, not a count. */
static sl_status persist(sl_task_fn fn, struct build *build, sl_error *err)
{
    sl_deadline give_up = SL_MIN(build->order->deadline, sl_after_ms(build->outage_ms));
    sl_error failure;

    for (unsigned tries = 0; fn(build, &failure) != SL_OK; tries++) {
        double usual = (double)(build->retry_delay_ms << SL_MIN(tries, (unsigned)MOST_DOUBLINGS));
        uint64_t jittered = (uint64_t)(usual * (0.5 + sl__random_fraction()));
        sl_deadline resume = sl_after_ms(SL_MAX(jittered, failure.retry_after_ms));

        if (failure.fault == SL_FAULT_PERMANENT || failure.status == SL_ECANCELED ||
            resume >= give_up)
            return sl__error_copy(err, &failure);
        sl__warn(&build->order->origin, "template.retry", "trying again: %s", failure.message);
        if (sl_sleep_until(resume) != SL_OK)
            return sl__explain(err, SL_ECANCELED);
    }
    return SL_OK;
}

/* ---- The steps ---- */

static void put_step(struct sl__json_writer *json, const char *type, const char *const *args,
                     const char *files_hash)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "type", type);
    sl__json_begin_array(json, "args");
    for (; *args; args++)
        sl__json_string(json, NULL, *args);
    sl__json_end_array(json);
    if (files_hash)
        sl__json_string(json, "filesHash", files_hash);
    sl__json_bool(json, "force", false);
    sl__json_end_object(json);
}

/* E2B would use bash, which a Docker image may lack. One shell makes the two builds alike. */
static sl_status put_run(struct sl__json_writer *json, const struct sl__recipe_step *step,
                         sl_error *err)
{
    struct sl__buffer line = {0};

    sl__buffer_puts(&line, "/bin/sh -ec ");
    sl__shell_quote(&line, step->text);
    put_step(json, "RUN", (const char *[]){line.data, step->user, NULL}, NULL);

    sl_status rc = sl__explain(err, line.status);
    sl__buffer_free(&line);
    return rc;
}

static sl_status put_copy(struct sl__json_writer *json, struct build *build,
                          const struct sl__recipe_step *step, sl_error *err)
{
    struct sl__e2b_layer *layer = &build->layers[build->layer_count++];
    sl_status rc = sl__e2b_layer_pack(layer, step, err);

    /* E2B does not make the folder that a file is copied into, unless the file is named too. */
    bool needs_name = !layer->is_folder && step->path[strlen(step->path) - 1] == '/';
    const char *target =
        sl__arena_printf(&build->strings, "%s%s", step->path, needs_name ? step->name : "");
    put_step(json, "COPY", (const char *[]){step->name, target, step->user, "", NULL},
             layer->hash.text);
    return rc;
}

static sl_status put_action(struct sl__json_writer *json, struct build *build,
                            const struct sl__recipe_step *step, sl_error *err)
{
    switch (step->action) {
    case SL_RECIPE_USER:
        put_step(json, "USER", (const char *[]){step->user, NULL}, NULL);
        break;
    case SL_RECIPE_WORKDIR:
        put_step(json, "WORKDIR", (const char *[]){step->path, NULL}, NULL);
        break;
    case SL_RECIPE_ENV:
        sl__warn(&build->order->origin, "template.env",
                 "on E2B, env holds only during the build: give sandboxes theirs in the job");
        put_step(json, "ENV", (const char *[]){step->name, step->text, NULL}, NULL);
        break;
    case SL_RECIPE_COPY:
        return put_copy(json, build, step, err);
    case SL_RECIPE_RUN:
        return put_run(json, step, err);
    }
    return SL_OK;
}

/* This comes first, so that a file that is missing leaves nothing behind on E2B. */
static sl_status write_steps(struct build *build, sl_error *err)
{
    const struct sl__recipe *recipe = build->order->recipe;
    const struct sl__recipe_step *step;
    struct sl__json_writer json = {.out = &build->steps};
    size_t copies = 0;

    for (step = recipe->steps; step; step = step->next)
        copies += step->action == SL_RECIPE_COPY;
    build->layers = sl__arena_alloc(&build->strings, copies + 1, sizeof *build->layers);
    if (!build->layers)
        return sl__no_memory(err);

    sl_status rc = SL_OK;
    sl__json_begin_object(&json, NULL);
    if (recipe->e2b.base)
        sl__json_string(&json, "fromTemplate", recipe->e2b.base);
    else
        sl__json_string(&json, "fromImage", recipe->base);
    sl__json_bool(&json, "force", false);
    sl__json_begin_array(&json, "steps");
    for (step = recipe->steps; step && rc == SL_OK; step = step->next)
        rc = put_action(&json, build, step, err);
    sl__json_end_array(&json);
    sl__json_end_object(&json);
    return rc == SL_OK && build->strings.failed ? sl__no_memory(err) : rc;
}

/* ---- Starting ---- */

static sl_status keep_ids(struct build *build, const struct sl__value *reply, sl_error *err)
{
    const char *template_id = sl__member(reply, "templateID");
    const char *build_id = sl__member(reply, "buildID");

    if (!*template_id || !*build_id)
        return sl_fail(err, SL_EPROTOCOL, "E2B's reply has no templateID or no buildID");
    sl__buffer_puts(&build->template, "/templates/");
    if (sl__url_escape(&build->template, sl__text(template_id)) != SL_OK)
        return sl__no_memory(err);
    sl__buffer_printf(&build->path, "%s/builds/", build->template.data);
    return sl__explain(err, sl__url_escape(&build->path, sl__text(build_id)));
}

/* A repeat is harmless: a build that is never started is dropped when the next one starts. */
static sl_status register_build(void *context, sl_error *err)
{
    struct build *build = context;
    const struct sl__recipe *recipe = build->order->recipe;
    struct sl__buffer body = {0};
    struct sl__json_writer json = {.out = &body};
    struct sl__json_reply reply;

    sl__json_begin_object(&json, NULL);
    sl__json_string(&json, "name", build->order->name);
    if (recipe->e2b.cpus)
        sl__json_uint(&json, "cpuCount", recipe->e2b.cpus);
    if (recipe->e2b.memory_bytes)
        sl__json_uint(&json, "memoryMB", recipe->e2b.memory_bytes / SL_MIB);
    sl__json_end_object(&json);

    sl_status rc =
        call(&reply, build, (struct sl__api_request){"POST", "/v3/templates", &body}, err);
    if (rc == SL_OK)
        rc = keep_ids(build, reply.value, err);
    if (rc == SL_EQUOTA)
        sl__error_suggest(err, "Wait for the account's other builds to end.");
    sl__arena_free(&reply.arena);
    sl__buffer_free(&body);
    return rc;
}

static sl_status send_layer(void *context, sl_error *err)
{
    struct build *build = context;
    const struct sl__e2b_layer *layer = &build->layers[build->layers_sent];
    const char *target =
        sl__arena_printf(&build->strings, "%s/files/%s", build->template.data, layer->hash.text);
    struct sl__json_reply link;
    sl_status rc = call(&link, build, (struct sl__api_request){.target = target}, err);

    if (rc == SL_OK && !sl__same(sl__member(link.value, "present"), "true"))
        rc = sl__e2b_layer_upload(layer, &build->api, link.value, build->order->deadline, err);
    if (rc != SL_OK)
        sl__error_wrap(err, "upload files");
    sl__arena_free(&link.arena);
    return rc;
}

static sl_status fetch_news(void *context, sl_error *err)
{
    struct build *build = context;
    struct sl__arena arena = {0};
    const char *target =
        sl__arena_printf(&arena, "%s/status?logsOffset=%zu", build->path.data, build->lines_seen);

    sl__arena_free(&build->news.arena);

    sl_status rc = call(&build->news, build, (struct sl__api_request){.target = target}, err);
    sl__arena_free(&arena);
    return rc;
}

static bool status_is(const struct build *build, const char *status)
{
    return sl__same(sl__member(build->news.value, "status"), status);
}

/* E2B refuses to start a build twice, so the refusal of a repeat may mean that all is well. */
static sl_status start(void *context, sl_error *err)
{
    struct build *build = context;
    const char *target = sl__arena_printf(&build->strings, "/v2%s", build->path.data);
    const char *parent = build->order->recipe->e2b.base;
    int status;
    sl_status rc =
        call(NULL, build,
             (struct sl__api_request){"POST", target, &build->steps, .status = &status}, err);

    if (status == 400 && build->may_have_started) {
        sl_status asked = fetch_news(build, err);

        if (asked != SL_OK || !status_is(build, "waiting"))
            return asked;
    }
    if (status == 404 && parent) {
        rc = SL_EIMAGE_NOT_FOUND;
        sl__error_recode(err, rc);
    }
    build->may_have_started |= rc != SL_OK && err->fault == SL_FAULT_AMBIGUOUS;
    return rc;
}

/* ---- Following ---- */

static size_t pass_on_log(struct build *build)
{
    const struct sl__value *entries = sl__value_get(build->news.value, "logEntries");

    SL_VALUE_EACH (entry, entries) {
        if (!sl__same(sl__member(entry, "level"), "debug"))
            sl__emit(&build->order->origin, (sl_event){.kind = SL_EVENT_PROGRESS,
                                                       .key = build->order->name,
                                                       .message = sl__member(entry, "message")});
    }
    return sl__value_count(entries);
}

/* The reason's step is a number from 1, or a word such as "base". */
static sl_status fail_step(const struct build *build, sl_error *err)
{
    const struct sl__value *reason = sl__value_get(build->news.value, "reason");
    const struct sl__recipe_step *step = build->order->recipe->steps;
    unsigned long number = strtoul(sl__member(reason, "step"), NULL, 10);

    sl_fail(err, SL_ECREATE, "the build failed: %s", sl__member(reason, "message"));
    sl__error_suggest(err, "Correct the step that the message names.");
    for (; step && number > 1; number--)
        step = step->next;
    return step && number == 1 ? sl__locate(err, SL_ECREATE, step->place) : SL_ECREATE;
}

/* The last status can come before the last lines, so it counts only with an empty page. */
static sl_status follow(struct build *build, sl_error *err)
{
    for (;;) {
        sl_status rc = persist(fetch_news, build, err);
        if (rc != SL_OK)
            return rc;

        size_t lines = pass_on_log(build);
        build->lines_seen += lines;
        if (lines > 0)
            continue;
        if (status_is(build, "ready"))
            return SL_OK;
        if (status_is(build, "error"))
            return fail_step(build, err);
        if (sl_after_ms(POLL_MS) >= build->order->deadline)
            return sl_fail(err, SL_ETIMEDOUT, "the build has not ended, and goes on at E2B");
        if (sl_sleep_until(sl_after_ms(POLL_MS)) != SL_OK)
            return sl__explain(err, SL_ECANCELED);
    }
}

/* ---- The whole ---- */

static sl_status check_name(const char *name, sl_error *err)
{
    const char *rest = name + strspn(name, NAME_LETTERS);

    if (rest > name && rest[0] == ':' && rest[1])
        rest += 1 + strspn(rest + 1, NAME_LETTERS ".");
    if (rest > name && !*rest)
        return SL_OK;
    sl_fail(err, SL_EINVAL, "\"%s\" cannot name an E2B template", name);
    sl__error_suggest(err, "Write NAME or NAME:TAG with a-z, 0-9, - and _; a tag may have dots.");
    return SL_EINVAL;
}

static sl_status open_api(struct build *build, sl_error *err)
{
    struct sl__settings settings;
    sl_status rc = sl__settings_read(&settings, sl__e2b_settings, NULL, err);

    if (rc == SL_OK)
        rc = sl__settings_duration(&build->retry_delay_ms, &settings, "retry_delay", err);
    if (rc == SL_OK)
        rc = sl__settings_duration(&build->outage_ms, &settings, "outage_timeout", err);
    if (rc == SL_OK)
        rc = sl__e2b_api_open(&build->api, &settings, 0, &build->strings, err);
    sl__settings_free(&settings);
    return rc;
}

sl_status sl__e2b_build(const struct sl__recipe_order *order, sl_error *err)
{
    struct build build = {order};
    sl_status rc = check_name(order->name, err);

    if (rc == SL_OK)
        rc = open_api(&build, err);
    if (rc == SL_OK)
        rc = write_steps(&build, err);
    if (rc == SL_OK)
        rc = persist(register_build, &build, err);
    for (; rc == SL_OK && build.layers_sent < build.layer_count; build.layers_sent++)
        rc = persist(send_layer, &build, err);
    for (size_t i = 0; i < build.layer_count; i++)
        sl__e2b_layer_close(&build.layers[i]);
    if (rc == SL_OK)
        rc = persist(start, &build, err);
    if (rc == SL_OK)
        rc = follow(&build, err);

    sl__http_close(build.api.http);
    sl__arena_free(&build.news.arena);
    sl__arena_free(&build.strings);
    sl__buffer_free(&build.steps);
    sl__buffer_free(&build.template);
    sl__buffer_free(&build.path);
    return rc;
}
