/* When a provider may be asked for one more sandbox. All its attempts share one limiter, and are
 * served in the order that they first came.
 *
 * It learns two things from refusals. A full quota sets how many may be alive, and now and then one
 * more is tried. A rate limit pauses everyone, and then spaces the creates out, a little less after
 * each that succeeds. */
#ifndef SL_SANDBOX_LIMITER_H
#define SL_SANDBOX_LIMITER_H

#include "runtime/task.h"

struct sl__limiter {
    uint64_t delay_ms;
    size_t most_live;
    size_t most_creating;
    struct sl__list queue;
    uint64_t tickets;

    size_t live; /* counting those being created */
    size_t creating;
    size_t window;             /* how many may be being created; it grows with each success */
    sl_deadline refused_since; /* with nothing of ours alive; or 0 */

    size_t quota;       /* SIZE_MAX unless it is believed to be known */
    size_t usual_quota; /* about what recent refusals have shown */
    unsigned misses;    /* probes in a row that found no more than that */
    sl_deadline probe_at;

    sl_deadline paused_until;
    sl_deadline next_at; /* of the next create */
    double spacing_ms;
    unsigned pauses;  /* in a row, with no success between */
    size_t successes; /* since the last pause ended */

    size_t destroying;
    struct sl__waiters destroyers;
};

/* One sandbox's place in the order. Zero it, and use it for every try. */
struct sl__turn {
    struct sl__link link;
    struct sl__waiters called;
    uint64_t ticket;
    bool is_probe;
};

/* A bound of 0 is none. */
void sl__limiter_init(struct sl__limiter *limiter, uint64_t delay_ms, size_t most_live,
                      size_t most_creating);

/* Wait for leave to create one. After SL_OK, the caller says how it went with one of the next two.
 * A wait that is cut short by the deadline is SL_EQUOTA or SL_ERATE_LIMIT. */
sl_status sl__limiter_enter(struct sl__limiter *limiter, struct sl__turn *turn,
                            sl_deadline deadline, sl_error *err);

/* The sandbox holds its place until sl__limiter_leave(). */
void sl__limiter_succeed(struct sl__limiter *limiter, const struct sl__turn *turn);

/* Gives the place back, and learns from `failure` if that is a refusal. */
void sl__limiter_fail(struct sl__limiter *limiter, const struct sl__turn *turn,
                      const sl_error *failure);

void sl__limiter_leave(struct sl__limiter *limiter);

/* Whether the provider has refused for so long, with nothing of ours alive, that to go on waiting
 * is no longer queueing. */
bool sl__limiter_is_hopeless(const struct sl__limiter *limiter);

/* Wait, even if cancelled, until fewer are being destroyed than may be created at once, or until
 * the deadline. Thousands that end together then queue here, where they hold little memory and
 * use up none of their requests' time. */
void sl__limiter_begin_destroy(struct sl__limiter *limiter, sl_deadline deadline);
void sl__limiter_end_destroy(struct sl__limiter *limiter);

#endif
