#include "sweep/match.h"

/* How much of the needle is matched after `c`, if `matched` was before. */
static size_t advance(const struct sl__search *search, size_t matched, char c)
{
    while (matched > 0 && search->needle.data[matched] != c)
        matched = search->fallback[matched];
    return matched + (search->needle.data[matched] == c);
}

bool sl__search_init(struct sl__search *search, struct sl__arena *arena, sl_bytes needle)
{
    *search = (struct sl__search){needle, sl__arena_alloc(arena, needle.size, sizeof(size_t))};
    if (!search->fallback)
        return false;
    for (size_t size = 2; size < needle.size; size++)
        search->fallback[size] = advance(search, search->fallback[size - 1], needle.data[size - 1]);
    return true;
}

bool sl__search_found(const struct sl__search *search)
{
    return search->matched == search->needle.size;
}

void sl__search_feed(struct sl__search *search, sl_bytes bytes)
{
    const char *end = bytes.data + bytes.size;

    for (const char *at = bytes.data; at < end && !sl__search_found(search); at++) {
        if (search->matched == 0)
            at = memchr(at, search->needle.data[0], (size_t)(end - at));
        if (!at)
            return;
        search->matched = advance(search, search->matched, *at);
    }
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static size_t trim_lines(char *out, sl_bytes text)
{
    size_t size = 0;
    size_t line_end = 0;
    size_t text_end = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\n')
            size = line_end++;
        out[size++] = text.data[i];
        if (!is_space(text.data[i]))
            line_end = text_end = size;
    }
    return text_end;
}

static size_t join_tokens(char *out, sl_bytes text)
{
    size_t size = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (is_space(text.data[i]))
            continue;
        if (size > 0 && is_space(text.data[i - 1]))
            out[size++] = ' ';
        out[size++] = text.data[i];
    }
    return size;
}

bool sl__comparison_init(struct sl__comparison *comparison, struct sl__arena *arena,
                         enum sl__compare mode, sl_bytes expected)
{
    *comparison = (struct sl__comparison){mode, expected};
    if (mode == SL_COMPARE_EXACT)
        return true;

    char *plain = sl__arena_alloc(arena, expected.size, 1);
    if (!plain)
        return false;
    comparison->expected.data = plain;
    comparison->expected.size =
        mode == SL_COMPARE_LINES ? trim_lines(plain, expected) : join_tokens(plain, expected);
    return true;
}

static struct sl__trial try_next(const struct sl__comparison *comparison, struct sl__trial trial,
                                 char c)
{
    bool same = trial.at < comparison->expected.size && comparison->expected.data[trial.at] == c;

    return (struct sl__trial){trial.at + same, trial.failed || !same};
}

static void compare_byte(struct sl__comparison *comparison, char c)
{
    if (!is_space(c)) {
        comparison->newlines = comparison->blanks = try_next(comparison, comparison->blanks, c);
        comparison->matched = comparison->blanks.at;
        comparison->differs = comparison->blanks.failed;
    } else if (comparison->mode == SL_COMPARE_TOKENS) {
        if (comparison->matched > 0)
            comparison->blanks = try_next(comparison, comparison->newlines, ' ');
    } else if (c == '\n') {
        comparison->newlines = comparison->blanks = try_next(comparison, comparison->newlines, c);
    } else {
        comparison->blanks = try_next(comparison, comparison->blanks, c);
    }
}

void sl__comparison_feed(struct sl__comparison *comparison, sl_bytes bytes)
{
    if (comparison->mode != SL_COMPARE_EXACT) {
        for (size_t i = 0; i < bytes.size && !comparison->differs; i++)
            compare_byte(comparison, bytes.data[i]);
        return;
    }

    sl_bytes due = sl__bytes_after(comparison->expected, comparison->matched);
    due.size = SL_MIN(due.size, bytes.size);
    comparison->differs |= !sl__bytes_equal(due, bytes);
    comparison->matched += due.size;
}

bool sl__comparison_equal(const struct sl__comparison *comparison)
{
    return !comparison->differs && comparison->matched == comparison->expected.size;
}
