/* A run under way, as the files that drive it share it. */
#ifndef SL_SWEEP_SWEEP_H
#define SL_SWEEP_SWEEP_H

#include "formats/row_lines.h"
#include "sweep/run.h"
#include "sweep/scene.h"

struct sl__sweep {
    const struct sl__job *job;
    const struct sl__run_opts *opts;
    struct sl__summary *summary;

    /* Each variant has one of each, though it may use the data of its twin. */
    struct sl__stage *stages;
    struct sl__ledger *ledgers;
    struct sl__data *data;

    struct sl__sha256 copies; /* of all that the job copies in; empty if that is nothing */
    struct sl__folder folder;
    struct sl__journal journal;
    struct sl__arena arena;
};

/* inputs.c: read and check the data, and plan the selected tasks in the ledgers. Waits. It starts
 * nothing, and without opts->provider it opens none. Free `sweep` even after a failure. */
sl_status sl__sweep_load(struct sl__sweep *sweep, sl_error *err);
void sl__sweep_free(struct sl__sweep *sweep);

/* The index in its ledger of the task at this position, or SL_NO_TASK if that is not selected. */
size_t sl__selected_index(const struct sl__selection *selection, size_t position);

/* Hand over the lines of a streamed job until they end or, if it is given, *enough is true. */
sl_status sl__sweep_read_stream(const struct sl__sweep *sweep, struct sl__row_lines lines,
                                const bool *enough, sl_error *err);

/* resume.c: take the folder, enter the results that it has in the ledgers, and describe the run
 * there. Waits. A folder with the results of another job is SL_ERUN_FOLDER, and stays as it is. */
sl_status sl__sweep_take_folder(struct sl__sweep *sweep, sl_error *err);

/* manifest.c: append the text of run.json, and that of plan.jsonl. `started` NULL means now.
 * These block. */
sl_status sl__manifest_json(struct sl__buffer *out, const struct sl__sweep *sweep,
                            const char *started, sl_error *err);
sl_status sl__plan_jsonl(struct sl__buffer *out, const struct sl__sweep *sweep, sl_error *err);

#endif
