#include "formats/hunks.h"

#include "support/harness.h"

#include <stdlib.h>

enum {
    MOST_LINES = 40
};

/* A letter for each line. */
struct text {
    char letters[MOST_LINES + 1];
    size_t count;
    struct sl__buffer bytes;
};

static void expect(const char *before, const char *after, const char *hunks)
{
    struct sl__buffer out = {0};

    sl__hunks_write(&out, sl__text(before), sl__text(after));
    assert_string_equal(sl__buffer_bytes(&out).data, hunks);
    sl__buffer_free(&out);
}

static void the_edges_of_a_file(void **state SL_UNUSED)
{
    expect("", "", "");
    expect("a\n", "a\n", "");
    expect("", "a\n", "@@ -0,0 +1,1 @@\n+a\n");
    expect("a\n", "", "@@ -1,1 +0,0 @@\n-a\n");
    expect("a", "a\n", "@@ -1,1 +1,1 @@\n-a\n\\ No newline at end of file\n+a\n");
}

static void near_changes_share_a_hunk(void **state SL_UNUSED)
{
    expect("x\n1\n2\n3\n4\n5\n6\ny\n", "1\n2\n3\n4\n5\n6\n",
           "@@ -1,8 +1,6 @@\n-x\n 1\n 2\n 3\n 4\n 5\n 6\n-y\n");
    expect("x\n1\n2\n3\n4\n5\n6\n7\ny\n", "1\n2\n3\n4\n5\n6\n7\n",
           "@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-y\n");
}

/* Returns how many lines it added and removed. */
static size_t check_patch(const char *patch, const char *before, const char *after)
{
    struct sl__buffer made = {0};
    unsigned long line = 1;
    size_t edits = 0;

    for (size_t size; *patch; patch += size + 1) {
        size = strcspn(patch, "\n");
        if (*patch == '@') {
            for (; line < strtoul(patch + strlen("@@ -"), NULL, 10); line++) {
                sl__buffer_append(&made, before, strcspn(before, "\n") + 1);
                before += strcspn(before, "\n") + 1;
            }
            continue;
        }
        edits += *patch != ' ';
        if (*patch != '-')
            sl__buffer_append(&made, patch + 1, size);
        if (*patch != '+') {
            assert_memory_equal(patch + 1, before, size);
            before += size;
            line++;
        }
    }
    sl__buffer_puts(&made, before);
    assert_string_equal(sl__buffer_bytes(&made).data, after);
    sl__buffer_free(&made);
    return edits;
}

static void add_line(struct text *text, uint64_t letter)
{
    if (text->count == MOST_LINES)
        return;
    text->letters[text->count++] = (char)letter;
    sl__buffer_printf(&text->bytes, "%c\n", (char)letter);
}

static size_t fewest_edits(const struct text *a, const struct text *b)
{
    size_t common[MOST_LINES + 1][MOST_LINES + 1] = {{0}};

    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = 0; j < b->count; j++)
            common[i + 1][j + 1] = a->letters[i] == b->letters[j]
                                       ? common[i][j] + 1
                                       : SL_MAX(common[i][j + 1], common[i + 1][j]);
    }
    return a->count + b->count - 2 * common[a->count][b->count];
}

static void every_patch_applies_and_is_a_shortest(void **state SL_UNUSED)
{
    uint64_t seed = 7;

    for (int round = 0; round < 3000; round++) {
        uint64_t letters = 1 + random_below(&seed, 8);
        uint64_t calm = 2 + random_below(&seed, 20);
        struct text before = {0};
        struct text after = {0};
        struct sl__buffer patch = {0};

        for (uint64_t left = random_below(&seed, MOST_LINES); left > 0; left--) {
            uint64_t letter = 'a' + random_below(&seed, letters);
            uint64_t fate = random_below(&seed, calm);

            if (fate != 0)
                add_line(&before, letter);
            if (fate != 1)
                add_line(&after, letter);
        }
        sl__hunks_write(&patch, sl__buffer_bytes(&before.bytes), sl__buffer_bytes(&after.bytes));
        assert_int_equal(check_patch(sl__buffer_bytes(&patch).data,
                                     sl__buffer_bytes(&before.bytes).data,
                                     sl__buffer_bytes(&after.bytes).data),
                         fewest_edits(&before, &after));
        sl__buffer_free(&before.bytes);
        sl__buffer_free(&after.bytes);
        sl__buffer_free(&patch);
    }
}

static void a_search_that_is_given_up_still_gives_a_true_patch(void **state SL_UNUSED)
{
    struct sl__buffer before = {0};
    struct sl__buffer after = {0};
    struct sl__buffer patch = {0};

    for (int i = 0; i < 3000; i++) {
        sl__buffer_printf(&before, "same\nold %d\n", i);
        sl__buffer_printf(&after, "same\nnew %d\n", i);
    }
    sl__hunks_write(&patch, sl__buffer_bytes(&before), sl__buffer_bytes(&after));
    assert_int_equal(check_patch(patch.data, before.data, after.data), 2 * (6000 - 1));
    sl__buffer_free(&before);
    sl__buffer_free(&after);
    sl__buffer_free(&patch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_edges_of_a_file),
        cmocka_unit_test(near_changes_share_a_hunk),
        cmocka_unit_test(every_patch_applies_and_is_a_shortest),
        cmocka_unit_test(a_search_that_is_given_up_still_gives_a_true_patch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
