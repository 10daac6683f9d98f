#include "providers/docker/closing_mark.h"
#include "runtime/buffer.h"
#include "support/harness.h"

static const struct sl__token token = {"0123456789abcdef0123456789abcdef"};

static void output_that_resembles_the_mark_survives_any_split(void **state SL_UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        struct sl__buffer wire = {0}, got = {0};
        struct sl__closing_mark mark;
        int status = (int)random_below(&seed, 256);

        for (uint64_t pieces = random_below(&seed, 6); pieces > 0; pieces--)
            sl__buffer_printf(&wire, random_below(&seed, 3) ? "\376%.*s" : "%.*sx",
                              (int)random_below(&seed, 8), token.text);
        size_t own = wire.size;
        sl__buffer_printf(&wire, "\376%s%03d", token.text, status);
        size_t whole = wire.size;
        sl__buffer_puts(&wire, "from the background");

        sl__closing_mark_init(&mark, &token);
        for (size_t at = 0, size; at < wire.size; at += size) {
            size = 1 + random_below(&seed, round % 2 ? 1 : wire.size - at);
            for (sl_bytes input = {wire.data + at, size}; input.size > 0;) {
                sl_bytes output = sl__closing_mark_strip(&mark, &input);

                sl__buffer_append(&got, output.data, output.size);
            }
            assert_int_equal(sl__closing_mark_seen(&mark), at + size >= whole);
        }
        assert_true(sl__bytes_equal(sl__buffer_bytes(&got), (sl_bytes){wire.data, own}));
        assert_int_equal(mark.status, status);
        sl__buffer_free(&wire);
        sl__buffer_free(&got);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_that_resembles_the_mark_survives_any_split),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
