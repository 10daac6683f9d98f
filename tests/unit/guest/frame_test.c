/* The parsers of frames, fields and tree entries. */
#include "support/harness.h"
#include "support/trees.h"

#include <stdlib.h>

static struct sl__frame_parser parser;

static void fill(char *bytes, size_t size, uint64_t *seed, uint64_t values)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)random_below(seed, values);
}

/* Parse `stream` in pieces, and write each frame out again. Each piece has an allocation of its
 * own, so that ASan sees a read past its end or after its turn. */
static enum sl__parsed reframe(struct sl__buffer *out, sl_bytes stream, size_t longest_piece,
                               uint64_t *seed)
{
    enum sl__parsed parsed = SL__PARSED_MORE;

    parser.held = 0;
    sl__buffer_truncate(out, 0);
    while (stream.size > 0 && parsed == SL__PARSED_MORE) {
        size_t size = 1 + random_below(seed, SL_MIN(longest_piece, stream.size));
        char *piece = malloc(size);
        struct sl__frame frame;

        assert_non_null(piece);
        sl_bytes input = {memcpy(piece, stream.data, size), size};
        while ((parsed = sl__frame_parse(&frame, &parser, &input)) == SL__PARSED_ONE)
            append_frame(out, frame.type, frame.id, frame.payload);
        assert_true(parsed == SL__PARSED_BAD || input.size == 0);
        free(piece);
        stream = sl__bytes_after(stream, size);
    }
    return parsed;
}

static void any_split_gives_the_same_frames(void **state SL_UNUSED)
{
    static const size_t sizes[] = {0, 1, 7, 8, 9, 300, SL__FRAME_PAYLOAD - 1, SL__FRAME_PAYLOAD};
    static const size_t pieces[] = {1, 9, 1000, SIZE_MAX};
    static char payload[SL__FRAME_PAYLOAD];
    struct sl__buffer stream = {0};
    struct sl__buffer again = {0};
    uint64_t seed = 1;

    fill(payload, sizeof payload, &seed, 256);
    for (size_t round = 0; round < 40; round++) {
        sl__buffer_truncate(&stream, 0);
        for (int i = 0; i < 6; i++)
            append_frame(&stream, (uint8_t)random_below(&seed, 256),
                         (uint32_t)random_below(&seed, 1ULL << 32),
                         (sl_bytes){payload, sizes[random_below(&seed, SL_COUNT(sizes))]});
        assert_int_equal(
            reframe(&again, sl__buffer_bytes(&stream), pieces[round % SL_COUNT(pieces)], &seed),
            SL__PARSED_MORE);
        assert_true(sl__bytes_equal(sl__buffer_bytes(&again), sl__buffer_bytes(&stream)));
        assert_int_equal(parser.held, 0);
    }
    sl__buffer_free(&stream);
    sl__buffer_free(&again);
}

static void a_cut_stream_gives_only_its_whole_frames(void **state SL_UNUSED)
{
    static const char stream[] = "\1\2\0\0\4\3\2\1ok\2\1\0\0\0\0\0\0!";
    struct sl__buffer again = {0};
    uint64_t seed = 2;

    for (size_t cut = 0; cut < sizeof stream - 1; cut++) {
        assert_int_equal(reframe(&again, (sl_bytes){stream, cut}, 5, &seed), SL__PARSED_MORE);
        assert_int_equal(again.size, cut < 10 ? 0 : 10);
        assert_int_equal(parser.held, cut - again.size);
    }
    sl__buffer_free(&again);
}

static void a_frame_past_the_limit_is_bad_whole_or_from_its_header(void **state SL_UNUSED)
{
    static char stream[SL__FRAME_HEADER + SL__FRAME_PAYLOAD + 1];
    const size_t sizes[] = {SL__FRAME_HEADER, sizeof stream};
    struct sl__frame frame;

    sl__frame_header(stream, 1, 1, SL__FRAME_PAYLOAD + 1);
    for (size_t i = 0; i < SL_COUNT(sizes); i++) {
        parser.held = 0;
        assert_int_equal(sl__frame_parse(&frame, &parser, &(sl_bytes){stream, sizes[i]}),
                         SL__PARSED_BAD);
    }
}

static void noise_parses_the_same_however_it_is_split(void **state SL_UNUSED)
{
    struct sl__buffer coarse = {0};
    struct sl__buffer fine = {0};
    uint64_t seed = 3;
    char noise[600];

    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < sizeof noise; i++) /* mostly zeros, or no size would be small */
            noise[i] = (char)(random_below(&seed, 20) ? 0 : random_below(&seed, 4));
        sl_bytes stream = {noise, sizeof noise};

        assert_int_equal(reframe(&coarse, stream, SIZE_MAX, &seed),
                         reframe(&fine, stream, 1, &seed));
        assert_true(sl__bytes_equal(sl__buffer_bytes(&coarse), sl__buffer_bytes(&fine)));
    }
    sl__buffer_free(&coarse);
    sl__buffer_free(&fine);
}

static void fields_end_at_the_first_that_is_not_whole(void **state SL_UNUSED)
{
    static const char run[] = "aone\0b\0ctwo";
    sl_bytes fields = {run, sizeof run - 1};
    const char *text;

    assert_int_equal(sl__field_next(&text, &fields), 'a');
    assert_string_equal(text, "one");
    assert_int_equal(sl__field_next(&text, &fields), 'b');
    assert_string_equal(text, "");
    assert_int_equal(sl__field_next(&text, &fields), 0);
    assert_int_equal(sl__field_next(&text, &(sl_bytes){0}), 0);
}

static enum sl__parsed parse_event(struct sl__tree_event *out, sl_bytes frame)
{
    parser.held = 0;
    return sl__tree_parse(out, &parser, &frame);
}

static const char *random_path(char path[SL__TREE_PATH], uint64_t *seed)
{
    size_t length = random_below(seed, 4) ? random_below(seed, 40) : SL__TREE_PATH - 1;

    for (size_t i = 0; i < length; i++)
        path[i] = (char)(1 + random_below(seed, 255));
    path[length] = '\0';
    return path;
}

static void an_entry_survives_encoding(void **state SL_UNUSED)
{
    char frame[SL__TREE_ENTRY_FRAME];
    char path[SL__TREE_PATH];
    char link[SL__TREE_PATH];
    uint64_t seed = 4;

    for (int round = 0; round < 300; round++) {
        struct sl__tree_event event;
        struct sl__tree_entry entry = {
            .kind = (enum sl__tree_kind)(SL__TREE_FILE + round % SL__TREE_FOLDER_DONE),
            .mode = (uint32_t)random_below(&seed, 1ULL << 32),
            .size = random_below(&seed, 1ULL << 40) << 24,
            .modified = (int64_t)random_below(&seed, 1ULL << 40) - (1LL << 39),
            .path = random_path(path, &seed),
            .link = random_path(link, &seed),
        };
        size_t size = sl__tree_encode(frame, &entry);

        assert_int_equal(parse_event(&event, (sl_bytes){frame, size - 1}), SL__PARSED_MORE);
        assert_int_equal(parse_event(&event, (sl_bytes){frame, size}), SL__PARSED_ONE);
        assert_int_equal(event.type, SL__TREE_ENTRY);
        assert_int_equal(event.entry.kind, entry.kind);
        assert_int_equal(event.entry.mode, entry.mode);
        assert_int_equal(event.entry.size, entry.size);
        assert_int_equal(event.entry.modified, entry.modified);
        assert_string_equal(event.entry.path, path);
        assert_string_equal(event.entry.link, link);
    }
}

/* A frame of `type`, with an entry's head of `kind` and then `strings`. */
static enum sl__parsed parse_raw(uint8_t type, char kind, sl_bytes strings)
{
    char payload[3 * SL__TREE_PATH] = {kind};
    struct sl__buffer frame = {0};
    struct sl__tree_event event;

    memcpy(payload + SL__TREE_ENTRY_HEAD, strings.data, strings.size);
    append_frame(&frame, type, 0, (sl_bytes){payload, SL__TREE_ENTRY_HEAD + strings.size});
    enum sl__parsed parsed = parse_event(&event, sl__buffer_bytes(&frame));
    sl__buffer_free(&frame);
    return parsed;
}

static void a_malformed_entry_is_bad(void **state SL_UNUSED)
{
    const sl_bytes good = {"a\0b", 4};
    const sl_bytes bad[] = {{"", 0}, {"", 1}, {"ab", 2}, {"ab", 3}, {"a\0b", 3}};

    assert_int_equal(parse_raw(SL__TREE_ENTRY, SL__TREE_FILE, good), SL__PARSED_ONE);
    assert_int_equal(parse_raw(0, SL__TREE_FILE, good), SL__PARSED_BAD);
    assert_int_equal(parse_raw(SL__TREE_END + 1, SL__TREE_FILE, good), SL__PARSED_BAD);
    assert_int_equal(parse_raw(SL__TREE_ENTRY, 0, good), SL__PARSED_BAD);
    assert_int_equal(parse_raw(SL__TREE_ENTRY, SL__TREE_FOLDER_DONE + 1, good), SL__PARSED_BAD);
    for (size_t i = 0; i < SL_COUNT(bad); i++)
        assert_int_equal(parse_raw(SL__TREE_ENTRY, SL__TREE_FILE, bad[i]), SL__PARSED_BAD);
}

static void too_long_a_path_is_refused_both_ways(void **state SL_UNUSED)
{
    char frame[SL__TREE_ENTRY_FRAME];
    char strings[SL__TREE_PATH + 3] = "";
    const char *too_long = memset(strings + 1, 'a', SL__TREE_PATH);

    assert_int_equal(sl__tree_encode(frame, &(struct sl__tree_entry){.path = too_long}), 0);
    assert_int_equal(sl__tree_encode(frame, &(struct sl__tree_entry){.path = "", .link = too_long}),
                     0);
    for (size_t start = 0; start < 2; start++) /* as the link, and then as the path */
        assert_int_equal(parse_raw(SL__TREE_ENTRY, SL__TREE_LINK,
                                   (sl_bytes){strings + start, SL__TREE_PATH + 2}),
                         SL__PARSED_BAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_frames),
        cmocka_unit_test(a_cut_stream_gives_only_its_whole_frames),
        cmocka_unit_test(a_frame_past_the_limit_is_bad_whole_or_from_its_header),
        cmocka_unit_test(noise_parses_the_same_however_it_is_split),
        cmocka_unit_test(fields_end_at_the_first_that_is_not_whole),
        cmocka_unit_test(an_entry_survives_encoding),
        cmocka_unit_test(a_malformed_entry_is_bad),
        cmocka_unit_test(too_long_a_path_is_refused_both_ways),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
