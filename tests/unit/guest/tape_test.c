/* A stream of bytes over connections that break. */
#include "guest/tape.h"
#include "runtime/buffer.h"
#include "support/harness.h"

struct end {
    struct sl__tape tape;
    struct sl__buffer written;
    struct sl__buffer heard;
    struct sl__buffer wire;   /* on its way to the other end */
    struct sl__buffer latest; /* record, which a retry may deliver again at any time */
    bool closed;
};

static void free_end(struct end *end)
{
    sl__tape_free(&end->tape);
    sl__buffer_free(&end->written);
    sl__buffer_free(&end->heard);
    sl__buffer_free(&end->wire);
    sl__buffer_free(&end->latest);
}

static void append(struct end *end, sl_bytes bytes)
{
    assert_true(sl__tape_append(&end->tape, bytes));
    sl__buffer_append(&end->written, bytes.data, bytes.size);
}

static void send_record(struct end *end, size_t most)
{
    char header[SL__TAPE_HEADER];
    sl_bytes payload = sl__tape_take(header, &end->tape, most, end->closed);

    assert_true(payload.size <= most);
    sl__buffer_truncate(&end->latest, 0);
    sl__buffer_append(&end->latest, header, sizeof header);
    sl__buffer_append(&end->latest, payload.data, payload.size);
    sl__buffer_append(&end->wire, end->latest.data, end->latest.size);
}

static enum sl__parsed deliver(struct end *to, struct end *from, size_t most)
{
    size_t size = SL_MIN(most, from->wire.size);
    sl_bytes input = {sl__buffer_bytes(&from->wire).data, size};
    enum sl__parsed parsed;
    sl_bytes fresh;

    while ((parsed = sl__tape_read(&fresh, &to->tape, &input)) == SL__PARSED_ONE)
        sl__buffer_append(&to->heard, fresh.data, fresh.size);
    if (size > 0)
        sl__buffer_consume(&from->wire, size);
    return parsed;
}

static void reconnect(struct end *end)
{
    sl__tape_reconnect(&end->tape);
    sl__buffer_truncate(&end->wire, 0);
    sl__buffer_truncate(&end->latest, 0);
}

static void take_a_step(struct end *one, struct end *other, uint64_t *seed)
{
    uint64_t dice = random_below(seed, 20);
    char bytes[100];

    if (dice < 4) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)random_below(seed, 256);
        append(one, (sl_bytes){bytes, random_below(seed, sizeof bytes)});
    } else if (dice < 9) {
        send_record(one, random_below(seed, 200));
    } else if (dice < 17) {
        assert_int_equal(deliver(other, one, 1 + random_below(seed, 200)), SL__PARSED_MORE);
    } else if (dice == 17) {
        sl__buffer_append(&one->wire, one->latest.data, one->latest.size);
    } else if (dice == 18) {
        sl__tape_rewind(&one->tape);
    } else {
        reconnect(one);
        reconnect(other);
    }
}

static void no_byte_is_lost_or_repeated(void **state SL_UNUSED)
{
    for (uint64_t round = 1; round <= 300; round++) {
        struct end a = {0};
        struct end b = {0};
        uint64_t seed = round;

        for (int step = 0; step < 400; step++) {
            bool turn = random_below(&seed, 2);

            take_a_step(turn ? &a : &b, turn ? &b : &a, &seed);
        }
        send_record(&a, SIZE_MAX);
        assert_int_equal(deliver(&b, &a, SIZE_MAX), SL__PARSED_MORE);
        assert_false(b.tape.ended);
        b.closed = true;
        send_record(&b, SIZE_MAX);
        assert_int_equal(deliver(&a, &b, SIZE_MAX), SL__PARSED_MORE);

        assert_true(sl__bytes_equal(sl__buffer_bytes(&a.written), sl__buffer_bytes(&b.heard)));
        assert_true(sl__bytes_equal(sl__buffer_bytes(&b.written), sl__buffer_bytes(&a.heard)));
        assert_true(a.tape.ended);
        assert_null(a.tape.kept);
        free_end(&a);
        free_end(&b);
    }
}

static void the_end_comes_only_with_the_last_byte(void **state SL_UNUSED)
{
    struct end a = {.closed = true};
    struct end b = {0};

    append(&a, sl__text("last words"));
    send_record(&a, 4);
    send_record(&a, 6);
    while (a.wire.size > 0) {
        assert_false(b.tape.ended);
        deliver(&b, &a, 1);
    }
    assert_true(b.tape.ended);
    assert_string_equal(b.heard.data, "last words");
    free_end(&a);
    free_end(&b);
}

static void nonsense_is_refused(void **state SL_UNUSED)
{
    /* A bad mark, a gap, and an acknowledgement of what was never sent. */
    static const size_t spoiled[] = {0, 5, 13};

    for (size_t i = 0; i < SL_COUNT(spoiled); i++) {
        struct end a = {0};
        struct end b = {0};

        append(&a, sl__text("x"));
        send_record(&a, 1);
        a.wire.data[spoiled[i]]++;
        assert_int_equal(deliver(&b, &a, SIZE_MAX), SL__PARSED_BAD);
        assert_int_equal(b.heard.size, 0);
        free_end(&a);
        free_end(&b);
    }
}

static void what_is_kept_is_bounded(void **state SL_UNUSED)
{
    struct sl__tape tape = {0};

    assert_true(sl__tape_append(&tape, sl__text("x")));
    assert_false(sl__tape_append(&tape, (sl_bytes){"", SL__TAPE_MOST_KEPT}));
    sl__tape_free(&tape);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_byte_is_lost_or_repeated),
        cmocka_unit_test(the_end_comes_only_with_the_last_byte),
        cmocka_unit_test(nonsense_is_refused),
        cmocka_unit_test(what_is_kept_is_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
