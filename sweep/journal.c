#include "sweep/journal.h"

#include "feedback/sink.h"
#include "runtime/error.h"
#include "sweep/record.h"
#include "sweep/score.h"

#include <stdlib.h>

enum {
    BATCH_PAUSE_MS = 50, /* a flush to the disk costs the same for one line as for many */
    MOST_BACKLOG_BYTES = 8 * 1024 * 1024,
};

struct entry {
    struct sl__link link;
    struct sl__record record;
    struct sl__result result; /* with no command and no arena */
    char label[];
};

struct batch {
    struct sl__folder *folder;
    struct sl__list entries;
};

static void free_entry(struct entry *entry)
{
    sl__record_free(&entry->record);
    free(entry);
}

sl_status sl__journal_add(struct sl__journal *journal, const struct sl__result *result,
                          sl_error *err)
{
    size_t label_size = strlen(result->label) + 1;
    struct entry *entry = malloc(sizeof *entry + label_size);

    if (!entry)
        return sl__no_memory(err);
    if (sl__record_make(&entry->record, result, err) != SL_OK) {
        free_entry(entry);
        return SL_ENOMEM;
    }
    entry->result = *result;
    entry->result.label = memcpy(entry->label, result->label, label_size);
    entry->result.command = NULL;
    entry->result.arena = (struct sl__arena){0};

    sl__list_append(&journal->entries, &entry->link);
    journal->backlog_bytes += sizeof *entry + entry->record.line.size +
                              entry->record.logs[0].contents.size +
                              entry->record.logs[1].contents.size;
    sl__wake_one(&journal->arrival);
    if (journal->backlog_bytes > MOST_BACKLOG_BYTES) {
        sl__wake_one(&journal->hurry);
        sl__wait(&journal->room, SL_FOREVER);
    }
    return SL_OK;
}

/* Logs go first, so that no line names one that is not there. */
static sl_status write_batch(void *context, sl_error *err)
{
    struct batch *batch = context;
    struct sl__buffer lines = {0};
    sl_status rc = SL_OK;

    SL_LIST_EACH (link, &batch->entries) {
        const struct sl__record *record = &SL_CONTAINER(link, struct entry, link)->record;

        for (size_t i = 0; rc == SL_OK && i < SL_COUNT(record->logs); i++) {
            const struct sl__log *log = &record->logs[i];

            if (log->name[0])
                rc = sl__folder_write(batch->folder, log->name, sl__buffer_bytes(&log->contents),
                                      err);
        }
        sl__buffer_append(&lines, record->line.data, record->line.size);
    }
    if (rc == SL_OK)
        rc = sl__explain(err, lines.status);
    if (rc == SL_OK)
        rc = sl__folder_append(batch->folder, sl__buffer_bytes(&lines), err);
    sl__buffer_free(&lines);
    return rc;
}

static void announce(struct sl__journal *journal, const struct sl__result *result)
{
    struct sl__origin origin = {journal->sink, result->label};
    const sl_error *error = result->verdict == SL_VERDICT_ERROR ? &result->error : NULL;

    sl__score_add(journal->summary, result);
    if (result->verdict != SL_VERDICT_PASSED) {
        origin.phase = sl__phase_name(result->phase);
        sl__emit(&origin, (sl_event){.kind = SL_EVENT_FAILURE,
                                     .verdict = result->verdict,
                                     .message = error ? error->message : result->message,
                                     .error = error});
        origin.phase = NULL;
    }
    sl__emit(&origin, (sl_event){.kind = SL_EVENT_ATTEMPT_ENDED, .verdict = result->verdict});
}

sl_status sl__journal_flush(struct sl__journal *journal, sl_error *err)
{
    struct batch batch = {journal->folder, journal->entries};
    sl_status rc = SL_OK;

    journal->entries = (struct sl__list){0};
    journal->backlog_bytes = 0;
    sl__wake_all(&journal->room);
    if (batch.entries.first && !journal->broken)
        rc = sl__offload_status(write_batch, &batch, err);
    journal->broken |= rc != SL_OK;
    SL_LIST_EACH (link, &batch.entries) {
        struct entry *entry = SL_CONTAINER(link, struct entry, link);

        if (!journal->broken)
            announce(journal, &entry->result);
        free_entry(entry);
    }
    return rc;
}

sl_status sl__journal_serve(void *context, sl_error *err)
{
    struct sl__journal *journal = context;
    sl_status rc = SL_OK;

    while (rc == SL_OK && !journal->ended && !sl_cancelled()) {
        if (!journal->entries.first) {
            sl__wait(&journal->arrival, SL_FOREVER);
            continue;
        }
        rc = sl__journal_flush(journal, err);
        if (rc == SL_OK && !journal->ended && journal->backlog_bytes <= MOST_BACKLOG_BYTES)
            sl__wait(&journal->hurry, sl_after_ms(BATCH_PAUSE_MS));
    }
    return rc;
}

void sl__journal_end(struct sl__journal *journal)
{
    journal->ended = true;
    sl__wake_one(&journal->arrival);
    sl__wake_one(&journal->hurry);
}
