/* Bytes as checked lines of text. */
#include "guest/text_line.h"
#include "support/harness.h"

enum {
    LARGEST = 200
};

struct sample {
    char payload[LARGEST];
    size_t size;
    uint32_t number;
    char text[SL__TEXT_LINE_SIZE(LARGEST)];
    sl_bytes line;
};

static void draw(struct sample *sample, uint64_t *seed)
{
    sample->size = random_below(seed, LARGEST + 1);
    sample->number = (uint32_t)random_below(seed, 1000);
    for (size_t i = 0; i < sample->size; i++)
        sample->payload[i] = (char)random_below(seed, 256);
    sl__text_line_write(sample->text, (sl_bytes){sample->payload, sample->size}, sample->number);
    sample->line = (sl_bytes){sample->text, SL__TEXT_LINE_SIZE(sample->size) - 1};
}

static void any_bytes_come_back_from_plain_ascii(void **state SL_UNUSED)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        struct sample sample;
        sl_bytes payload;

        draw(&sample, &seed);
        assert_int_equal(sample.text[sample.line.size], '\n');
        for (size_t i = 0; i < sample.line.size; i++)
            assert_in_range(sample.text[i], '+', 'z');
        assert_true(sl__text_line_read(&payload, sample.text, sample.line, sample.number));
        assert_true(sl__bytes_equal(payload, (sl_bytes){sample.payload, sample.size}));
    }
}

/* A digit's last bits may be padding, so a change there can leave the payload as it was. */
static void no_harm_gives_other_bytes(void **state SL_UNUSED)
{
    uint64_t seed = 2;

    for (int round = 0; round < 5000; round++) {
        struct sample sample;
        char room[sizeof sample.text];
        sl_bytes payload;

        draw(&sample, &seed);

        size_t at = random_below(&seed, sample.line.size);
        assert_false(sl__text_line_read(&payload, room, sample.line, sample.number + 1));
        assert_false(
            sl__text_line_read(&payload, room, (sl_bytes){sample.text, at}, sample.number));
        sample.text[at] = (char)random_below(&seed, 256);
        if (sl__text_line_read(&payload, room, sample.line, sample.number))
            assert_true(sl__bytes_equal(payload, (sl_bytes){sample.payload, sample.size}));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_come_back_from_plain_ascii),
        cmocka_unit_test(no_harm_gives_other_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
