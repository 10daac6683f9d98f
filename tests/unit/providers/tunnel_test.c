/* The host's end of tunnels, against a guest that the test plays. */
#include "providers/tunnel.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "support/harness.h"
#include "support/trees.h"

static struct sl__channel *channel;

static struct {
    struct sl__buffer unsaid;
    struct sl__buffer said;
    struct sl__frame_parser parser;
    size_t frames_heard[UINT8_MAX];
    size_t data_heard;
    size_t serving;
    size_t released;
    struct sl__waiters changed;
} stage;

static void say(uint8_t type, uint32_t id, sl_bytes payload)
{
    append_frame(&stage.unsaid, type, id, payload);
    sl__wake_all(&stage.changed);
}

static sl_status read_guest(sl_bytes *out, void *context SL_UNUSED, sl_error *err)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && stage.unsaid.size == 0)
        rc = sl__wait(&stage.changed, SL_FOREVER);
    sl__buffer_free(&stage.said);
    stage.said = stage.unsaid;
    stage.unsaid = (struct sl__buffer){0};
    *out = sl__buffer_bytes(&stage.said);
    return sl__explain(err, rc);
}

static sl_status write_guest(void *context SL_UNUSED, sl_bytes bytes, sl_error *err SL_UNUSED)
{
    static const char success[SL__ENDED_SIZE] = {SL__GUEST_EXITED};

    for (struct sl__frame frame; sl__frame_parse(&frame, &stage.parser, &bytes);) {
        stage.frames_heard[frame.type]++;
        stage.data_heard += frame.type == SL__TUNNEL_DATA ? frame.payload.size : 0;
        if (frame.type == SL__START && frame.id == 1)
            say(SL__ENDED, frame.id, (sl_bytes){success, sizeof success});
    }
    sl__wake_all(&stage.changed);
    return SL_OK;
}

static bool guest_died(void *context SL_UNUSED)
{
    return false;
}

/* It writes without end, and reads nothing. */
static void serve(void *context SL_UNUSED, struct sl__tunnel *tunnel)
{
    static const char piece[50000];

    stage.serving++;
    while (sl__tunnel_write(tunnel, (sl_bytes){piece, sizeof piece}, SL_FOREVER) == SL_OK)
        continue;
    stage.serving--;
}

static void release(void *context SL_UNUSED)
{
    assert_int_equal(stage.serving, 0);
    stage.released++;
}

static void await(const size_t *count, size_t least)
{
    while (*count < least)
        assert_int_equal(sl__wait(&stage.changed, soon()), SL_OK);
}

static void set_up(void)
{
    struct sl__transport transport = {read_guest, write_guest, guest_died};
    sl_error err;

    say(SL__READY, 0, sl__text(""));
    assert_ok(sl__channel_open(&channel, transport, sl__text(""), 0, soon(), &err));
    assert_ok(sl__tunnels_open(channel, (struct sl__tunnel_server){serve, release, NULL, ""},
                               soon(), &err));
    say(SL__TUNNEL_OPEN, 0, sl__text(""));
    await(&stage.data_heard, SL__TUNNEL_WINDOW);
}

static void tear_down(void)
{
    sl__channel_close(channel);
    assert_int_equal(stage.released, 1);
    sl__buffer_free(&stage.unsaid);
    sl__buffer_free(&stage.said);
    memset(&stage, 0, sizeof stage);
}

static void expect_channel_to_fail(void)
{
    sl_error err;

    assert_status(sl__channel_ops.kill_all(channel, soon(), &err), SL_EGUEST);
}

static void data_keeps_to_the_window_and_a_broken_tunnel_is_given_back(void)
{
    set_up();
    say(SL__TUNNEL_ACKNOWLEDGE, 0, (sl_bytes){"\5\0\0\0", 4});
    await(&stage.data_heard, SL__TUNNEL_WINDOW + 5);
    say(SL__TUNNEL_CLOSE, 0, sl__text(""));
    await(&stage.frames_heard[SL__TUNNEL_CLOSE], 1);
    assert_int_equal(stage.data_heard, SL__TUNNEL_WINDOW + 5);
    assert_int_equal(stage.serving, 0);

    say(SL__TUNNEL_DATA, 0, sl__text("late"));
    say(SL__TUNNEL_OPEN, 0, sl__text(""));
    await(&stage.data_heard, 2 * SL__TUNNEL_WINDOW + 5);
    tear_down();
}

static void nonsense_ends_the_channel(void)
{
    static const struct sl__frame frames[] = {
        {SL__TUNNEL_OPEN, 0, {"", 0}},
        {SL__TUNNEL_OPEN, SL__MOST_TUNNELS, {"", 0}},
        {SL__TUNNEL_DATA, 0, {"", 0}},
        {SL__TUNNEL_ACKNOWLEDGE, 0, {"\1", 1}},
        {SL__TUNNEL_ACKNOWLEDGE, 0, {"\0\0\0\1", 4}},
    };

    for (size_t i = 0; i < SL_COUNT(frames); i++) {
        set_up();
        say(frames[i].type, frames[i].id, frames[i].payload);
        expect_channel_to_fail();
        tear_down();
    }
}

static void a_flood_past_the_window_ends_the_channel(void)
{
    static const char piece[SL__FRAME_PAYLOAD];

    set_up();
    for (size_t sent = 0; sent <= SL__TUNNEL_WINDOW; sent += sizeof piece)
        say(SL__TUNNEL_DATA, 0, (sl_bytes){piece, sizeof piece});
    expect_channel_to_fail();
    tear_down();
}

static void every_place_is_served_though_the_outbox_fills(void)
{
    set_up();
    for (uint32_t id = 1; id < SL__MOST_TUNNELS; id++)
        say(SL__TUNNEL_OPEN, id, sl__text(""));
    await(&stage.data_heard, (size_t)SL__MOST_TUNNELS * SL__TUNNEL_WINDOW);
    assert_int_equal(stage.serving, SL__MOST_TUNNELS);
    tear_down();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(data_keeps_to_the_window_and_a_broken_tunnel_is_given_back),
        task_test(nonsense_ends_the_channel),
        task_test(a_flood_past_the_window_ends_the_channel),
        task_test(every_place_is_served_though_the_outbox_fills),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
