#include "sweep/job.h"

#include "formats/yaml_reader.h"
#include "runtime/error.h"
#include "sweep/overrides.h"

#include <stdlib.h>

enum {
    MOST_REPEATS = 1000000,
    LONGEST_NAME = 200,
};

static const char *const job_keys[] = {
    "name",    "tasks",        "samples",  "id",      "repeat",   "sandbox", "copy",
    "files",   "setup",        "build",    "run",     "teardown", "env",     "stdin",
    "timeout", "idle_timeout", "cpu_time", "secrets", "pass",     "k",       NULL,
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

static sl_status resolve(struct sl__value *tree, struct sl__arena *arena,
                         const struct sl__job_source *source, sl_error *err)
{
    if (tree->kind != SL_VALUE_MAP)
        return sl__fail_at(err, SL_EJOB, tree->place, "docs/jobs.md has an example.",
                           "a job must be a map of keys, and this is %s",
                           tree->kind == SL_VALUE_NULL ? "empty" : sl__value_kind_name(tree));

    sl_status rc = apply_overrides(tree, arena, source->overrides, err);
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
    if (sl__same(value->text.data, "-"))
        sl__key_fail(keys, value, "Write /dev/stdin to read a pipe to its end.",
                     "\"-\" is not a file");
    return (struct sl__data_source){
        value, sl__key_host_path(keys, value, sl__key_fixed(keys, value, NULL))};
}

static uint64_t read_fixed_count(struct sl__keys *keys, const struct sl__value *value)
{
    return sl__key_fixed(keys, value, NULL) ? sl__key_count(keys, value) : 0;
}

static void add_k(struct sl__job *job, uint64_t k)
{
    size_t at = 0;

    while (at < job->k_count && job->k[at] < k)
        at++;
    if (at < job->k_count && job->k[at] == k)
        return;
    memmove(&job->k[at + 1], &job->k[at], (job->k_count++ - at) * sizeof k);
    job->k[at] = k;
}

static void read_ks(struct sl__job *job, struct sl__keys *keys, const struct sl__value *value)
{
    const struct sl__value *list = sl__key_list(keys, value);
    size_t count = sl__value_count(list);

    if (count == 0 || count > SL_MOST_KS || strchr(value->text.data, ',')) {
        sl__key_fail(keys, value, "Write it like [1, 10, 100].",
                     "k must be a list of 1 to %d numbers", SL_MOST_KS);
        return;
    }
    SL_VALUE_EACH (item, list)
        add_k(job, read_fixed_count(keys, item));
}

static sl_status read_keys(struct sl__job *job, const char *file, sl_error *err)
{
    struct sl__keys keys = {&job->arena, job->folder, .err = err};
    const struct sl__value *tree = sl__key_map(&keys, job->tree, job_keys);

    if (!tree)
        return keys.status;
    job->name = read_name(&keys, sl__value_get(tree, "name"), file);
    job->id_field = sl__key_fixed(&keys, sl__value_get(tree, "id"), NULL);
    job->tasks = read_source(&keys, sl__value_get(tree, "tasks"));
    job->samples = read_source(&keys, sl__value_get(tree, "samples"));
    job->repeat = read_fixed_count(&keys, sl__value_get(tree, "repeat"));
    if (job->repeat > MOST_REPEATS)
        sl__key_fail(&keys, sl__value_get(tree, "repeat"), "Lower it.", "repeat is above %d",
                     MOST_REPEATS);
    read_ks(job, &keys, sl__value_get(tree, "k"));
    sl__plan_read(&job->plan, &keys, tree);
    if (!job->tasks.value)
        sl__key_fail(&keys, tree,
                     "Name them with --tasks FILE, and any samples with --samples FILE, or with "
                     "the keys tasks and samples.",
                     "the job has no tasks");
    if (job->name)
        job->run_folder = sl__arena_printf(&job->arena, "runs/%s", job->name);
    job->warning = keys.warning;
    return sl__keys_status(&keys);
}

static sl_status load(struct sl__job *job, const struct sl__job_source *source, sl_error *err)
{
    const char *path = sl__arena_string(&job->arena, source->path);
    const char *slash = strrchr(source->path, '/');
    size_t folder_size = slash ? (size_t)(slash - source->path) + 1 : 0;
    struct sl__value *tree;

    job->folder = sl__arena_bytes(&job->arena, (sl_bytes){source->path, folder_size});
    if (!path || !job->folder)
        return sl__no_memory(err);

    sl_status rc = sl__yaml_load(&tree, &job->arena, path, SL_EJOB, err);
    if (rc == SL_OK)
        rc = resolve(tree, &job->arena, source, err);
    job->tree = tree;
    return rc == SL_OK ? read_keys(job, path + folder_size, err) : rc;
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
    return job->plan.sandbox.provider;
}

sl_status sl__job_plan(const struct sl__plan **out, const struct sl__job *job,
                       const struct sl__value *task, struct sl__arena *arena, sl_error *err)
{
    *out = &job->plan;
    if (!job->plan.varies)
        return SL_OK;

    struct sl__plan *plan = sl__arena_alloc(arena, 1, sizeof *plan);
    if (!plan)
        return sl__no_memory(err);

    sl_status rc =
        sl__plan_read(plan, &(struct sl__keys){arena, job->folder, task, err}, job->tree);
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
