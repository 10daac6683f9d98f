/* Taking a run's folder, and going on from the results that it has. */
#include "sweep/sweep.h"

#include "formats/host_file.h"
#include "runtime/error.h"

#include <inttypes.h>

struct taking {
    struct sl__sweep *sweep;
    struct sl__stored stored;
    struct sl__buffer manifest;
};

static sl_status open_folder(void *context, sl_error *err)
{
    struct sl__folder *folder = context;

    return sl__folder_open(folder, folder->path, err);
}

static sl_status write_manifest(void *context, sl_error *err)
{
    struct taking *taking = context;
    const struct sl__value *started = sl__value_get(taking->stored.manifest, "started");

    return sl__manifest_json(&taking->manifest, taking->sweep, started ? started->text.data : NULL,
                             err);
}

static sl_status refuse(const struct taking *taking, const char *why, const char *what,
                        sl_error *err)
{
    sl_fail(err, SL_ERUN_FOLDER, "%s already holds a run, which cannot be resumed: %s%s",
            taking->stored.path, why, what);
    sl__error_suggest(err, "To start afresh, name another folder with --out, or remove this one.");
    return SL_ERUN_FOLDER;
}

static sl_status check_sameness(struct taking *taking, sl_error *err)
{
    const struct sl__shard *shard = &taking->sweep->opts->selection.shard;
    const struct sl__stored *stored = &taking->stored;
    const struct sl__value *manifest = NULL;
    struct sl__arena arena = {0};

    if (stored->streamed || taking->sweep->job->streamed)
        return refuse(taking, "a stream of samples has no resume", "", err);
    if (shard->index != stored->shard.index ||
        SL_MAX(shard->count, 1) != SL_MAX(stored->shard.count, 1))
        return refuse(taking, "it is another shard", "", err);

    sl_status rc = sl__json_row_parse(&manifest, &arena, sl__buffer_bytes(&taking->manifest),
                                      (struct sl__place){SL_MANIFEST_FILE, 1}, err);
    const char *difference = sl__manifests_differ(manifest, stored->manifest);
    if (rc == SL_OK && difference)
        rc = refuse(taking, "there has been a change in ", difference, err);
    sl__arena_free(&arena);
    return rc;
}

static sl_status add_time(void *context, const struct sl__stored_line *line,
                          sl_error *err SL_UNUSED)
{
    struct sl__summary *summary = context;

    for (size_t i = 0; i < SL_PHASE_COUNT; i++)
        summary->phase_us[i] += line->phase_us[i];
    return SL_OK;
}

static sl_status replay(struct taking *taking, sl_error *err)
{
    struct sl__sweep *sweep = taking->sweep;
    sl_status rc = check_sameness(taking, err);

    if (rc == SL_OK)
        rc = sl__stored_replay(&taking->stored, sweep->ledgers, add_time, sweep->summary, err);
    for (size_t i = 0; i < sweep->job->variant_count; i++)
        sweep->summary->resumed +=
            sweep->ledgers[i].counts.attempts - sweep->ledgers[i].counts.error;
    if (taking->stored.damaged_lines > 0)
        sl__warn(&(struct sl__origin){sweep->opts->sink}, "journal",
                 "%s/" SL_JOURNAL_FILE " has damaged lines (%" PRIu64
                 "); any attempt that they held runs again",
                 sweep->folder.path, taking->stored.damaged_lines);
    return rc;
}

static sl_status begin(void *context, sl_error *err)
{
    struct taking *taking = context;
    struct sl__folder *folder = &taking->sweep->folder;
    struct sl__buffer plan = {0};
    sl_status rc = sl__plan_jsonl(&plan, taking->sweep, err);

    if (rc == SL_OK)
        rc = sl__folder_begin(folder, taking->stored.whole_size, taking->stored.lacks_newline, err);
    if (rc == SL_OK)
        rc = sl__folder_publish(folder, SL_PLAN_FILE, sl__buffer_bytes(&plan), err);
    if (rc == SL_OK)
        rc = sl__folder_publish(folder, SL_MANIFEST_FILE, sl__buffer_bytes(&taking->manifest), err);
    sl__buffer_free(&plan);
    return rc;
}

/* An empty journal means that there is nothing to lose only in a format that we know. */
static sl_status refuse_later(const char *path, sl_error *err)
{
    struct sl__stored stored;
    sl_error failure;
    sl_status rc = sl__stored_open(&stored, path, &failure);

    sl__stored_close(&stored);
    return rc == SL_OK || (rc == SL_ERUN_FOLDER && !stored.is_later)
               ? SL_OK
               : sl__error_copy(err, &failure);
}

sl_status sl__sweep_take_folder(struct sl__sweep *sweep, sl_error *err)
{
    struct taking taking = {sweep};
    sl_status rc = sl__offload_step(open_folder, &sweep->folder, err);
    bool has_results = sweep->folder.journal_size > 0;

    if (rc == SL_OK)
        rc = has_results ? sl__stored_open(&taking.stored, sweep->folder.path, err)
                         : refuse_later(sweep->folder.path, err);
    if (rc == SL_OK)
        rc = sl__offload_step(write_manifest, &taking, err);
    if (rc == SL_OK && has_results)
        rc = replay(&taking, err);
    if (rc == SL_OK)
        rc = sl__offload_step(begin, &taking, err);
    sl__stored_close(&taking.stored);
    sl__buffer_free(&taking.manifest);
    return rc;
}
