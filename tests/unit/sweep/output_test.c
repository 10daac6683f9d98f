/* Matching and masking, against plain versions that see all of the text at once. */
#include "feedback/mask.h"
#include "sweep/match.h"

#include "support/harness.h"

struct text {
    char data[16];
};

static struct text random_text(uint64_t *seed, const char *alphabet, size_t longest)
{
    struct text text = {""};

    for (size_t i = random_below(seed, longest + 1); i > 0; i--)
        text.data[i - 1] = alphabet[random_below(seed, strlen(alphabet))];
    return text;
}

static sl_bytes take_piece(uint64_t *seed, sl_bytes *rest)
{
    sl_bytes piece = {rest->data, random_below(seed, rest->size + 1)};

    *rest = sl__bytes_after(*rest, piece.size);
    return piece;
}

static void a_search_agrees_with_strstr(void **state SL_UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 50000; round++) {
        struct text needle = random_text(&seed, "aab", 6);
        struct text stream = random_text(&seed, "aab", 15);
        struct sl__arena arena = {0};
        struct sl__search search;

        assert_true(sl__search_init(&search, &arena, sl__text(needle.data)));
        for (sl_bytes rest = sl__text(stream.data); rest.size > 0;)
            sl__search_feed(&search, take_piece(&seed, &rest));
        assert_int_equal(sl__search_found(&search), strstr(stream.data, needle.data) != NULL);
        sl__arena_free(&arena);
    }
}

/* Keep each character that counts. */
static struct text plain(struct text text, enum sl__compare mode)
{
    struct text out = {""};
    size_t size = 0;

    for (const char *at = text.data; *at; at++) {
        size_t spaces = strspn(at, " \r\n");

        if (mode == SL_COMPARE_EXACT || spaces == 0)
            out.data[size++] = *at;
        else if (at[spaces] == '\0')
            break;
        else if (mode == SL_COMPARE_TOKENS && spaces == 1 && size > 0)
            out.data[size++] = ' ';
        else if (mode == SL_COMPARE_LINES && (*at == '\n' || !memchr(at, '\n', spaces)))
            out.data[size++] = at[0];
    }
    return out;
}

static void a_comparison_agrees_with_a_plain_one(void **state SL_UNUSED)
{
    uint64_t seed = 1;
    int equal = 0;

    for (int round = 0; round < 200000; round++) {
        enum sl__compare mode = (enum sl__compare)(round % 3);
        struct text expected = random_text(&seed, "aab \r\n", 5);
        struct text stream = random_text(&seed, "aab \r\n", 6);
        struct sl__comparison comparison;
        struct sl__arena arena = {0};

        assert_true(sl__comparison_init(&comparison, &arena, mode, sl__text(expected.data)));
        for (sl_bytes rest = sl__text(stream.data); rest.size > 0;)
            sl__comparison_feed(&comparison, take_piece(&seed, &rest));
        assert_int_equal(sl__comparison_equal(&comparison),
                         sl__same(plain(expected, mode).data, plain(stream, mode).data));
        equal += sl__comparison_equal(&comparison);
        sl__arena_free(&arena);
    }
    assert_true(equal > 5000);
}

static void secrets_that_overlap_are_all_hidden(void **state SL_UNUSED)
{
    char text[32] = "1 abcde 2 ababa 3 ab";

    sl__mask_string(text, sizeof text, (const char *[]){"A=abc", "B=cde", "C=aba", NULL});
    assert_string_equal(text, "1 *** 2 *** 3 ab");
}

static void no_cut_leaves_a_piece_of_a_secret(void **state SL_UNUSED)
{
    static const char stream[] = "..SECRET..SECRETSECRET..";

    for (size_t head = 0; head < sizeof stream; head++) {
        for (size_t tail = head + 1; tail < sizeof stream; tail++) {
            char kept[sizeof stream];
            sl_capture capture = {kept, sizeof stream - 1 - (tail - head), head, tail - head};
            struct sl__arena arena = {0};

            memcpy(kept, stream, head);
            memcpy(kept + head, stream + tail, sizeof stream - tail);
            assert_true(sl__mask_capture(&capture, &arena, (const char *[]){"A=SECRET", NULL}));
            assert_int_equal(strspn(capture.data, ".*"), capture.size);
            sl__arena_free(&arena);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_agrees_with_strstr),
        cmocka_unit_test(a_comparison_agrees_with_a_plain_one),
        cmocka_unit_test(secrets_that_overlap_are_all_hidden),
        cmocka_unit_test(no_cut_leaves_a_piece_of_a_secret),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
