/* The host's end of a channel, against a guest that the test plays. */
#include "providers/channel.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "support/harness.h"
#include "support/trees.h"

#include <errno.h>

static const struct sl__box_ops *const ops = &sl__channel_ops;
static struct sl__channel *channel;

static struct {
    struct sl__buffer says;
    size_t said;
    size_t piece_size;
    char piece[4096];
    bool hung_up;
    bool provider_is_healthy;
    struct sl__waiters has_more;

    bool deaf;
    struct sl__waiters listens;
    struct sl__frame_parser parser;
    size_t frames_heard[UINT8_MAX];
    size_t bytes_heard[UINT8_MAX];
    size_t acknowledged;
    struct sl__waiters has_heard;
} guest;

static sl_status read_guest(sl_bytes *out, void *context SL_UNUSED, sl_error *err)
{
    sl_status rc = sl_yield();

    while (rc == SL_OK && guest.said == guest.says.size && !guest.hung_up)
        rc = sl__wait(&guest.has_more, SL_FOREVER);
    *out = (sl_bytes){guest.piece, SL_MIN(guest.piece_size, guest.says.size - guest.said)};
    memcpy(guest.piece, sl__buffer_bytes(&guest.says).data + guest.said, out->size);
    guest.said += out->size;
    return sl__explain(err, rc);
}

static sl_status write_guest(void *context SL_UNUSED, sl_bytes bytes, sl_error *err)
{
    if (guest.deaf && sl__wait(&guest.listens, SL_FOREVER) != SL_OK)
        return sl__explain(err, SL_ECANCELED);
    for (struct sl__frame frame; sl__frame_parse(&frame, &guest.parser, &bytes);) {
        guest.frames_heard[frame.type]++;
        guest.bytes_heard[frame.type] += frame.payload.size;
        if (frame.type == SL__ACKNOWLEDGE)
            guest.acknowledged += sl__load_le(frame.payload.data, 4);
    }
    sl__wake_all(&guest.has_heard);
    return SL_OK;
}

static bool guest_died(void *context SL_UNUSED)
{
    return guest.provider_is_healthy;
}

static void say(uint8_t type, uint32_t id, sl_bytes payload)
{
    append_frame(&guest.says, type, id, payload);
    sl__wake_all(&guest.has_more);
}

static void say_ending(uint32_t id, enum sl__guest_ending ending, int number)
{
    char payload[SL__ENDED_SIZE] = {(char)ending, (char)number};

    say(SL__ENDED, id, (sl_bytes){payload, sizeof payload});
}

static void hang_up(void)
{
    guest.hung_up = true;
    sl__wake_all(&guest.has_more);
}

static void await(const size_t *count, size_t least)
{
    while (*count < least)
        assert_int_equal(sl__wait(&guest.has_heard, soon()), SL_OK);
}

static sl_status open_channel(size_t piece_size, sl_deadline deadline, sl_error *err)
{
    struct sl__transport transport = {read_guest, write_guest, guest_died};

    guest.piece_size = SL_MIN(piece_size, sizeof guest.piece);
    return sl__channel_open(&channel, transport, sl__text(""), 0, deadline, err);
}

static void set_up(size_t piece_size)
{
    sl_error err;

    say(SL__READY, 0, sl__text(""));
    assert_ok(open_channel(piece_size, soon(), &err));
}

static void tear_down(void)
{
    sl__channel_close(channel);
    sl__buffer_free(&guest.says);
    memset(&guest, 0, sizeof guest);
}

/* The first of a channel has the id 1. */
static void *start(void)
{
    static const char *const argv[] = {"work", NULL};
    static const struct sl__command command = {argv, .cwd = "place", .has_stdin = true};
    void *run;
    sl_error err;

    assert_ok(ops->start(&run, channel, &command, soon(), &err));
    return run;
}

static void expect_output(void *run, sl_output output, sl_bytes bytes)
{
    struct sl__command_event event;
    sl_error err;

    assert_ok(ops->next(&event, run, soon(), &err));
    assert_int_equal(event.output, output);
    assert_true(sl__bytes_equal(event.bytes, bytes));
}

/* Skip output up to the ending or a failure. */
static sl_status drain(struct sl__command_event *end, void *run, sl_error *err)
{
    sl_status rc;

    while ((rc = ops->next(end, run, soon(), err)) == SL_OK && end->output)
        continue;
    ops->release(run);
    return rc;
}

static void frames_that_come_a_byte_at_a_time_reach_their_commands(void)
{
    struct sl__command_event end;
    sl_error err;

    set_up(1);
    void *first = start();
    void *second = start();
    say(SL__STDOUT, 1, (sl_bytes){"a\0\377", 3});
    say(SL__STDOUT, 2, sl__text("other"));
    say(SL__STDERR, 1, sl__text("b"));
    say_ending(2, SL__GUEST_NO_CWD, ENOENT);
    say(SL__STDOUT, 1, sl__text("c"));
    say_ending(1, SL__GUEST_EXITED, 137);
    hang_up();

    expect_output(first, SL_STDOUT, (sl_bytes){"a\0\377", 3});
    expect_output(first, SL_STDERR, sl__text("b"));
    expect_output(first, SL_STDOUT, sl__text("c"));
    assert_ok(drain(&end, first, &err));
    assert_int_equal(end.ending, SL_ENDED_EXITED);
    assert_int_equal(end.number, 137);

    expect_output(second, SL_STDOUT, sl__text("other"));
    assert_ok(drain(&end, second, &err));
    assert_int_equal(end.ending, SL_ENDED_NOT_STARTED);
    assert_int_equal(end.obstacle, SL_OBSTACLE_CWD);
    tear_down();
}

static void a_guest_that_is_not_ready_says_why(void)
{
    static const struct {
        uint8_t type;
        sl_bytes payload;
        sl_status status;
        const char *message;
    } cases[] = {
        {SL__REFUSED, {"\1\1\0\0\0mount %s", 13}, SL_ECREATE, "mount %s: Operation not permitted"},
        {SL__REFUSED, {"\2\1\0\0\0clone", 10}, SL_ENO_NAMESPACES, "clone"},
        {SL__REFUSED, {"\3\2\0\0\0", 5}, SL_EPROVIDER_CONFIG, "No such file"},
        {SL__REFUSED, {"\1", 1}, SL_EGUEST, "makes no sense"},
        {SL__STDOUT, {"a", 1}, SL_EGUEST, "makes no sense"},
    };
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        say(cases[i].type, 0, cases[i].payload);
        assert_status(open_channel(1, soon(), &err), cases[i].status);
        assert_contains(err.message, cases[i].message);
        assert_int_equal(err.fault, SL_FAULT_PERMANENT);
        tear_down();
    }
    sl__buffer_puts(&guest.says, "exec format error\n");
    assert_status(open_channel(SIZE_MAX, soon(), &err), SL_EGUEST);
    tear_down();
}

static void a_guest_that_never_speaks_may_be_tried_again(void)
{
    sl_error err;

    assert_status(open_channel(1, sl_after_ms(5), &err), SL_ETIMEDOUT);
    assert_int_equal(err.fault, SL_FAULT_AMBIGUOUS);
    tear_down();
    hang_up();
    assert_status(open_channel(1, soon(), &err), SL_ELOST);
    assert_int_equal(err.fault, SL_FAULT_AMBIGUOUS);
    tear_down();
}

static void nonsense_ends_the_channel_and_keeps_what_came_before(void)
{
    static const struct sl__frame frames[] = {
        {0, 1, {"", 0}},
        {200, 1, {"a", 1}},
        {SL__KILL, 1, {"", 0}},
        {SL__READY, 0, {"", 0}},
        {SL__STDOUT, 2, {"a", 1}},
        {SL__STDOUT, 1, {"", 0}},
        {SL__ACKNOWLEDGE, 1, {"\1\0\0\0", 4}},
        {SL__ACKNOWLEDGE, 1, {"", 1}},
        {SL__ENDED, 1, {"\1", 1}},
        {SL__ENDED, 1, {"\0....................", SL__ENDED_SIZE}},
        {SL__ENDED, 1, {"\377....................", SL__ENDED_SIZE}},
        {SL__ENDED, 1, {"\15....................", SL__ENDED_SIZE}},
        {SL__TUNNEL_OPEN, 1, {"", 0}},
    };
    struct sl__command_event end;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(frames); i++) {
        set_up(SIZE_MAX);
        void *run = start();
        say(SL__STDOUT, 1, sl__text("before"));
        say(frames[i].type, frames[i].id, frames[i].payload);
        say_ending(1, SL__GUEST_EXITED, 0);

        expect_output(run, SL_STDOUT, sl__text("before"));
        assert_status(drain(&end, run, &err), SL_EGUEST);
        assert_status(ops->remove(channel, &(struct sl__file_request){"a"}, soon(), &err),
                      SL_EGUEST);
        tear_down();
    }
}

static void random_frames_end_in_an_ending_or_an_error(void)
{
    uint64_t seed = 1;

    for (int round = 0; round < 500; round++) {
        static const size_t sizes[] = {0, 4, SL__ENDED_SIZE, SL__ENDED_SIZE};
        struct sl__command_event end;
        sl_error err;

        set_up(1 + random_below(&seed, 40));
        void *run = start();
        for (int i = 0; i < 5; i++) {
            char payload[SL__ENDED_SIZE] = {(char)random_below(&seed, 12)};

            say((uint8_t)(SL__ACKNOWLEDGE + random_below(&seed, 7)), random_below(&seed, 9) > 0,
                (sl_bytes){payload, sizes[random_below(&seed, SL_COUNT(sizes))]});
        }
        hang_up();

        sl_status rc = drain(&end, run, &err);
        if (rc == SL_OK)
            assert_in_range(end.ending, SL_ENDED_EXITED, SL_ENDED_CANCELLED);
        else
            assert_true(rc == SL_EGUEST || rc == SL_ELOST);
        tear_down();
    }
}

static void the_end_of_the_stream_is_a_crash_only_under_a_healthy_provider(void)
{
    struct sl__command_event end;
    sl_error err;

    for (int healthy = 0; healthy < 2; healthy++) {
        set_up(SIZE_MAX);
        void *run = start();
        guest.provider_is_healthy = healthy;
        say_ending(1, SL__GUEST_EXITED, 0);
        sl__buffer_truncate(&guest.says, guest.says.size - 1);
        hang_up();
        assert_status(drain(&end, run, &err), healthy ? SL_ECRASHED : SL_ELOST);
        tear_down();
    }
    set_up(SIZE_MAX);
    guest.provider_is_healthy = true; /* but no code has run */
    hang_up();
    assert_status(ops->remove(channel, &(struct sl__file_request){"a"}, soon(), &err), SL_ELOST);
    tear_down();
}

static sl_bytes zeros(size_t size)
{
    static const char all[SL__WINDOW + 1];

    return (sl_bytes){all, size};
}

static void a_flood_past_the_window_is_cut_off(void)
{
    struct sl__command_event end;
    sl_error err;

    set_up(SIZE_MAX);
    void *unread = start();
    void *other = start();
    while (guest.says.size < 4 * SL__LAST_OUTPUT)
        say(SL__STDOUT, 1, zeros(SL__FRAME_PAYLOAD));
    assert_status(drain(&end, other, &err), SL_EGUEST);
    assert_in_range(guest.said, SL__WINDOW + 2 * SL__LAST_OUTPUT, 3 * SL__LAST_OUTPUT);
    assert_int_equal(guest.acknowledged, 0);
    ops->release(unread);
    tear_down();
}

static void output_is_acknowledged_once_it_is_used(void)
{
    struct sl__command_event event;
    sl_error err;

    set_up(SIZE_MAX);
    void *run = start();
    for (size_t sent = 0; sent < 4 * SL__LAST_OUTPUT; sent += SL__FRAME_PAYLOAD) {
        if (sent > SL__WINDOW / 2)
            await(&guest.acknowledged, sent - SL__WINDOW / 2);
        say(SL__STDOUT, 1, zeros(SL__FRAME_PAYLOAD));
        assert_ok(ops->next(&event, run, soon(), &err));
        assert_true(guest.acknowledged <= sent);
    }
    ops->release(run);
    tear_down();
}

static void stdin_waits_for_its_window(void)
{
    sl_error err;

    set_up(SIZE_MAX);
    void *run = start();
    assert_status(ops->feed(run, zeros(SL__WINDOW + 1), sl_after_ms(10), &err), SL_ETIMEDOUT);
    await(&guest.bytes_heard[SL__STDIN], SL__WINDOW);
    assert_int_equal(guest.bytes_heard[SL__STDIN], SL__WINDOW);

    say(SL__ACKNOWLEDGE, 1, (sl_bytes){"\7\0\0\0", 4});
    assert_ok(ops->feed(run, zeros(7), soon(), &err));
    say_ending(1, SL__GUEST_EXITED, 0);
    assert_status(ops->feed(run, zeros(1), soon(), &err), SL_ECLOSED);
    ops->release(run);
    tear_down();
}

static void stdin_waits_for_a_guest_that_acknowledges_without_reading(void)
{
    struct sl__command_event event;
    size_t fed = 0;
    char count[4];
    sl_error err;

    set_up(SIZE_MAX);
    void *run = start();
    guest.deaf = true;
    sl__store_le(count, SL__WINDOW, sizeof count);
    while (ops->feed(run, zeros(SL__WINDOW), sl_after_ms(10), &err) == SL_OK) {
        assert_in_range(++fed, 1, 4);
        say(SL__ACKNOWLEDGE, 1, (sl_bytes){count, sizeof count});
        say(SL__STDOUT, 1, sl__text("and so the window is open"));
        assert_ok(ops->next(&event, run, soon(), &err));
    }
    assert_int_equal(err.status, SL_ETIMEDOUT);

    guest.deaf = false;
    sl__wake_all(&guest.listens);
    assert_ok(ops->feed(run, zeros(1), soon(), &err));
    await(&guest.bytes_heard[SL__STDIN], fed * SL__WINDOW + 1);
    ops->release(run);
    tear_down();
}

static void a_released_command_is_killed_and_its_late_frames_dropped(void)
{
    struct sl__command_event end;
    sl_error err;

    set_up(SIZE_MAX);
    ops->release(start());
    await(&guest.frames_heard[SL__KILL], 1);

    void *run = start();
    say(SL__STDOUT, 1, sl__text("late"));
    say_ending(1, SL__GUEST_KILLED, 0);
    say(SL__STDOUT, 2, sl__text("own"));
    say(SL__EXPIRED, 0, sl__text(""));
    expect_output(run, SL_STDOUT, sl__text("own"));
    assert_status(drain(&end, run, &err), SL_ELOST);
    assert_contains(err.message, "time to live");
    tear_down();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(frames_that_come_a_byte_at_a_time_reach_their_commands),
        task_test(a_guest_that_is_not_ready_says_why),
        task_test(a_guest_that_never_speaks_may_be_tried_again),
        task_test(nonsense_ends_the_channel_and_keeps_what_came_before),
        task_test(random_frames_end_in_an_ending_or_an_error),
        task_test(the_end_of_the_stream_is_a_crash_only_under_a_healthy_provider),
        task_test(a_flood_past_the_window_is_cut_off),
        task_test(output_is_acknowledged_once_it_is_used),
        task_test(stdin_waits_for_its_window),
        task_test(stdin_waits_for_a_guest_that_acknowledges_without_reading),
        task_test(a_released_command_is_killed_and_its_late_frames_dropped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
