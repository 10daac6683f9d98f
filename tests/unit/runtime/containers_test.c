/* Buffers, arenas, maps, lists and pairs. */
#include "runtime/buffer.h"
#include "runtime/list.h"
#include "runtime/map.h"
#include "runtime/pairs.h"
#include "support/harness.h"

#include <stdalign.h>

static void a_buffer_grows_and_stays_a_string(void **state SL_UNUSED)
{
    struct sl__buffer buffer = {0};

    assert_string_equal(sl__buffer_bytes(&buffer).data, "");
    for (int i = 0; i < 1000; i++)
        sl__buffer_printf(&buffer, "%03d,", i);
    assert_int_equal(strlen(buffer.data), 4000);
    assert_true(buffer.capacity < 3 * buffer.size);
    sl__buffer_consume(&buffer, 3992);
    assert_string_equal(buffer.data, "998,999,");
    sl__buffer_truncate(&buffer, 3);
    *sl__buffer_reserve(&buffer, 10) = '!';
    sl__buffer_commit(&buffer, 1);
    assert_string_equal(buffer.data, "998!");
    sl__buffer_free(&buffer);
}

static void a_buffers_limit_is_exact_and_sticky(void **state SL_UNUSED)
{
    struct sl__buffer buffer = {.limit = 4};

    assert_int_equal(sl__buffer_puts(&buffer, "abc"), SL_OK);
    assert_int_equal(sl__buffer_printf(&buffer, "%d", 10), SL_ELIMIT);
    assert_int_equal(sl__buffer_puts(&buffer, "d"), SL_ELIMIT);
    assert_string_equal(buffer.data, "abc");
    sl__buffer_truncate(&buffer, 3);
    assert_int_equal(sl__buffer_puts(&buffer, "d"), SL_OK);
    sl__buffer_free(&buffer);
    assert_int_equal(buffer.limit, 4);

    buffer.limit = 0;
    assert_null(sl__buffer_reserve(&buffer, SIZE_MAX));
}

static void arena_blocks_are_zeroed_aligned_and_apart(void **state SL_UNUSED)
{
    struct sl__arena arena = {0};
    sl_bytes blocks[500];
    uint64_t seed = 1;

    for (size_t i = 0; i < SL_COUNT(blocks); i++) {
        size_t size = 1 + random_below(&seed, i % 100 ? 200 : 400000);
        char *block = sl__arena_alloc(&arena, size, 1);

        assert_int_equal((uintptr_t)block % alignof(max_align_t), 0);
        assert_true(block[0] == 0 && block[size - 1] == 0);
        blocks[i] = (sl_bytes){memset(block, (int)i, size), size};
        assert_string_equal(sl__arena_printf(&arena, "%s%d", "odd", 1), "odd1");
    }
    for (size_t i = 0; i < SL_COUNT(blocks); i++)
        assert_true(blocks[i].data[0] == (char)i && blocks[i].data[blocks[i].size - 1] == (char)i);
    assert_false(arena.failed);
    assert_null(sl__arena_alloc(&arena, SIZE_MAX / 2 + 2, 2));
    assert_true(arena.failed);
    sl__arena_free(&arena);
    assert_false(arena.failed);
}

static void an_arena_copies_lists_deeply(void **state SL_UNUSED)
{
    struct sl__arena arena = {0};
    char word[] = "one";
    const char *const *copy = sl__arena_strings(&arena, (const char *[]){word, "", NULL});

    word[0] = 'X';
    assert_int_equal(sl__strings_count(copy), 2);
    assert_string_equal(copy[0], "one");
    assert_null(sl__arena_strings(&arena, NULL));
    assert_null(sl__arena_string(&arena, NULL));
    assert_false(arena.failed);
    sl__arena_free(&arena);
}

static void a_map_keeps_binary_keys_through_growth(void **state SL_UNUSED)
{
    struct sl__map map = {0};
    uint64_t n;
    sl_bytes key = {(const char *)&n, sizeof n};

    assert_null(sl__map_get(&map, sl__text("")));
    *sl__map_put(&map, (sl_bytes){0}) = 42;
    for (n = 0; n < 100000; n += 2)
        *sl__map_put(&map, key) += n;
    for (n = 0; n < 100000; n++) {
        uint64_t *value = sl__map_get(&map, key);

        assert_true(n % 2 ? !value : *value == n);
    }
    assert_int_equal(*sl__map_put(&map, sl__text("")), 42);
    assert_int_equal(map.count, 50001);
    sl__map_free(&map);
}

static void a_list_loses_any_link_while_it_is_walked(void **state SL_UNUSED)
{
    for (unsigned doomed = 0; doomed < 16; doomed++) {
        struct sl__link links[4];
        struct sl__list list = {0};
        unsigned left = 0;

        for (size_t i = 0; i < SL_COUNT(links); i++)
            sl__list_append(&list, &links[i]);
        SL_LIST_EACH (link, &list) {
            if (doomed & 1U << (link - links))
                sl__list_remove(&list, link);
        }
        for (struct sl__link *link = list.last; link; link = link->previous)
            left |= 1U << (link - links);
        assert_int_equal(left, 15 - doomed);
        assert_int_equal(list.first == NULL, left == 0);
    }
}

static void pairs_match_whole_keys_and_the_last_wins(void **state SL_UNUSED)
{
    const char *const pairs[] = {"a=1", "ab=x=y", "a=", NULL};

    assert_string_equal(sl__pairs_get(pairs, "a"), "");
    assert_string_equal(sl__pairs_get(pairs, "ab"), "x=y");
    assert_null(sl__pairs_get(pairs, "abc"));
    assert_null(sl__pairs_get(NULL, "a"));
    assert_string_equal(sl__pairs_unknown(pairs, (const char *[]){"a", NULL}), "ab=x=y");
    assert_null(sl__pairs_unknown(pairs, (const char *[]){"ab", "a", NULL}));
    assert_null(sl__pairs_malformed(pairs));
    assert_string_equal(sl__pairs_malformed((const char *[]){"a=1", "=2", NULL}), "=2");
    assert_string_equal(sl__pairs_malformed((const char *[]){"a", NULL}), "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_grows_and_stays_a_string),
        cmocka_unit_test(a_buffers_limit_is_exact_and_sticky),
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(an_arena_copies_lists_deeply),
        cmocka_unit_test(a_map_keeps_binary_keys_through_growth),
        cmocka_unit_test(a_list_loses_any_link_while_it_is_walked),
        cmocka_unit_test(pairs_match_whole_keys_and_the_last_wins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
