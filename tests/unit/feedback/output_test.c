/* Capture and line splitting, against what the whole stream in one piece says they should be. */
#include "feedback/output.h"
#include "support/harness.h"

#include <stdlib.h>

/* The lines of each stream, with "$" for the end of each. */
struct heard {
    struct sl__buffer lines[2];
    struct sl__buffer bytes;
    sl_status answer;
};

static sl_bytes take_piece(sl_bytes *rest, size_t longest, uint64_t *seed)
{
    sl_bytes piece = {rest->data, random_below(seed, SL_MIN(longest, rest->size) + 1)};

    *rest = sl__bytes_after(*rest, piece.size);
    return piece;
}

static void check_capture(sl_bytes stream, size_t limit, size_t longest_piece, uint64_t *seed)
{
    struct sl__capture capture = {.limit = limit};

    for (sl_bytes rest = stream; rest.size > 0;)
        assert_int_equal(sl__capture_add(&capture, take_piece(&rest, longest_piece, seed)), SL_OK);

    size_t kept = SL_MIN(stream.size, limit);
    size_t tail = stream.size > limit ? limit / 2 : 0;
    char *room = malloc(sl__capture_size(&capture) + 1);
    assert_non_null(room);
    sl_capture joined = sl__capture_join(&capture, room);

    assert_int_equal(joined.size, kept);
    assert_int_equal(joined.dropped, stream.size - kept);
    assert_int_equal(joined.cut_at, kept - tail);
    assert_memory_equal(joined.data, stream.data, kept - tail);
    assert_memory_equal(joined.data + joined.cut_at, stream.data + stream.size - tail, tail);
    assert_int_equal(joined.data[kept], '\0');
    free(room);
    sl__capture_free(&capture);
}

static void capture_keeps_the_head_and_the_tail(void **state SL_UNUSED)
{
    char stream[100];
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof stream; i++)
        stream[i] = (char)(i * 3);
    for (size_t size = 0; size <= sizeof stream; size++) {
        for (size_t limit = 0; limit < 34; limit++)
            check_capture((sl_bytes){stream, size}, limit, 1 + random_below(&seed, 60), &seed);
        check_capture((sl_bytes){stream, size}, SIZE_MAX, 20, &seed);
    }
}

static void capture_does_not_grow_with_the_stream(void **state SL_UNUSED)
{
    static const char zeros[64 * SL_KIB];
    struct sl__capture capture = {.limit = 1000};

    while (capture.total < 5 * SL_GIB)
        assert_int_equal(sl__capture_add(&capture, (sl_bytes){zeros, sizeof zeros}), SL_OK);
    assert_true(capture.head.capacity + capture.tail.capacity <= 2 * capture.limit + 100);
    sl__capture_free(&capture);
}

static sl_status hear_line(void *context, sl_output output, sl_bytes line)
{
    struct heard *heard = context;

    sl__buffer_append(&heard->lines[output == SL_STDERR], line.data, line.size);
    sl__buffer_puts(&heard->lines[output == SL_STDERR], "$");
    return heard->answer;
}

static sl_status hear_bytes(void *context, sl_bytes bytes)
{
    struct heard *heard = context;

    sl__buffer_append(&heard->bytes, bytes.data, bytes.size);
    return heard->answer;
}

static void forget(struct heard *heard)
{
    sl__buffer_free(&heard->lines[0]);
    sl__buffer_free(&heard->lines[1]);
    sl__buffer_free(&heard->bytes);
}

static void assert_lines_of(sl_bytes stream, const struct sl__buffer *lines)
{
    struct sl__buffer model = {0};

    while (stream.size > 0) {
        const char *newline = memchr(stream.data, '\n', stream.size);
        size_t length = newline ? (size_t)(newline - stream.data) : stream.size;
        size_t piece = SL_MIN(length, SL_MIB);

        sl__buffer_append(&model, stream.data, piece);
        sl__buffer_puts(&model, "$");
        stream = sl__bytes_after(stream, piece + (newline && piece == length));
    }
    assert_true(sl__bytes_equal(sl__buffer_bytes(&model), sl__buffer_bytes(lines)));
    sl__buffer_free(&model);
}

static void check_lines(sl_bytes out, sl_bytes err, size_t longest_piece, uint64_t *seed)
{
    struct heard heard = {0};
    struct sl__outlet outlet = {.on_stderr = hear_bytes, .on_line = hear_line, .context = &heard};

    for (sl_bytes rest[] = {out, err}; rest[0].size + rest[1].size > 0;) {
        size_t which = random_below(seed, 2);

        assert_int_equal(sl__outlet_deliver(&outlet, which ? SL_STDERR : SL_STDOUT,
                                            take_piece(&rest[which], longest_piece, seed)),
                         SL_OK);
    }
    assert_int_equal(sl__outlet_finish(&outlet), SL_OK);
    assert_lines_of(out, &heard.lines[0]);
    assert_lines_of(err, &heard.lines[1]);
    assert_true(sl__bytes_equal(sl__buffer_bytes(&heard.bytes), err));
    sl__outlet_free(&outlet);
    forget(&heard);
}

static void any_split_gives_the_same_lines(void **state SL_UNUSED)
{
    static const char alphabet[] = "ab\n\n\r\377"; /* and its NUL */
    char text[80];
    uint64_t seed = 2;

    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = alphabet[random_below(&seed, sizeof alphabet)];
        check_lines((sl_bytes){text, random_below(&seed, 41)},
                    (sl_bytes){text + 40, random_below(&seed, 41)}, 1 + random_below(&seed, 20),
                    &seed);
    }
}

static void a_long_line_comes_in_pieces(void **state SL_UNUSED)
{
    static const size_t lengths[] = {SL_MIB - 1, SL_MIB, SL_MIB + 1, 2 * SL_MIB, 2 * SL_MIB + 1};
    static char text[2 * SL_MIB + 3];
    uint64_t seed = 3;

    for (size_t i = 0; i < SL_COUNT(lengths); i++) {
        memset(text, 'a', sizeof text);
        text[lengths[i]] = '\n';
        for (size_t piece = 64 * SL_KIB; piece <= 4 * SL_MIB; piece *= 8)
            check_lines((sl_bytes){text, lengths[i] + 2}, (sl_bytes){text, lengths[i]}, piece,
                        &seed);
    }
}

static void a_callback_that_fails_stops_the_delivery(void **state SL_UNUSED)
{
    struct heard heard = {.answer = SL_ECLOSED};
    struct sl__outlet outlet = {.on_stderr = hear_bytes, .on_line = hear_line, .context = &heard};

    assert_int_equal(sl__outlet_deliver(&outlet, SL_STDOUT, sl__text("a\nb\n")), SL_ECLOSED);
    assert_string_equal(heard.lines[0].data, "a$");
    assert_int_equal(sl__outlet_deliver(&outlet, SL_STDERR, sl__text("c\n")), SL_ECLOSED);
    assert_int_equal(heard.lines[1].size, 0);
    sl__outlet_free(&outlet);
    forget(&heard);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capture_keeps_the_head_and_the_tail),
        cmocka_unit_test(capture_does_not_grow_with_the_stream),
        cmocka_unit_test(any_split_gives_the_same_lines),
        cmocka_unit_test(a_long_line_comes_in_pieces),
        cmocka_unit_test(a_callback_that_fails_stops_the_delivery),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
