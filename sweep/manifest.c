#include "sweep/manifest.h"

#include "feedback/mask.h"
#include "runtime/error.h"

#include <time.h>

/* A secret's value may have been pasted into the job or a flag. */
static void put_masked(struct sl__json_writer *json, const char *key, const struct sl__value *value,
                       const char *const *secrets)
{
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
        if (member != job->tasks.value && member != job->samples.value &&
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

sl_status sl__manifest_json(struct sl__buffer *out, const struct sl__data *data,
                            const struct sl__sha256 *copies, const sl_provider_info *provider,
                            sl_error *err)
{
    const struct sl__job *job = data->job;
    struct sl__json_writer json = {.out = out, .pretty = true};
    struct sl__sha256 job_digest;
    sl_status rc = digest_job(&job_digest, job, err);

    if (rc != SL_OK)
        return rc;
    sl__json_begin_object(&json, NULL);
    sl__json_uint(&json, "format", SL_RUN_FORMAT);
    sl__json_string(&json, "sandloop", sl_version());
    sl__json_string(&json, "name", job->name);
    put_now(&json, "started");
    sl__json_uint(&json, "tasks", data->task_count);
    sl__json_uint(&json, "planned", data->sample_count * job->repeat);
    put_masked(&json, "job", job->tree, job->plan.secrets);
    sl__json_begin_object(&json, "sha256");
    sl__json_string(&json, "job", job_digest.text);
    sl__json_string(&json, "tasks", data->tasks_digest.text);
    sl__json_string(&json, "samples", job->samples.value ? data->samples_digest.text : NULL);
    sl__json_string(&json, "copy", job->plan.copies.count > 0 ? copies->text : NULL);
    sl__json_end_object(&json);
    put_provider(&json, provider);
    sl__json_end_object(&json);
    return sl__explain(err, sl__buffer_puts(out, "\n"));
}
