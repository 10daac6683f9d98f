#include "pulse.h"

enum {
    PERIOD_MS = 10
};

static void on_beat(uv_timer_t *timer);

static void schedule(struct pulse *pulse)
{
    uv_update_time(pulse->timer.loop);
    pulse->due_us = uv_hrtime() / 1000 + PERIOD_MS * 1000;
    uv_timer_start(&pulse->timer, on_beat, PERIOD_MS, 0);
}

static void on_beat(uv_timer_t *timer)
{
    struct pulse *pulse = timer->data;
    uint64_t now_us = uv_hrtime() / 1000;
    uint64_t bucket = now_us > pulse->due_us ? (now_us - pulse->due_us) / PULSE_BUCKET_US : 0;

    pulse->late[bucket < PULSE_BUCKETS ? bucket : PULSE_BUCKETS - 1]++;
    pulse->beats++;
    schedule(pulse);
}

void pulse_start(struct pulse *pulse, uv_loop_t *loop)
{
    uv_timer_init(loop, &pulse->timer);
    pulse->timer.data = pulse;
    schedule(pulse);
}

void pulse_stop(struct pulse *pulse)
{
    uv_close((uv_handle_t *)&pulse->timer, NULL);
}

uint64_t pulse_lateness_us(const struct pulse *pulse, unsigned percent)
{
    uint64_t buckets = 0;

    for (uint64_t seen = 0; 100 * seen < percent * pulse->beats; buckets++)
        seen += pulse->late[buckets];
    return buckets * PULSE_BUCKET_US;
}
