#include "sweep/report/notes.h"

#include "runtime/error.h"
#include "sweep/report/fields.h"
#include "sweep/report/shards.h"

#include <inttypes.h>

/* Each appends a note, or nothing. */
typedef void (*note_fn)(struct sl__buffer *out, const struct sl__merged *merged);

static void absent_shards(struct sl__buffer *out, const struct sl__merged *merged)
{
    uint64_t first[20];
    uint64_t absent = sl__shards_absent(first, SL_COUNT(first), merged);

    if (absent == 0)
        return;
    sl__buffer_printf(out,
                      "%" PRIu64 " of %" PRIu64 " shards %s absent, and not in the score: ", absent,
                      merged->folders[0].shard.count, absent == 1 ? "is" : "are");
    for (size_t i = 0; i < SL_MIN(absent, SL_COUNT(first)); i++)
        sl__buffer_printf(out, "%s%" PRIu64, i > 0 ? ", " : "", first[i]);
    sl__buffer_puts(out, absent > SL_COUNT(first) ? " and more." : ".");
}

static void unfinished(struct sl__buffer *out, const struct sl__merged *merged)
{
    const struct sl__counts *counts = &merged->summary.overall.counts;

    if (counts->attempts < counts->planned)
        sl__buffer_printf(out,
                          "Only %" PRIu64 " of %" PRIu64
                          " attempts have finished: the run is still going, or was stopped.",
                          counts->attempts, counts->planned);
}

static void limited(struct sl__buffer *out, const struct sl__merged *merged)
{
    for (size_t i = 0; i < merged->folder_count && out->size == 0; i++) {
        const char *limit = sl__field_digits(merged->folders[i].manifest, "limit");

        if (*limit && !sl__same(limit, "0"))
            sl__buffer_printf(out, "The run had --limit %s, so it may not cover every task.",
                              limit);
    }
}

static void damaged(struct sl__buffer *out, const struct sl__merged *merged)
{
    uint64_t lines = 0;

    for (size_t i = 0; i < merged->folder_count; i++)
        lines += merged->folders[i].damaged_lines;
    if (lines > 0)
        sl__buffer_printf(out, "Damaged lines of " SL_JOURNAL_FILE " were left out: %" PRIu64 ".",
                          lines);
}

static void without_task(struct sl__buffer *out, const struct sl__merged *merged)
{
    uint64_t rows = merged->summary.overall.counts.attempts - merged->slot_count;

    if (rows > 0)
        sl__buffer_printf(
            out, "Rows that named no task count as errors, but are not listed: %" PRIu64 ".", rows);
}

static void starved(struct sl__buffer *out, const struct sl__merged *merged)
{
    uint64_t timeouts = merged->summary.overall.counts.starved;

    if (timeouts > 0)
        sl__buffer_printf(out,
                          "%" PRIu64 " of the timeouts waited long for a core. To run them again, "
                          "resume with --recheck-timeouts.",
                          timeouts);
}

sl_status sl__notes_take(struct sl__merged *merged, sl_error *err)
{
    static const struct {
        const char *key;
        note_fn write;
    } kinds[] = {
        {"absent_shards", absent_shards},
        {"unfinished", unfinished},
        {"limited", limited},
        {"damaged", damaged},
        {"without_task", without_task},
        {"starved", starved},
    };
    _Static_assert(SL_COUNT(kinds) <= SL_MOST_NOTES, "every note has room");

    for (size_t i = 0; i < SL_COUNT(kinds); i++) {
        struct sl__buffer note = {0};

        kinds[i].write(&note, merged);
        if (note.size > 0)
            merged->notes[merged->note_count++] =
                (struct sl__note){kinds[i].key, sl__arena_string(&merged->arena, note.data)};
        merged->arena.failed |= note.status != SL_OK;
        sl__buffer_free(&note);
    }
    return merged->arena.failed ? sl__no_memory(err) : SL_OK;
}
