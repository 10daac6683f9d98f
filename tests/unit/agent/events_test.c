#include "agent/events.h"
#include "runtime/buffer.h"
#include "support/harness.h"

static const char *const samples[] = {
    "{\"type\":\"assistant\",\"message\":{\"id\":\"a\",\"usage\":{\"input_tokens\":3},\"content\":"
    "[{\"type\":\"tool_use\",\"name\":\"Edit\",\"input\":{\"file_path\":\"x.c\"}}]}}",
    "{\"type\":\"item.completed\",\"item\":{\"changes\":[{\"kind\":\"add\",\"path\":\"y.c\"}]}}",
    "{\"type\":\"turn.completed\",\"usage\":{\"input_tokens\":9007199254740992,\"output_tokens\":-"
    "1}}",
    "{\"type\":\"turn.failed\",\"error\":{\"message\":\"no credit\"}}",
};

static void note(void *said, sl_agent_event_kind kind, const char *text)
{
    assert_true(*text);
    sl__buffer_printf(said, "%s%s;", kind == SL_AGENT_ERROR ? "!" : "", text);
}

static void events_are_told_and_counts_do_not_overflow(void **state SL_UNUSED)
{
    struct sl__buffer said = {0};
    struct sl__event_reader reader = {note, &said};
    bool known;

    for (size_t i = 0; i < SL_COUNT(samples); i++) {
        assert_int_equal(sl__event_read(&known, &reader, sl__text(samples[i])), SL_OK);
        assert_true(known);
    }
    assert_string_equal(said.data, "Edit: x.c;add: y.c;!no credit;");
    assert_int_equal(reader.tokens.input, (uint64_t)1 << 53);
    assert_int_equal(reader.tokens.output, 0);
    sl__buffer_free(&said);
}

static void a_damaged_line_is_read_or_skipped_whole(void **state SL_UNUSED)
{
    uint64_t seed = 7;

    for (int round = 0; round < 2000; round++) {
        struct sl__buffer said = {0};
        struct sl__buffer line = {0};
        struct sl__event_reader reader = {note, &said};
        bool known;

        sl__buffer_puts(&line, samples[random_below(&seed, SL_COUNT(samples))]);
        line.data[random_below(&seed, line.size)] = "{}[]\":,0x\\"[random_below(&seed, 11)];
        assert_int_equal(sl__event_read(&known, &reader, sl__buffer_bytes(&line)), SL_OK);
        assert_true(known || (said.size == 0 && reader.tokens.input == 0));
        sl__buffer_free(&said);
        sl__buffer_free(&line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_told_and_counts_do_not_overflow),
        cmocka_unit_test(a_damaged_line_is_read_or_skipped_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
