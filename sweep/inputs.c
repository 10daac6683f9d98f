/* All that a run reads and checks before it starts anything. */
#include "sweep/sweep.h"

#include "runtime/error.h"
#include "sweep/check.h"

#include <strings.h>

size_t sl__selected_index(const struct sl__selection *selection, size_t position)
{
    uint64_t shards = SL_MAX(selection->shard.count, 1);

    if ((selection->limit && position >= selection->limit) ||
        position % shards != selection->shard.index)
        return SL_NO_TASK;
    return (size_t)(position / shards);
}

static sl_status check_options(const struct sl__sweep *sweep, sl_error *err)
{
    const struct sl__run_opts *opts = sweep->opts;
    const struct sl__plan *plan = &sweep->job->variants[0].plan;
    const struct sl__shard *shard = &opts->selection.shard;

    if (shard->index >= SL_MAX(shard->count, 1)) {
        sl_fail(err, SL_EINVAL, "a shard's index must be below the number of shards");
        sl__error_suggest(err, "Shards count from 0: those of four are 0/4 to 3/4.");
        return SL_EINVAL;
    }
    if (!sweep->job->streamed)
        return SL_OK;
    if (opts->selection.limit || shard->count || opts->recheck_timeouts)
        return sl_fail(err, SL_EINVAL,
                       "a stream of samples takes no limit, no shard and no recheck of timeouts");
    if (plan->collect && !opts->folder) {
        sl_fail(err, SL_EINVAL, "the job brings files back, but a stream has no folder for them");
        sl__error_suggest(err, "Name one with --out.");
        return SL_EINVAL;
    }
    return SL_OK;
}

static sl_provider *provider_in_use(const struct sl__sweep *sweep, const char *name, size_t before)
{
    for (size_t i = 0; i < before; i++) {
        if (strcasecmp(name, sweep->job->variants[i].plan.sandbox.provider) == 0)
            return sweep->stages[i].provider;
    }
    return NULL;
}

static sl_status find_provider(struct sl__sweep *sweep, size_t index, sl_error *err)
{
    const char *name = sweep->job->variants[index].plan.sandbox.provider;
    sl_provider_opts opts = {sizeof opts, sweep->opts->sink};
    sl_provider **provider = &sweep->stages[index].provider;

    *provider = index == 0 ? sweep->opts->provider : provider_in_use(sweep, name, index);
    if (*provider || !sweep->opts->provider)
        return SL_OK;
    return sl_provider_open(provider, name, &opts, sl_after_ms(SL_OPEN_PROVIDER_MS), err);
}

static sl_status plan_tasks(struct sl__ledger *ledger, const struct sl__data *data,
                            const struct sl__selection *selection, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t i = 0; rc == SL_OK && i < data->task_count; i++) {
        if (sl__selected_index(selection, i) != SL_NO_TASK)
            rc = sl__ledger_plan(&(size_t){0}, ledger, data->tasks[i].id, data->tasks[i].samples,
                                 err);
    }
    return rc;
}

static sl_status load_variant(struct sl__sweep *sweep, size_t index, struct sl__digest *copies,
                              sl_error *err)
{
    const struct sl__job *job = sweep->job;
    const struct sl__run_opts *opts = sweep->opts;
    const struct sl__variant *variant = &job->variants[index];
    struct sl__stage *stage = &sweep->stages[index];

    *stage = (struct sl__stage){
        job,        variant,        &sweep->data[variant->data_twin],
        NULL,       opts->sink,     sweep->folder.path,
        opts->keep, opts->registry,
    };
    sweep->ledgers[index] = (struct sl__ledger){variant->name, job->repeat, job->streamed};

    sl_status rc = find_provider(sweep, index, err);
    if (rc == SL_OK && variant->data_twin == index)
        rc = sl__data_load(stage->data, variant, err);
    if (rc == SL_OK && !job->streamed)
        rc = sl__data_check(stage->data, variant, err);
    if (rc == SL_OK)
        rc = sl__check_plans(copies, stage, err);
    if (rc == SL_OK)
        rc = plan_tasks(&sweep->ledgers[index], stage->data, &opts->selection, err);
    if (rc != SL_OK && rc != SL_ECANCELED && variant->name)
        sl__error_wrap(err, "variant %.80s", variant->name);
    return rc;
}

static sl_status load_variants(struct sl__sweep *sweep, sl_error *err)
{
    struct sl__digest copies;
    sl_status rc = sl__digest_init(&copies, err);
    struct sl__sha256 nothing = rc == SL_OK ? sl__digest_value(&copies) : (struct sl__sha256){0};

    for (size_t i = 0; rc == SL_OK && i < sweep->job->variant_count; i++)
        rc = load_variant(sweep, i, &copies, err);
    if (rc == SL_OK && !sl__same(sl__digest_value(&copies).text, nothing.text))
        sweep->copies = sl__digest_value(&copies);
    sl__digest_free(&copies);
    return rc;
}

sl_status sl__sweep_load(struct sl__sweep *sweep, sl_error *err)
{
    const struct sl__job *job = sweep->job;
    const char *usual_folder = job->streamed ? NULL : job->run_folder;

    sweep->folder =
        (struct sl__folder){sweep->opts->folder ? sweep->opts->folder : usual_folder, -1, -1};
    sweep->stages = sl__arena_alloc(&sweep->arena, job->variant_count, sizeof *sweep->stages);
    sweep->ledgers = sl__arena_alloc(&sweep->arena, job->variant_count, sizeof *sweep->ledgers);
    sweep->data = sl__arena_alloc(&sweep->arena, job->variant_count, sizeof *sweep->data);
    if (!sweep->stages || !sweep->ledgers || !sweep->data)
        return sl__no_memory(err);

    sl_status rc = check_options(sweep, err);
    return rc == SL_OK ? load_variants(sweep, err) : rc;
}

void sl__sweep_free(struct sl__sweep *sweep)
{
    size_t count = sweep->stages && sweep->ledgers && sweep->data ? sweep->job->variant_count : 0;

    while (count-- > 0) {
        const char *name = sweep->job->variants[count].plan.sandbox.provider;

        if (count > 0 && !provider_in_use(sweep, name, count))
            sl_provider_close(sweep->stages[count].provider, NULL);
        sl__parcel_free(sweep->stages[count].workspace);
        sl__ledger_free(&sweep->ledgers[count]);
        sl__data_free(&sweep->data[count]);
    }
    sl__arena_free(&sweep->arena);
}

sl_status sl__sweep_read_stream(const struct sl__sweep *sweep, struct sl__row_lines lines,
                                const bool *enough, sl_error *err)
{
    sl_status rc = SL_OK;

    lines.source = "the stream";
    for (bool more = true; rc == SL_OK && more && !(enough && *enough);) {
        sl_bytes bytes = {0};

        rc = sweep->opts->read_samples(&bytes, sweep->opts->context, err);
        if (rc == SL_OK)
            rc = sl__row_lines_feed(&lines, bytes, err);
        more = bytes.size > 0;
    }
    sl__row_lines_free(&lines);
    return rc;
}
