#include "sweep/job.h"

#include "formats/yaml_reader.h"
#include "providers/preferences.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sweep/overrides.h"

#include <stdlib.h>

enum {
    MOST_REPEATS = 1000000,
    MOST_RETRIES = 100,
    USUAL_RETRIES = 2,
    LONGEST_NAME = 200,
};

/* The first few are the whole run's, and no variant may change them. */
static const char *const job_keys[] = {
    "format",       "name",      "repeat",  "k",       "matrix",   "tasks",  "samples", "id",
    "retries",      "sandbox",   "prepare", "copy",    "files",    "setup",  "build",   "run",
    "cases",        "all_cases", "grade",   "collect", "teardown", "env",    "stdin",   "timeout",
    "idle_timeout", "cpu_time",  "secrets", "pass",    "agent",    "unpack", "warm",    "preload",
    NULL,
};

enum {
    RUN_KEYS = 5
};

/* They are written into the tree, so that a stored job means the same to every version. */
static const struct {
    const char *key;
    const char *setting;
} defaults[] = {
    {"id", "id=id"},
    {"repeat", "repeat=1"},
    {"timeout", "timeout=600s"},
    {"k", "k=[1]"},
};

static sl_status apply_overrides(struct sl__value *tree, struct sl__arena *arena,
                                 const char *const *overrides, sl_error *err)
{
    sl_status rc = SL_OK;

    for (; rc == SL_OK && overrides && *overrides; overrides++)
        rc = sl__override(tree, arena, *overrides, err);
    return rc;
}

/* The user's own default is written into the tree, so that a run's digest notices a change. */
static sl_status settle_provider(struct sl__value *tree, struct sl__arena *arena, sl_error *err)
{
    struct sl__value *sandbox = sl__value_get(tree, "sandbox");
    struct sl__setting choice;

    if (sandbox && (sandbox->kind != SL_VALUE_MAP || sl__value_get(sandbox, "provider")))
        return SL_OK;

    sl_status rc = sl__default_provider(&choice, arena, err);
    if (rc != SL_OK || strcasecmp(choice.value, SL__USUAL_PROVIDER) == 0)
        return rc;
    if (!sandbox)
        rc = sl__override(tree, arena, "sandbox={}", err);
    return rc == SL_OK ? sl__override_text(sl__value_get(tree, "sandbox"), arena, "provider",
                                           choice.value, choice.source, err)
                       : rc;
}

static sl_status resolve(struct sl__value *tree, struct sl__arena *arena,
                         const struct sl__job_source *source, sl_error *err)
{
    if (tree->kind != SL_VALUE_MAP)
        return sl__fail_at(err, SL_EJOB, tree->place, "docs/jobs.md has an example.",
                           "a job must be a map of keys, and this is %s",
                           tree->kind == SL_VALUE_NULL ? "empty" : sl__value_kind_name(tree));

    sl_status rc = apply_overrides(tree, arena, source->overrides, err);
    if (rc == SL_OK)
        rc = settle_provider(tree, arena, err);
    if (rc == SL_OK && source->tasks)
        rc = sl__override_text(tree, arena, "tasks", source->tasks, "--tasks", err);
    if (rc == SL_OK && source->samples)
        rc = sl__override_text(tree, arena, "samples", source->samples, "--samples", err);
    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(defaults); i++) {
        if (!sl__value_get(tree, defaults[i].key))
            rc = sl__override(tree, arena, defaults[i].setting, err);
    }
    return rc;
}

/* It becomes the name of a folder. */
static const char *read_name(struct sl__keys *keys, const struct sl__value *value, const char *file)
{
    if (!value) {
        size_t stem = strcspn(file, ".");

        return stem > 0 ? sl__arena_bytes(keys->arena, (sl_bytes){file, stem}) : "job";
    }

    const char *name = sl__key_fixed(keys, value, NULL);
    if (name && (name[0] == '.' || strpbrk(name, "/\n") || strlen(name) > LONGEST_NAME))
        sl__key_fail(keys, value, "Use a short name with no slash and no dot at its start.",
                     "\"%.80s\" cannot name a run's folder", name);
    return name;
}

static bool is_stream(const struct sl__value *value)
{
    return value && sl__same(value->text.data, "-");
}

static struct sl__data_source read_source(struct sl__keys *keys, const struct sl__value *value)
{
    if (!value || value->kind == SL_VALUE_LIST) {
        SL_VALUE_EACH (row, value)
            sl__key_map(keys, row, NULL);
        return (struct sl__data_source){value};
    }
    if (value->kind == SL_VALUE_MAP)
        sl__key_fail(keys, value, "Start each row with a dash.",
                     "%s must be a path or a list of rows", value->key.data);
    if (is_stream(value))
        sl__key_fail(keys, value, "Write /dev/stdin to read a pipe to its end.",
                     "\"-\" is not a file");
    return (struct sl__data_source){
        value, sl__key_host_path(keys, value, sl__key_fixed(keys, value, NULL))};
}

static void add_k(struct sl__ks *ks, uint64_t k)
{
    size_t at = 0;

    while (at < ks->count && ks->values[at] < k)
        at++;
    if (at < ks->count && ks->values[at] == k)
        return;
    memmove(&ks->values[at + 1], &ks->values[at], (ks->count++ - at) * sizeof k);
    ks->values[at] = k;
}

static void read_ks(struct sl__ks *ks, struct sl__keys *keys, const struct sl__value *value)
{
    const struct sl__value *list = sl__key_list(keys, value);
    size_t count = sl__value_count(list);

    if (count == 0 || count > SL_MOST_KS || strchr(value->text.data, ',')) {
        sl__key_fail(keys, value, "Write it like [1, 10, 100].",
                     "k must be a list of 1 to %d numbers", SL_MOST_KS);
        return;
    }
    SL_VALUE_EACH (item, list)
        add_k(ks, sl__key_range(keys, item, 1, SL_MOST_ATTEMPTS));
}

/* A variant's tree shares the insides of whatever it has not overridden. */
static bool is_shared(const struct sl__value *a, const struct sl__value *b)
{
    return a && b ? a->text.data == b->text.data && a->first == b->first : a == b;
}

static void read_data_keys(struct sl__variant *variant, struct sl__job *job, struct sl__keys *keys)
{
    const struct sl__value *tree = variant->tree;
    const struct sl__value *samples = sl__value_get(tree, "samples");

    variant->id_field = sl__key_fixed(keys, sl__value_get(tree, "id"), NULL);
    variant->tasks = read_source(keys, sl__value_get(tree, "tasks"));
    job->streamed = is_stream(samples);
    if (!job->streamed)
        variant->samples = read_source(keys, samples);
    else if (variant->name)
        sl__key_fail(keys, samples, "Save them in a file, or remove matrix.",
                     "a stream of samples cannot be run in several variants");

    if (!variant->id_field || (!variant->tasks.value && !job->streamed))
        sl__key_fail(keys, tree,
                     "Name them with --tasks FILE, and any samples with --samples FILE, or with "
                     "the keys tasks and samples.",
                     "the job has no %s", variant->id_field ? "tasks" : "id");
    if (!variant->tasks.value && variant->plan.varies)
        sl__key_fail(keys, tree, "Give the job tasks, or write those values out.",
                     "with no tasks, a field cannot name a path or set a limit");

    for (const struct sl__variant *twin = job->variants; twin < variant; twin++) {
        if (is_shared(twin->tasks.value, variant->tasks.value) &&
            is_shared(twin->samples.value, variant->samples.value) &&
            sl__same(twin->id_field, variant->id_field))
            break;
        variant->data_twin++;
    }
}

static sl_status add_variant(struct sl__job *job, struct sl__variant variant, sl_error *err)
{
    struct sl__keys keys = {&job->arena, variant.folder, .err = err};
    struct sl__variant *added = &job->variants[job->variant_count++];
    const struct sl__value *retries = sl__value_get(variant.tree, "retries");

    *added = variant;
    if (!sl__key_map(&keys, variant.tree, job_keys))
        return keys.status;
    for (size_t i = 0; i < RUN_KEYS; i++) {
        const struct sl__value *value = sl__value_find(variant.tree, sl__text(job_keys[i]));

        if (value && value->kind != SL_VALUE_MAP &&
            !is_shared(value, sl__value_find(job->tree, sl__text(job_keys[i]))))
            sl__key_fail(&keys, value, "Set it at the top of the job.",
                         "a variant cannot change %s", job_keys[i]);
    }
    sl__plan_read(&added->plan, &keys, variant.tree);
    read_data_keys(added, job, &keys);
    added->retries = retries ? sl__key_range(&keys, retries, 0, MOST_RETRIES) : USUAL_RETRIES;
    if (!retries && added->plan.agent.given)
        added->retries = 0; /* its work costs money */
    job->warning = job->warning ? job->warning : keys.warning;
    return sl__keys_status(&keys);
}

static sl_status add_variants(struct sl__job *job, struct sl__keys *keys,
                              const struct sl__value *value)
{
    const struct sl__value *matrix = sl__key_map(keys, value, NULL);
    size_t count = matrix ? sl__value_count(matrix) : 1;

    if (count == 0 || count > SL_MOST_VARIANTS)
        sl__key_fail(keys, value, "Write it like {small: {sandbox.memory: 256M}, usual: {}}.",
                     "matrix must name 1 to %d variants", SL_MOST_VARIANTS);
    job->variants = sl__arena_alloc(&job->arena, count, sizeof *job->variants);
    if (sl__keys_status(keys) != SL_OK)
        return keys->status;
    if (!matrix)
        return add_variant(job, (struct sl__variant){.tree = job->tree, .folder = keys->folder},
                           keys->err);

    for (const struct sl__value *each = matrix->first; each && !keys->status; each = each->next) {
        const char *name = sl__key_fixed(keys, sl__key_name(keys, each), NULL);
        struct sl__value *tree = NULL;

        if (name)
            keys->status = sl__override_copy(&tree, job->tree, &job->arena, each, keys->err);
        if (sl__keys_status(keys) == SL_OK)
            keys->status = settle_provider(tree, &job->arena, keys->err);
        if (sl__keys_status(keys) == SL_OK)
            keys->status = add_variant(
                job, (struct sl__variant){name, .tree = tree, .folder = keys->folder}, keys->err);
    }
    return keys->status;
}

static const char *const *gather_secrets(struct sl__job *job)
{
    size_t count = 0;

    for (size_t i = 0; i < job->variant_count; i++)
        count += sl__strings_count(job->variants[i].plan.secrets);

    const char **all = sl__arena_alloc(&job->arena, count + 1, sizeof *all);
    for (size_t i = 0, at = 0; all && i < job->variant_count; i++) {
        for (const char *const *secret = job->variants[i].plan.secrets; *secret; secret++)
            all[at++] = *secret;
    }
    return all;
}

static sl_status read_keys(struct sl__job *job, const char *folder, const char *file, sl_error *err)
{
    struct sl__keys keys = {&job->arena, folder, .err = err};

    sl__key_format(&keys, job->tree);

    const struct sl__value *tree = sl__key_map(&keys, job->tree, job_keys);
    if (!tree)
        return keys.status;
    job->name = read_name(&keys, sl__value_get(tree, "name"), file);
    job->repeat = sl__key_range(&keys, sl__value_get(tree, "repeat"), 1, MOST_REPEATS);
    read_ks(&job->ks, &keys, sl__value_get(tree, "k"));

    sl_status rc = add_variants(job, &keys, sl__value_get(tree, "matrix"));
    if (rc != SL_OK)
        return rc;
    job->secrets = gather_secrets(job);
    job->run_folder = sl__arena_printf(&job->arena, "runs/%s", job->name);
    return sl__keys_status(&keys);
}

static sl_status load(struct sl__job *job, const struct sl__job_source *source, sl_error *err)
{
    const char *path = sl__arena_string(&job->arena, source->path);
    const char *slash = strrchr(source->path, '/');
    size_t folder_size = slash ? (size_t)(slash - source->path) + 1 : 0;
    const char *folder = sl__arena_bytes(&job->arena, (sl_bytes){source->path, folder_size});
    struct sl__value *tree;

    if (!path || !folder)
        return sl__no_memory(err);

    sl_status rc = sl__yaml_load(&tree, &job->arena, path, SL_EJOB, err);
    if (rc == SL_OK)
        rc = resolve(tree, &job->arena, source, err);
    job->tree = tree;
    return rc == SL_OK ? read_keys(job, folder, path + folder_size, err) : rc;
}

sl_status sl__job_load(struct sl__job **out, const struct sl__job_source *source, sl_error *err)
{
    struct sl__job *job = calloc(1, sizeof *job);
    sl_status rc = job ? load(job, source, err) : sl__no_memory(err);

    *out = rc == SL_OK ? job : NULL;
    if (rc != SL_OK)
        sl__job_free(job);
    return rc;
}

void sl__job_free(struct sl__job *job)
{
    if (!job)
        return;
    sl__arena_free(&job->arena);
    free(job);
}

const char *sl__job_provider(const struct sl__job *job)
{
    return job->variants[0].plan.sandbox.provider;
}

sl_status sl__variant_plan(const struct sl__plan **out, const struct sl__variant *variant,
                           const struct sl__fields *fields, struct sl__arena *arena, sl_error *err)
{
    struct sl__keys keys = {arena, variant->folder, fields->task, err, fields->test_case};

    *out = &variant->plan;
    if (!variant->plan.varies)
        return SL_OK;

    struct sl__plan *plan = sl__arena_alloc(arena, 1, sizeof *plan);
    sl_status rc = plan ? sl__plan_read(plan, &keys, variant->tree) : sl__no_memory(err);
    if (rc == SL_OK)
        *out = plan;
    return rc;
}

sl_status sl__sandbox_from_overrides(struct sl__sandbox_choice *out, struct sl__arena *arena,
                                     const char *const *overrides, sl_error *err)
{
    struct sl__value tree = {SL_VALUE_MAP, .text = sl__text("")};
    struct sl__keys keys = {arena, "", .err = err};

    keys.status = apply_overrides(&tree, arena, overrides, err);
    SL_VALUE_EACH (member, &tree) {
        if (!sl__same(member->key.data, "sandbox"))
            sl__key_fail(&keys, member, "Write it like --set sandbox.memory=1G.",
                         "only the keys under sandbox apply here");
    }

    const struct sl__value *sandbox = sl__value_get(&tree, "sandbox");
    *out = sl__key_sandbox(&keys, sandbox);
    if (keys.task_fields > 0)
        sl__key_fail(&keys, sandbox, "Write the value itself; {{{{ writes {{.",
                     "there is no task to fill a field from");
    return sl__keys_status(&keys);
}
