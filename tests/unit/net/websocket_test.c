#include "net/websocket_frame.h"
#include "support/harness.h"

#define BYTES(literal) ((sl_bytes){literal, sizeof(literal) - 1})

/* What a stream says: each message and control frame as its opcode in brackets, and its bytes. */
static void note(struct sl__buffer *story, struct sl__websocket_piece piece)
{
    if (piece.opcode != SL__WEBSOCKET_CONTINUATION)
        sl__buffer_printf(story, "[%d]", piece.opcode);
    sl__buffer_append(story, piece.bytes.data, piece.bytes.size);
}

static sl_status feed(struct sl__buffer *story, struct sl__websocket_parser *parser, sl_bytes input)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && input.size > 0) {
        struct sl__websocket_piece piece;

        rc = sl__websocket_parse(&piece, parser, &input);
        if (piece.bytes.data)
            note(story, piece);
    }
    return rc;
}

static void append_frame(struct sl__buffer *wire, int first, sl_bytes payload)
{
    size_t width = payload.size > UINT16_MAX ? 8 : 2 * (size_t)(payload.size > 125);

    sl__buffer_printf(wire, "%c%c", first, width ? 126 + (width == 8) : (int)payload.size);
    while (width-- > 0)
        sl__buffer_printf(wire, "%c", (uint8_t)((uint64_t)payload.size >> 8 * width));
    sl__buffer_append(wire, payload.data, payload.size);
}

/* In one to three frames, some of them empty, with pings between. */
static void append_message(struct sl__buffer *wire, struct sl__buffer *story, sl_bytes noise,
                           uint64_t *seed)
{
    int opcode = 1 + (int)random_below(seed, 2);
    struct sl__websocket_piece piece = {(enum sl__websocket_opcode)opcode};

    for (uint64_t frames = 1 + random_below(seed, 3); frames > 0; frames--, opcode = 0) {
        sl_bytes ping = {noise.data, random_below(seed, 126)};

        piece.bytes =
            (sl_bytes){noise.data, random_below(seed, 3) * random_below(seed, noise.size / 2)};
        append_frame(wire, (frames == 1 ? 0x80 : 0) | opcode, piece.bytes);
        if (piece.bytes.size > 0) {
            note(story, piece);
            piece.opcode = SL__WEBSOCKET_CONTINUATION;
        }
        if (random_below(seed, 3) == 0) {
            append_frame(wire, 0x89, ping);
            note(story, (struct sl__websocket_piece){SL__WEBSOCKET_PING, ping});
        }
    }
}

static void any_split_gives_the_same_messages(void **state SL_UNUSED)
{
    static char noise[140000];
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)random_below(&seed, 256);
    for (int round = 0; round < 300; round++) {
        struct sl__buffer wire = {0}, sent = {0}, got = {0};
        struct sl__websocket_parser parser = {0};

        for (uint64_t count = random_below(&seed, 6); count > 0; count--)
            append_message(&wire, &sent, (sl_bytes){noise, round % 20 ? 300 : sizeof noise}, &seed);
        for (size_t at = 0, size; at < wire.size; at += size) {
            size = 1 + random_below(&seed, round % 2 ? 1 : wire.size - at);
            assert_int_equal(feed(&got, &parser, (sl_bytes){wire.data + at, size}), SL_OK);
        }
        assert_true(sl__bytes_equal(sl__buffer_bytes(&sent), sl__buffer_bytes(&got)));
        sl__buffer_free(&wire);
        sl__buffer_free(&sent);
        sl__buffer_free(&got);
    }
}

static void what_a_server_may_not_send_is_refused(void **state SL_UNUSED)
{
    const sl_bytes inputs[] = {
        BYTES("\x82\x81"),                   /* masked */
        BYTES("\xC2\x01"),                   /* compressed */
        BYTES("\x83\x00"),                   /* an unknown opcode */
        BYTES("\x8B\x00"),                   /* an unknown control */
        BYTES("\x09\x00"),                   /* a ping in parts */
        BYTES("\x89\x7E"),                   /* too long a ping */
        BYTES("\x80\x00"),                   /* the rest of no message */
        BYTES("\x02\x00\x82\x00"),           /* a message inside another */
        BYTES("\x82\x7F\x80\0\0\0\0\0\0\0"), /* a negative size */
    };

    for (size_t i = 0; i < SL_COUNT(inputs); i++)
        assert_int_equal(feed(NULL, &(struct sl__websocket_parser){0}, inputs[i]), SL_EPROTOCOL);
}

static void a_frame_is_masked_and_has_the_shortest_size(void **state SL_UNUSED)
{
    static const uint8_t mask[] = {0x37, 0xFA, 0x21, 0x3D};
    static const char zeros[65536];
    const struct {
        size_t size;
        sl_bytes header;
    } cases[] = {
        {125, BYTES("\x82\xFD")},
        {126, BYTES("\x82\xFE\0\x7E")},
        {65535, BYTES("\x82\xFE\xFF\xFF")},
        {65536, BYTES("\x82\xFF\0\0\0\0\0\1\0\0")},
    };
    struct sl__buffer wire = {0};

    sl__websocket_append(&wire, SL__WEBSOCKET_TEXT, BYTES("H"), BYTES("ello"), mask);
    assert_string_equal(wire.data, "\x81\x85\x37\xFA\x21\x3D\x7F\x9F\x4D\x51\x58");
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        sl__buffer_truncate(&wire, 0);
        sl__websocket_append(&wire, SL__WEBSOCKET_BINARY, BYTES(""),
                             (sl_bytes){zeros, cases[i].size}, mask);
        assert_int_equal(wire.size, cases[i].header.size + sizeof mask + cases[i].size);
        assert_memory_equal(wire.data, cases[i].header.data, cases[i].header.size);
    }
    sl__buffer_free(&wire);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_messages),
        cmocka_unit_test(what_a_server_may_not_send_is_refused),
        cmocka_unit_test(a_frame_is_masked_and_has_the_shortest_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
