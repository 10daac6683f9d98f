/* A timer of the service's own, every 10 ms. How late it is shows whether anything holds up the
 * loop. */
#ifndef GRADER_PULSE_H
#define GRADER_PULSE_H

#include <uv.h>

enum {
    PULSE_BUCKET_US = 100,
    PULSE_BUCKETS = 10 * 1000, /* the last also has all that were later */
};

struct pulse {
    uv_timer_t timer;
    uint64_t due_us;
    uint64_t beats;
    uint64_t late[PULSE_BUCKETS];
};

/* `pulse` starts zeroed. */
void pulse_start(struct pulse *pulse, uv_loop_t *loop);
void pulse_stop(struct pulse *pulse);

/* The lateness that `percent` of the beats stayed under. */
uint64_t pulse_lateness_us(const struct pulse *pulse, unsigned percent);

#endif
