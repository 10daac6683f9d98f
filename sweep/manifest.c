/* run.json and plan.jsonl: what a run was started with. */
#include "sweep/sweep.h"

#include "feedback/mask.h"
#include "runtime/error.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

/* A secret's value may have been pasted into the job or a flag. */
static void put_masked(struct sl__json_writer *json, const char *key, const struct sl__value *value,
                       const char *const *secrets)
{
    if (json->depth + 1 >= SL_MOST_NESTING) { /* so that run.json can be read back */
        sl__json_string(json, key, "...");
        return;
    }
    if (value->kind == SL_VALUE_MAP || value->kind == SL_VALUE_LIST) {
        bool map = value->kind == SL_VALUE_MAP;

        (map ? sl__json_begin_object : sl__json_begin_array)(json, key);
        SL_VALUE_EACH (item, value) {
            if (map && item->kind == SL_VALUE_NULL)
                continue;
            if (map)
                sl__json_key(json, item->key);
            put_masked(json, NULL, item, secrets);
        }
        (map ? sl__json_end_object : sl__json_end_array)(json);
        return;
    }

    sl_capture text = {value->text.data, value->text.size};
    struct sl__arena arena = {0};
    if (!sl__mask_capture(&text, &arena, secrets))
        json->out->status = SL_ENOMEM;
    if (sl__bytes_equal((sl_bytes){text.data, text.size}, value->text))
        sl__json_value(json, key, value);
    else
        sl__json_bytes(json, key, (sl_bytes){text.data, text.size});
    sl__arena_free(&arena);
}

/* Without `tasks` and `samples`, which have digests of their own and may move. */
static sl_status digest_job(struct sl__sha256 *out, const struct sl__job *job, sl_error *err)
{
    struct sl__buffer text = {0};
    struct sl__json_writer json = {.out = &text};

    sl__json_begin_object(&json, NULL);
    SL_VALUE_EACH (member, job->tree) {
        if (!sl__same(member->key.data, "tasks") && !sl__same(member->key.data, "samples") &&
            member->kind != SL_VALUE_NULL)
            sl__json_value(&json, member->key.data, member);
    }
    sl__json_end_object(&json);

    sl_status rc = sl__explain(err, text.status);
    if (rc == SL_OK)
        rc = sl__sha256_of(out, sl__buffer_bytes(&text), err);
    sl__buffer_free(&text);
    return rc;
}

static void put_provider(struct sl__json_writer *json, const sl_provider_info *provider)
{
    sl__json_begin_object(json, "provider");
    sl__json_string(json, "name", provider->name);
    sl__json_begin_object(json, "facts");
    for (const char *const *fact = provider->facts; fact && *fact; fact++) {
        size_t size = strcspn(*fact, "=");

        sl__json_key(json, (sl_bytes){*fact, size});
        sl__json_string(json, NULL, *fact + size + ((*fact)[size] == '='));
    }
    sl__json_end_object(json);
    sl__json_end_object(json);
}

static void put_now(struct sl__json_writer *json, const char *key)
{
    time_t now = time(NULL);
    struct tm parts;
    char text[32];

    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    sl__json_string(json, key, text);
}

static void put_path(struct sl__json_writer *json, const char *key, const char *path)
{
    char whole[PATH_MAX];

    sl__json_string(json, key, path ? realpath(path, whole) : NULL);
}

static void put_digest(struct sl__json_writer *json, const char *key,
                       const struct sl__sha256 *digest)
{
    sl__json_string(json, key, digest->text[0] ? digest->text : NULL);
}

/* The members that the run has for its first variant, and each variant for itself. */
static void put_stage(struct sl__json_writer *json, const struct sl__stage *stage,
                      const struct sl__sha256 *job, const struct sl__sha256 *copies)
{
    sl__json_begin_object(json, "inputs");
    put_path(json, "tasks", stage->variant->tasks.path);
    put_path(json, "samples", stage->variant->samples.path);
    sl__json_end_object(json);
    sl__json_begin_object(json, "sha256");
    put_digest(json, "job", job);
    put_digest(json, "tasks", &stage->data->tasks_digest);
    put_digest(json, "samples", &stage->data->samples_digest);
    put_digest(json, "copy", copies);
    sl__json_end_object(json);
    put_provider(json, sl_provider_describe(stage->provider));
}

static void put_extent(struct sl__json_writer *json, const struct sl__sweep *sweep)
{
    const struct sl__job *job = sweep->job;
    const struct sl__selection *selection = &sweep->opts->selection;
    uint64_t planned = 0;

    for (size_t i = 0; i < job->variant_count; i++)
        planned += sweep->ledgers[i].counts.planned;
    sl__json_uint(json, "tasks", sweep->ledgers[0].task_count);
    sl__json_uint(json, "planned", planned);
    sl__json_uint(json, "repeat", job->repeat);
    sl__json_begin_array(json, "k");
    for (size_t i = 0; i < job->ks.count; i++)
        sl__json_uint(json, NULL, job->ks.values[i]);
    sl__json_end_array(json);
    sl__json_bool(json, "streamed", job->streamed);
    if (selection->limit)
        sl__json_uint(json, "limit", selection->limit);
    else
        sl__json_null(json, "limit");
    if (!selection->shard.count) {
        sl__json_null(json, "shard");
        return;
    }
    sl__json_begin_object(json, "shard");
    sl__json_uint(json, "index", selection->shard.index);
    sl__json_uint(json, "count", selection->shard.count);
    sl__json_end_object(json);
}

sl_status sl__manifest_json(struct sl__buffer *out, const struct sl__sweep *sweep,
                            const char *started, sl_error *err)
{
    const struct sl__job *job = sweep->job;
    struct sl__json_writer json = {.out = out, .pretty = true};
    struct sl__sha256 job_digest;
    sl_status rc = digest_job(&job_digest, job, err);

    if (rc != SL_OK)
        return rc;
    sl__json_begin_object(&json, NULL);
    sl__json_uint(&json, "format", SL_RUN_FORMAT);
    sl__json_string(&json, "sandloop", sl_version());
    sl__json_string(&json, "name", job->name);
    if (started)
        sl__json_string(&json, "started", started);
    else
        put_now(&json, "started");
    put_extent(&json, sweep);
    put_masked(&json, "job", job->tree, job->secrets);
    put_stage(&json, &sweep->stages[0], &job_digest, &sweep->copies);
    sl__json_begin_array(&json, "variants");
    for (size_t i = 0; i < job->variant_count && job->variants[i].name; i++) {
        sl__json_begin_object(&json, NULL);
        sl__json_string(&json, "name", job->variants[i].name);
        sl__json_string(&json, "id", job->variants[i].id_field);
        put_stage(&json, &sweep->stages[i], &job_digest, &sweep->copies);
        sl__json_end_object(&json);
    }
    sl__json_end_array(&json);
    sl__json_end_object(&json);
    return sl__explain(err, sl__buffer_puts(out, "\n"));
}

sl_status sl__plan_jsonl(struct sl__buffer *out, const struct sl__sweep *sweep, sl_error *err)
{
    for (size_t variant = 0; variant < sweep->job->variant_count; variant++) {
        const struct sl__ledger *ledger = &sweep->ledgers[variant];

        for (size_t i = 0; i < ledger->task_count; i++) {
            struct sl__json_writer json = {.out = out};

            sl__json_begin_object(&json, NULL);
            sl__json_value(&json, "task", ledger->tasks[i].id);
            sl__json_string(&json, "variant", ledger->variant);
            sl__json_uint(&json, "samples", ledger->tasks[i].samples);
            sl__json_end_object(&json);
            sl__buffer_puts(out, "\n");
        }
    }
    return sl__explain(err, out->status);
}
