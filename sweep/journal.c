#include "sweep/journal.h"

#include "feedback/sink.h"
#include "runtime/error.h"
#include "sweep/record.h"
#include <stdlib.h>

enum {
    BATCH_PAUSE_MS = 50, /* a flush to the disk costs the same for one line as for many */
    MOST_BACKLOG_BYTES = 8 * 1024 * 1024,
};

struct entry {
    struct sl__link link;
    struct sl__record record;
    struct sl__result
        result; /* only what it holds itself, its label, ledger and claim are still there */
    bool has_files;
    bool was_kept;
    char label[];
};

struct batch {
    struct sl__folder *folder;
    struct sl__list entries;
};

static void free_entry(struct entry *entry)
{
    sl__claim_release(entry->result.who.claim);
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
    entry->result = *result;
    sl__claim_hold(result->who.claim);
    if (sl__record_make(&entry->record, result, journal->folder != NULL, err) != SL_OK) {
        free_entry(entry);
        return SL_ENOMEM;
    }
    entry->result.label = memcpy(entry->label, result->label, label_size);
    entry->has_files = result->files != NULL;
    entry->was_kept = result->kept != NULL;

    sl__list_append(&journal->entries, &entry->link);
    journal->claimed |= result->who.claim != NULL;
    journal->backlog_bytes += sizeof *entry + entry->record.line.size;
    for (size_t i = 0; i < SL_COUNT(entry->record.logs); i++)
        journal->backlog_bytes += entry->record.logs[i].contents.size;
    sl__wake_one(&journal->arrival);
    if (journal->backlog_bytes > MOST_BACKLOG_BYTES) {
        sl__wake_one(&journal->hurry);
        sl__wait(&journal->room, SL_FOREVER);
    }
    return SL_OK;
}

/* Logs and files reach the disk first, so that no line names one that is not there. */
static sl_status write_batch(void *context, sl_error *err)
{
    struct batch *batch = context;
    struct sl__buffer lines = {0};
    bool any_file = false;
    sl_status rc = SL_OK;

    SL_LIST_EACH (link, &batch->entries) {
        const struct entry *entry = SL_CONTAINER(link, struct entry, link);

        any_file |= entry->has_files;
        for (size_t i = 0; rc == SL_OK && i < SL_COUNT(entry->record.logs); i++) {
            const struct sl__log *log = &entry->record.logs[i];

            any_file |= log->name[0] != '\0';
            if (log->name[0])
                rc = sl__folder_write(batch->folder, log->name, sl__buffer_bytes(&log->contents),
                                      err);
        }
        sl__buffer_append(&lines, entry->record.line.data, entry->record.line.size);
    }
    if (rc == SL_OK && any_file)
        rc = sl__folder_flush(batch->folder, err);
    if (rc == SL_OK)
        rc = sl__explain(err, lines.status);
    if (rc == SL_OK)
        rc = sl__folder_append(batch->folder, sl__buffer_bytes(&lines), err);
    sl__buffer_free(&lines);
    return rc;
}

static sl_status count(struct sl__summary *summary, const struct sl__result *result, sl_error *err)
{
    if (result->mark.verdict == SL_VERDICT_ERROR && summary->first_error.status == SL_OK)
        summary->first_error = result->error;
    for (size_t i = 0; i < SL_PHASE_COUNT; i++)
        summary->phase_us[i] += result->phase_us[i];
    return sl__ledger_enter(result->who.ledger, result->who.key, result->mark, err);
}

static void announce(sl_sink *sink, const struct sl__result *result)
{
    struct sl__origin origin = {sink, result->label};
    sl_verdict verdict = result->mark.verdict;
    const sl_error *error = verdict == SL_VERDICT_ERROR ? &result->error : NULL;

    if (verdict != SL_VERDICT_PASSED) {
        origin.phase = sl__phase_name(result->phase);
        sl__emit(&origin, (sl_event){.kind = SL_EVENT_FAILURE,
                                     .verdict = verdict,
                                     .message = error ? error->message : result->message,
                                     .error = error});
        origin.phase = NULL;
    }
    sl__emit(&origin, (sl_event){.kind = SL_EVENT_ATTEMPT_ENDED, .verdict = verdict});
}

/* What is stored is counted, even after its listener has failed. */
static sl_status publish(struct sl__journal *journal, const struct entry *entry, sl_error *err)
{
    struct sl__claim *claim = entry->result.who.claim;
    sl_status rc = count(journal->summary, &entry->result, err);

    if (claim)
        sl__buffer_append(&claim->line, entry->record.line.data, entry->record.line.size);
    journal->published++;
    journal->summary->kept += entry->was_kept;
    announce(journal->sink, &entry->result);
    if (rc == SL_OK && journal->on_line) {
        rc = journal->on_line(journal->context, sl__buffer_bytes(&entry->record.line), err);
        if (rc != SL_OK && rc != SL_ECANCELED)
            journal->on_line = NULL;
    }
    return rc;
}

static sl_status flush(struct sl__journal *journal, sl_error *err)
{
    struct batch batch = {journal->folder, journal->entries};
    sl_status rc = SL_OK;

    journal->entries = (struct sl__list){0};
    journal->backlog_bytes = 0;
    sl__wake_all(&journal->room);
    if (batch.entries.first && batch.folder && !journal->broken)
        rc = sl__offload_status(write_batch, &batch, err);
    journal->broken |= rc != SL_OK;
    SL_LIST_EACH (link, &batch.entries) {
        struct entry *entry = SL_CONTAINER(link, struct entry, link);
        sl_status published =
            journal->broken ? SL_OK : publish(journal, entry, rc == SL_OK ? err : NULL);

        rc = rc == SL_OK ? published : rc;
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
        rc = flush(journal, err);
        /* Where someone waits for each line, nothing is put off. */
        if (rc == SL_OK && !journal->ended && !journal->on_line && !journal->claimed &&
            journal->backlog_bytes <= MOST_BACKLOG_BYTES)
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

sl_status sl__journal_settle(struct sl__journal *journal, sl_error *err)
{
    journal->ended = false;
    return flush(journal, err);
}
