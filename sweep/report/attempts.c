#include "sweep/report/attempts.h"

#include "formats/host_file.h"
#include "formats/json_reader.h"
#include "runtime/error.h"
#include "sweep/report/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Between two looks at cancellation. */
#define ATTEMPTS_A_STEP 200

struct walk {
    struct sl__attempt_reader reader;
    size_t variant;
    size_t task;
    uint64_t position; /* among that task's attempts */
};

static sl_status read_text(struct sl__attempt_reader *reader, const struct sl__slot *slot,
                           sl_error *err)
{
    const struct sl__stored *folder = &reader->merged->folders[slot->folder];
    char path[PATH_MAX];

    if (reader->folder != folder) {
        sl__attempt_reader_close(reader);
        snprintf(path, sizeof path, "%s/" SL_JOURNAL_FILE, folder->path);
        reader->journal = open(path, O_RDONLY | O_CLOEXEC);
        if (reader->journal < 0)
            return sl__fail_errno(err, SL_ERUN_FOLDER, errno, "read %s", path);
        reader->folder = folder;
    }
    sl__buffer_truncate(&reader->text, 0);

    char *room = sl__buffer_reserve(&reader->text, slot->size);
    if (!room)
        return sl__no_memory(err);

    ssize_t got = pread(reader->journal, room, slot->size, (off_t)slot->offset);
    if (got < 0)
        return sl__fail_errno(err, SL_ERUN_FOLDER, errno, "read %s/" SL_JOURNAL_FILE, folder->path);
    sl__buffer_commit(&reader->text, (size_t)got);
    return SL_OK;
}

static sl_status read_line(struct sl__shown_attempt *attempt, struct sl__arena *arena,
                           struct sl__attempt_reader *reader, const struct sl__slot *slot,
                           sl_error *err)
{
    sl_status rc = read_text(reader, slot, err);

    if (rc != SL_OK)
        return rc;
    attempt->ms = slot->ms;
    rc = sl__json_row_parse(&attempt->line, arena, sl__buffer_bytes(&reader->text),
                            (struct sl__place){SL_JOURNAL_FILE, 1}, err);
    if (rc == SL_ENOMEM || (rc == SL_OK && attempt->line))
        return rc;
    sl_fail(err, SL_ERUN_FOLDER, "%s/" SL_JOURNAL_FILE " was rewritten while it was being read",
            reader->merged->folders[slot->folder].path);
    sl__error_suggest(err, "Try again.");
    return SL_ERUN_FOLDER;
}

sl_status sl__attempt_read(struct sl__attempt_reader *reader, size_t variant,
                           struct sl__attempt_key key, sl_error *err)
{
    const struct sl__ledger *ledger = &reader->merged->ledgers[variant];
    const struct sl__slot *slot = sl__merged_slot(reader->merged, variant, key);
    struct sl__shown_attempt attempt = {variant, key, ledger->tasks[key.task].id,
                                        sl__ledger_mark(ledger, key)};
    struct sl__arena arena = {0};
    sl_status rc = slot ? read_line(&attempt, &arena, reader, slot, err) : SL_OK;

    if (rc == SL_OK)
        reader->visit(reader->context, &attempt);
    sl__arena_free(&arena);
    return rc == SL_OK ? sl__draft_spill(reader->draft, err) : rc;
}

void sl__attempt_reader_close(struct sl__attempt_reader *reader)
{
    if (reader->folder)
        close(reader->journal);
    reader->folder = NULL;
    sl__buffer_free(&reader->text);
}

static sl_status walk_on(void *context, sl_error *err)
{
    struct walk *walk = context;
    const struct sl__ledger *ledger = &walk->reader.merged->ledgers[walk->variant];
    sl_status rc = SL_OK;

    for (int i = 0; rc == SL_OK && i < ATTEMPTS_A_STEP && walk->task < ledger->task_count; i++) {
        struct sl__attempt_key key = {walk->task, walk->position / ledger->repeat,
                                      walk->position % ledger->repeat};

        if (key.sample < ledger->tasks[key.task].samples) {
            rc = sl__attempt_read(&walk->reader, walk->variant, key, err);
            walk->position++;
        } else {
            walk->task++;
            walk->position = 0;
        }
    }
    return rc;
}

sl_status sl__attempts_visit(const struct sl__merged *merged, size_t variant,
                             struct sl__draft *draft, sl__attempt_fn visit, void *context,
                             sl_error *err)
{
    struct walk walk = {{merged, draft, visit, context}, variant};
    sl_status rc = SL_OK;

    while (rc == SL_OK && walk.task < merged->ledgers[variant].task_count)
        rc = sl__offload_step(walk_on, &walk, err);
    sl__attempt_reader_close(&walk.reader);
    return rc;
}

/* After a timeout or a wrong answer, stderr holds only what the code happened to say. */
sl_bytes sl__attempt_complaint(const struct sl__shown_attempt *attempt)
{
    const char *reason = sl__field_text(attempt->line, "reason").data;

    if (attempt->mark.verdict != SL_VERDICT_FAILED || sl__same(reason, "wrong_output"))
        return sl__text("");
    return sl__telling_line(sl__field_text(attempt->line, "stderr"));
}

struct sl__sign sl__attempt_sign(const struct sl__shown_attempt *attempt)
{
    if (attempt->mark.verdict != SL_VERDICT_ERROR)
        return sl__sign_of(sl__attempt_complaint(attempt));

    const struct sl__value *error = sl__value_get(attempt->line, "error");
    return sl__sign_of(sl__field_text(error, "message"));
}
