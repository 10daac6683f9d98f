/* The search is the greedy one of Myers, "An O(ND) Difference Algorithm and Its Variations". */
#include "formats/hunks.h"

#include "runtime/line.h"

#include <stdlib.h>

enum {
    CONTEXT = 3,
    MOST_EDITS = 2000,
    MOST_STEPS = 20 * 1000 * 1000,
};

struct line {
    sl_bytes text; /* with its newline, if it has one */
    bool changed;
};

struct lines {
    struct line *at;
    long count;
};

/* A place in both texts. */
struct point {
    long before, after;
};

static bool split(struct lines *out, sl_bytes text)
{
    size_t most = 1;

    for (size_t i = 0; i < text.size; i++)
        most += text.data[i] == '\n';
    *out = (struct lines){calloc(most, sizeof *out->at)};
    while (out->at && text.size > 0)
        out->at[out->count++].text = sl__take_line(&text).whole;
    return out->at != NULL;
}

static bool same_line(struct lines before, struct lines after, struct point at)
{
    return at.before < before.count && at.after < after.count &&
           sl__bytes_equal(before.at[at.before].text, after.at[at.after].text);
}

/* How far into the old text `edits` edits can get, on the diagonal where before - after is `k`. */
static int32_t *reach(int32_t *table, long edits, long k)
{
    return &table[edits * (edits + 1) / 2 + (k + edits) / 2];
}

/* Whether the best way there ends by adding a line, rather than by removing one. */
static bool ends_by_adding(int32_t *table, long edits, long k)
{
    return k == -edits ||
           (k != edits && *reach(table, edits - 1, k - 1) < *reach(table, edits - 1, k + 1));
}

static long start_of_run(int32_t *table, long edits, long k)
{
    if (edits == 0)
        return 0;
    return ends_by_adding(table, edits, k) ? *reach(table, edits - 1, k + 1)
                                           : *reach(table, edits - 1, k - 1) + 1;
}

/* The fewest edits that make `before` into `after`, or -1 if the search was given up. */
static long search(int32_t *table, long most_edits, struct lines before, struct lines after)
{
    long steps = 0;

    for (long edits = 0; edits <= most_edits && steps < MOST_STEPS; edits++) {
        for (long k = -edits; k <= edits; k += 2) {
            long x = start_of_run(table, edits, k);

            for (; same_line(before, after, (struct point){x, x - k}); x++)
                steps++;
            *reach(table, edits, k) = (int32_t)x;
            if (x == before.count && x - k == after.count)
                return edits;
        }
    }
    return -1;
}

static void mark_path(int32_t *table, long edits, struct lines before, struct lines after)
{
    for (long k = before.count - after.count; edits > 0; edits--) {
        bool added = ends_by_adding(table, edits, k);

        k += added ? 1 : -1;

        long x = *reach(table, edits - 1, k);
        (added ? &after.at[x - k] : &before.at[x])->changed = true;
    }
}

static void mark_all(struct lines lines)
{
    for (long i = 0; i < lines.count; i++)
        lines.at[i].changed = true;
}

static bool mark_changes(struct lines before, struct lines after)
{
    while (same_line(before, after, (struct point){0, 0})) {
        before = (struct lines){before.at + 1, before.count - 1};
        after = (struct lines){after.at + 1, after.count - 1};
    }
    while (before.count && after.count &&
           same_line(before, after, (struct point){before.count - 1, after.count - 1})) {
        before.count--;
        after.count--;
    }

    long most_edits =
        before.count && after.count ? SL_MIN(before.count + after.count, MOST_EDITS) : 0;
    int32_t *table = calloc((size_t)((most_edits + 1) * (most_edits + 2) / 2), sizeof *table);
    if (!table)
        return false;

    long edits = search(table, most_edits, before, after);
    if (edits >= 0) {
        mark_path(table, edits, before, after);
    } else {
        mark_all(before);
        mark_all(after);
    }
    free(table);
    return true;
}

static bool is_changed(struct lines lines, long index)
{
    return index < lines.count && lines.at[index].changed;
}

/* How many lines stay as they are from `at` on. */
static long count_common(struct lines before, struct lines after, struct point at)
{
    long count = 0;

    while (at.before + count < before.count && !is_changed(before, at.before + count) &&
           !is_changed(after, at.after + count))
        count++;
    return count;
}

static bool at_end(struct lines before, struct lines after, struct point at)
{
    return at.before == before.count && at.after == after.count;
}

static struct point moved(struct point at, long lines)
{
    return (struct point){at.before + lines, at.after + lines};
}

/* From a change, on past those that are near enough to share its hunk. */
static struct point end_of_hunk(struct lines before, struct lines after, struct point at)
{
    for (;;) {
        while (is_changed(before, at.before))
            at.before++;
        while (is_changed(after, at.after))
            at.after++;

        long common = count_common(before, after, at);
        if (common > 2L * CONTEXT || at_end(before, after, moved(at, common)))
            return moved(at, SL_MIN(common, CONTEXT));
        at = moved(at, common);
    }
}

static void put_line(struct sl__buffer *out, const char *mark, sl_bytes text)
{
    sl__buffer_puts(out, mark);
    sl__buffer_append(out, text.data, text.size);
    if (text.data[text.size - 1] != '\n')
        sl__buffer_puts(out, "\n\\ No newline at end of file\n");
}

static void put_hunk(struct sl__buffer *out, struct lines before, struct lines after,
                     struct point at, struct point end)
{
    /* An empty range is named by the line before it. */
    sl__buffer_printf(out, "@@ -%ld,%ld +%ld,%ld @@\n", at.before + (end.before > at.before),
                      end.before - at.before, at.after + (end.after > at.after),
                      end.after - at.after);
    while (at.before < end.before || at.after < end.after) {
        if (is_changed(before, at.before)) {
            put_line(out, "-", before.at[at.before++].text);
        } else if (is_changed(after, at.after)) {
            put_line(out, "+", after.at[at.after++].text);
        } else {
            put_line(out, " ", before.at[at.before].text);
            at = moved(at, 1);
        }
    }
}

static void put_hunks(struct sl__buffer *out, struct lines before, struct lines after)
{
    for (struct point at = {0, 0};;) {
        long common = count_common(before, after, at);
        struct point change = moved(at, common);

        if (at_end(before, after, change))
            return;
        at = end_of_hunk(before, after, change);
        put_hunk(out, before, after, moved(change, -SL_MIN(common, CONTEXT)), at);
    }
}

void sl__hunks_write(struct sl__buffer *out, sl_bytes old_text, sl_bytes new_text)
{
    struct lines before = {0};
    struct lines after = {0};

    if (split(&before, old_text) && split(&after, new_text) && mark_changes(before, after))
        put_hunks(out, before, after);
    else
        out->status = SL_ENOMEM;
    free(before.at);
    free(after.at);
}
