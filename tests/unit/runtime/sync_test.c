/* Semaphores and streams. */
#include "support/harness.h"

struct queuer {
    sl_semaphore *semaphore;
    char *order;
    char name;
    sl_scope *scope; /* its own, so that it can be cancelled alone */
};

static sl_status queue_up(void *context, sl_error *err SL_UNUSED)
{
    struct queuer *queuer = context;
    sl_status rc = sl_semaphore_acquire(queuer->semaphore, soon());

    if (rc == SL_OK) {
        queuer->order[strlen(queuer->order)] = queuer->name;
        sl_semaphore_release(queuer->semaphore);
    }
    return rc;
}

static void assert_permits(sl_semaphore *semaphore, int permits)
{
    for (int i = 0; i < permits; i++)
        assert_int_equal(sl_semaphore_acquire(semaphore, 0), SL_OK);
    assert_int_equal(sl_semaphore_acquire(semaphore, sl_after_ms(2)), SL_ETIMEDOUT);
}

static void permits_go_in_order_and_survive_cancellation(void)
{
    struct queuer queuers[5];
    char order[8] = "";
    sl_semaphore *semaphore;
    sl_error err;

    assert_ok(sl_semaphore_open(&semaphore, 0, &err));
    for (int i = 0; i < 5; i++) {
        queuers[i] = (struct queuer){semaphore, order, (char)('a' + i)};
        assert_ok(sl_scope_open(&queuers[i].scope, &err));
        assert_ok(sl_scope_spawn(queuers[i].scope, queue_up, &queuers[i], &err));
    }
    sl_yield();

    sl_scope_cancel(queuers[2].scope); /* while it waits */
    sl_semaphore_release(semaphore);
    sl_scope_cancel(queuers[0].scope); /* after it was given the permit, before it has run */
    assert_ok(queue_up(&(struct queuer){semaphore, order, 'z'}, &err)); /* no jumping the queue */

    for (int i = 0; i < 5; i++)
        assert_ok(sl_scope_close(queuers[i].scope, &err));
    assert_string_equal(order, "abdez");
    assert_permits(semaphore, 1);
    sl_semaphore_close(semaphore);
}

struct crowd {
    sl_semaphore *semaphore;
    uint64_t seed;
    int inside;
    int most_inside;
};

static sl_status jostle(void *context, sl_error *err SL_UNUSED)
{
    struct crowd *crowd = context;

    while (!sl_cancelled()) {
        if (sl_semaphore_acquire(crowd->semaphore, sl_after_ms(random_below(&crowd->seed, 3))))
            continue;
        crowd->inside++;
        crowd->most_inside = SL_MAX(crowd->most_inside, crowd->inside);
        sl_sleep_until(sl_after_ms(1 + random_below(&crowd->seed, 2)));
        sl_yield();
        crowd->inside--;
        sl_semaphore_release(crowd->semaphore);
    }
    return SL_OK;
}

static void no_permit_is_lost_or_made_among_timeouts_and_cancellations(void)
{
    struct crowd crowd = {.seed = 1};
    sl_scope *scopes[30];
    sl_error err;

    assert_ok(sl_semaphore_open(&crowd.semaphore, 3, &err));
    for (size_t i = 0; i < SL_COUNT(scopes); i++) {
        assert_ok(sl_scope_open(&scopes[i], &err));
        assert_ok(sl_scope_spawn(scopes[i], jostle, &crowd, &err));
    }
    sl_yield();
    for (size_t i = 0; i < SL_COUNT(scopes); i++) {
        sl_sleep_until(sl_after_ms(2));
        sl_scope_cancel(scopes[i]);
        assert_ok(sl_scope_close(scopes[i], &err));
    }
    assert_int_equal(crowd.most_inside, 3);
    assert_permits(crowd.semaphore, 3);
    sl_semaphore_close(crowd.semaphore);
}

struct flow {
    sl_stream *stream;
    uint64_t seed;
    size_t written;
    char bytes[20000];
};

static sl_status write_in_pieces(void *context, sl_error *err SL_UNUSED)
{
    struct flow *flow = context;
    sl_status rc = SL_OK;

    while (rc == SL_OK && flow->written < sizeof flow->bytes) {
        size_t size = random_below(&flow->seed, 100);

        size = SL_MIN(size, sizeof flow->bytes - flow->written);
        rc = sl_stream_write(flow->stream, (sl_bytes){flow->bytes + flow->written, size}, soon());
        flow->written += size;
    }
    sl_stream_end(flow->stream);
    return rc;
}

static void a_stream_keeps_its_bytes_and_its_writer_close_behind(void)
{
    for (size_t capacity = 1; capacity < 300; capacity += 37) {
        struct flow flow = {.seed = capacity};
        size_t read = 0;
        sl_scope *scope;
        sl_error err;

        for (size_t i = 0; i < sizeof flow.bytes; i++)
            flow.bytes[i] = (char)random_below(&flow.seed, 256);
        assert_ok(sl_stream_open(&flow.stream, capacity, &err));
        assert_ok(sl_scope_open(&scope, &err));
        assert_ok(sl_scope_spawn(scope, write_in_pieces, &flow, &err));
        for (size_t got = 1; got > 0; read += got) {
            char piece[64];
            size_t wanted = 1 + random_below(&flow.seed, sizeof piece);

            assert_true(flow.written <= read + capacity);
            assert_ok(sl_stream_read(&got, flow.stream, piece, wanted, soon()));
            assert_memory_equal(piece, flow.bytes + read, got);
        }
        assert_int_equal(read, sizeof flow.bytes);
        assert_ok(sl_scope_close(scope, &err));
        sl_stream_close(flow.stream);
    }
}

static void a_reader_can_turn_a_waiting_writer_away(void)
{
    struct flow flow = {0};
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_stream_open(&flow.stream, 10, &err));
    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, write_in_pieces, &flow, &err));
    sl_yield();
    sl_stream_end(flow.stream);
    assert_status(sl_scope_close(scope, &err), SL_ECLOSED);
    sl_stream_close(flow.stream);
}

static void both_ends_of_a_stream_time_out(void)
{
    sl_stream *stream;
    char bytes[8];
    size_t got;
    sl_error err;

    assert_status(sl_stream_open(&stream, SIZE_MAX, &err), SL_ENOMEM);
    assert_ok(sl_stream_open(&stream, 2, &err));
    assert_status(sl_stream_read(&got, stream, bytes, 8, sl_after_ms(2)), SL_ETIMEDOUT);
    assert_status(sl_stream_write(stream, sl__text("abc"), sl_after_ms(2)), SL_ETIMEDOUT);
    sl_stream_end(stream);
    assert_int_equal(sl_stream_read(&got, stream, bytes, 0, soon()), SL_EINVAL);
    assert_ok(sl_stream_read(&got, stream, bytes, 8, soon()));
    assert_int_equal(got, 2);
    assert_ok(sl_stream_read(&got, stream, bytes, 8, soon()));
    assert_int_equal(got, 0);
    sl_stream_close(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(permits_go_in_order_and_survive_cancellation),
        task_test(no_permit_is_lost_or_made_among_timeouts_and_cancellations),
        task_test(a_stream_keeps_its_bytes_and_its_writer_close_behind),
        task_test(a_reader_can_turn_a_waiting_writer_away),
        task_test(both_ends_of_a_stream_time_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
