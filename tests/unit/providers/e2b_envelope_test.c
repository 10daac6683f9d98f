/* The envelopes of Connect's streams. */
#include "providers/e2b/envelope.h"
#include "support/harness.h"

#include <stdlib.h>

static void wrap(struct sl__buffer *stream, sl_bytes message, bool is_last)
{
    struct sl__buffer one = {0};

    sl__envelope_begin(&one);
    sl__buffer_append(&one, message.data, message.size);
    sl__envelope_end(&one);
    one.data[0] = is_last ? 2 : 0;
    sl__buffer_append(stream, one.data, one.size);
    sl__buffer_free(&one);
}

/* Each piece has an allocation of its own, so that ASan sees a read past its end or its turn. */
static sl_status rewrap(struct sl__buffer *out, sl_bytes stream, size_t longest_piece,
                        uint64_t *seed)
{
    struct sl__buffer partial = {0};
    sl_status rc = SL_OK;

    while (stream.size > 0 && rc == SL_OK) {
        size_t size = 1 + random_below(seed, SL_MIN(longest_piece, stream.size));
        char *piece = malloc(size);
        struct sl__envelope envelope;

        assert_non_null(piece);
        sl_bytes input = {memcpy(piece, stream.data, size), size};
        while ((rc = sl__envelope_next(&envelope, &partial, &input)) == SL_OK && envelope.is_whole)
            wrap(out, envelope.message, envelope.is_last);
        free(piece);
        stream = sl__bytes_after(stream, size);
    }
    sl__buffer_free(&partial);
    return rc;
}

static void the_size_is_big_endian(void **state SL_UNUSED)
{
    static const char message[0x102];
    struct sl__buffer stream = {0};

    wrap(&stream, (sl_bytes){message, sizeof message}, false);
    assert_memory_equal(stream.data, "\0\0\0\1\2", SL__ENVELOPE_HEADER);
    sl__buffer_free(&stream);
}

static void any_split_gives_the_same_messages(void **state SL_UNUSED)
{
    static const size_t sizes[] = {0, 1, 4, 5, 6, 255, 256, 5000};
    static const size_t pieces[] = {1, 6, 1000, SIZE_MAX};
    char message[5000];
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof message; i++)
        message[i] = (char)random_below(&seed, 256);
    for (size_t round = 0; round < 200; round++) {
        struct sl__buffer stream = {0};
        struct sl__buffer again = {0};

        for (int left = 10; left >= 0; left--)
            wrap(&stream, (sl_bytes){message, sizes[random_below(&seed, SL_COUNT(sizes))]}, !left);
        assert_int_equal(rewrap(&again, sl__buffer_bytes(&stream), pieces[round % 4], &seed),
                         SL_OK);
        assert_true(sl__bytes_equal(sl__buffer_bytes(&again), sl__buffer_bytes(&stream)));
        sl__buffer_free(&stream);
        sl__buffer_free(&again);
    }
}

static void a_bad_header_is_refused_at_once(void **state SL_UNUSED)
{
    /* Compressed, not an envelope at all, one byte too large, and as large as can be. */
    static const char *const headers[] = {"\1\0\0\0\0", "<html", "\0\0\x10\0\1",
                                          "\0\xff\xff\xff\xff"};
    struct sl__buffer out = {0};

    for (uint64_t round = 0, seed = 1; round < 40; round++) {
        sl_bytes header = {headers[round % SL_COUNT(headers)], SL__ENVELOPE_HEADER};

        assert_int_equal(rewrap(&out, header, SIZE_MAX, &seed), SL_EPROTOCOL);
    }
    assert_int_equal(out.size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_size_is_big_endian),
        cmocka_unit_test(any_split_gives_the_same_messages),
        cmocka_unit_test(a_bad_header_is_refused_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
