#include "providers/docker/demux.h"
#include "runtime/buffer.h"
#include "support/harness.h"

static void append_frame(struct sl__buffer *wire, int stream, sl_bytes payload)
{
    const char head[8] = {
        (char)stream,      0, 0, 0, 0, (char)(payload.size >> 16), (char)(payload.size >> 8),
        (char)payload.size};

    sl__buffer_append(wire, head, sizeof head);
    sl__buffer_append(wire, payload.data, payload.size);
}

static enum sl__parsed feed(struct sl__demux *demux, sl_bytes input, struct sl__buffer streams[4])
{
    struct sl__docker_piece piece;
    enum sl__parsed parsed;

    while ((parsed = sl__demux_next(&piece, demux, &input)) == SL__PARSED_ONE) {
        assert_true(piece.bytes.size > 0);
        sl__buffer_append(&streams[piece.stream], piece.bytes.data, piece.bytes.size);
    }
    return parsed;
}

static void any_split_gives_the_same_output(void **state SL_UNUSED)
{
    static char noise[70000];
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)random_below(&seed, 4); /* so that payloads look like headers */
    for (int round = 0; round < 200; round++) {
        struct sl__buffer wire = {0}, sent[4] = {0}, got[4] = {0};
        struct sl__demux demux = {0};

        for (uint64_t frames = random_below(&seed, 12); frames > 0; frames--) {
            int stream = (int)random_below(&seed, 4);
            sl_bytes payload = {noise, random_below(&seed, round % 20 ? 12 : sizeof noise)};

            append_frame(&wire, stream, payload);
            sl__buffer_append(&sent[stream ? stream : 1], payload.data, payload.size);
        }
        for (size_t at = 0, size; at < wire.size; at += size) {
            size = 1 + random_below(&seed, round % 2 ? 1 : wire.size - at);
            assert_int_equal(feed(&demux, (sl_bytes){wire.data + at, size}, got), SL__PARSED_MORE);
        }
        assert_true(sl__demux_between_frames(&demux));
        for (size_t i = 0; i < SL_COUNT(got); i++) {
            assert_true(sl__bytes_equal(sl__buffer_bytes(&sent[i]), sl__buffer_bytes(&got[i])));
            sl__buffer_free(&sent[i]);
            sl__buffer_free(&got[i]);
        }
        sl__buffer_free(&wire);
    }
}

static void a_cut_frame_is_not_an_end(void **state SL_UNUSED)
{
    static const char wire[] = "\1\0\0\0\0\0\0\2ok";

    for (size_t size = 1; size < sizeof wire - 1; size++) {
        struct sl__buffer got[4] = {0};
        struct sl__demux demux = {0};

        assert_int_equal(feed(&demux, (sl_bytes){wire, size}, got), SL__PARSED_MORE);
        assert_false(sl__demux_between_frames(&demux));
        sl__buffer_free(&got[1]);
    }
}

static void what_is_not_framed_is_refused(void **state SL_UNUSED)
{
    static const sl_bytes inputs[] = {{"plain text", 10}, {"\4\0\0\0", 4}, {"\1\0\1\0", 4}};

    for (size_t i = 0; i < SL_COUNT(inputs); i++)
        assert_int_equal(feed(&(struct sl__demux){0}, inputs[i], NULL), SL__PARSED_BAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_output),
        cmocka_unit_test(a_cut_frame_is_not_an_end),
        cmocka_unit_test(what_is_not_framed_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
