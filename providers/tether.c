#include "providers/tether.h"

#include "formats/units.h"
#include "runtime/backoff.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LARGEST_RECORD = 256 * 1024,
    /* Waits run from a sixteenth of the retry delay to twice it. */
    FIRST_FRACTION = 16,
    TRIES_BEFORE_BLAME = 3,
};

/* Failures in a row. */
struct streak {
    unsigned count;
    sl_deadline began;
    uint64_t holds; /* the tether's count when the latest try began */
};

static void cut(struct sl__tether *tether)
{
    tether->open = false;
    tether->ops->cut(tether->context);
}

/* Whichever of the two tasks gives up, it is the reader that tells the channel. */
static sl_status give_up(struct sl__tether *tether, const sl_error *cause)
{
    sl__failure_keep(&tether->ending, cause);
    cut(tether);
    sl__wake_all(&tether->changed);
    return cause->status;
}

static sl_status check(const struct sl__tether *tether, sl_error *err)
{
    return sl__failure_tell(err, &tether->ending);
}

/* `err` has a failure. Returns SL_OK when it is time for another try. */
static sl_status recover(struct sl__tether *tether, struct streak *streak, sl_error *err)
{
    if (sl_cancelled())
        return sl__explain(err, SL_ECANCELED);
    if (tether->ending.status != SL_OK)
        return check(tether, err);
    tether->outages++;
    if (tether->held || tether->holds != streak->holds) {
        streak->count = 0;
        return SL_OK;
    }
    if (err->fault == SL_FAULT_PERMANENT)
        return give_up(tether, err);
    if (streak->count++ == 0 || err->fault == SL_FAULT_RATE_LIMIT)
        streak->began = sl_after_ms(err->retry_after_ms);
    if (streak->count >= TRIES_BEFORE_BLAME && tether->tape.received > 0 &&
        tether->ops->is_disk_full && tether->ops->is_disk_full(tether->context)) {
        sl_fail(err, SL_EFILE_NO_SPACE, "the sandbox has filled its disk");
        return give_up(tether, err);
    }
    if (sl_now() > streak->began + tether->outage_ms) {
        sl__error_wrap(err, "no connection for %s", sl__duration_text(tether->outage_ms).text);
        return give_up(tether, err);
    }

    uint64_t wait = sl__next_wait_ms(tether->delay_ms, streak->count - 1) / FIRST_FRACTION;
    return sl__explain(err, sl_sleep_until(sl_after_ms(err->retry_after_ms + wait)));
}

/* ---- To the guest ---- */

static bool has_unsent(const struct sl__tether *tether)
{
    return tether->tape.sent < tether->tape.appended;
}

static sl_status send_record(struct sl__tether *tether, sl_error *err)
{
    char header[SL__TAPE_HEADER];
    sl_bytes payload = sl__tape_take(header, &tether->tape, LARGEST_RECORD, false);
    struct sl__buffer record = {0};
    uint64_t attachment = tether->attachments;

    sl__buffer_append(&record, header, sizeof header);

    sl_status rc = sl__explain(err, sl__buffer_append(&record, payload.data, payload.size));
    if (rc == SL_OK)
        rc = tether->ops->send(tether->context, sl__buffer_bytes(&record), err);
    sl__buffer_free(&record);
    if (rc != SL_OK)
        sl__tape_rewind(&tether->tape);
    if (rc == SL_ECLOSED && attachment == tether->attachments)
        cut(tether);
    return rc;
}

static sl_status write_tether(void *context, sl_bytes bytes, sl_error *err)
{
    struct sl__tether *tether = context;
    struct streak streak = {0};
    sl_status rc = SL_OK;

    if (!sl__tape_append(&tether->tape, bytes)) {
        sl__no_memory(err);
        return give_up(tether, err);
    }
    tether->writing = true;
    while (rc == SL_OK && has_unsent(tether) && (rc = check(tether, err)) == SL_OK) {
        streak.holds = tether->holds;
        if (!tether->open || tether->held)
            rc = sl__explain(err, sl__wait(&tether->changed, SL_FOREVER));
        else if (send_record(tether, err) == SL_OK)
            streak.count = 0;
        else
            rc = recover(tether, &streak, err);
    }
    tether->writing = false;
    return rc;
}

/* ---- From the guest ---- */

static void detach(struct sl__tether *tether)
{
    if (tether->attached)
        tether->ops->detach(tether->context);
    tether->attached = tether->open = false;
    tether->unread = sl__text("");
}

static sl_status attach(struct sl__tether *tether, sl_error *err)
{
    char number[24];
    char received[24];

    snprintf(number, sizeof number, "%" PRIu64, ++tether->attachments);
    snprintf(received, sizeof received, "%" PRIu64, tether->tape.received);
    sl__tape_reconnect(&tether->tape);
    tether->attached = true;
    return tether->ops->attach(
        tether->context, (const char *[]){"attach", tether->name, number, received, NULL}, err);
}

/* The greeting has said what the last connection failed to deliver. */
static sl_status reopen(struct sl__tether *tether, sl_error *err)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && !tether->writing && has_unsent(tether))
        rc = send_record(tether, err);
    tether->open = rc == SL_OK;
    sl__wake_all(&tether->changed);
    return rc;
}

/* One step towards the next bytes, which leaves *out empty unless it is the last. */
static sl_status advance(sl_bytes *out, struct sl__tether *tether, sl_error *err)
{
    if (!tether->attached)
        return attach(tether, err);
    if (tether->unread.size > 0) {
        if (sl__tape_read(out, &tether->tape, &tether->unread) == SL__PARSED_BAD)
            return sl_fail(err, SL_EGUEST, "the guest sent a record that makes no sense");
        return SL_OK;
    }

    sl_status rc = tether->tape.greeted && !tether->open ? reopen(tether, err) : SL_OK;
    if (rc == SL_OK)
        rc = tether->ops->read(&tether->unread, tether->context, err);
    if (rc == SL_OK && tether->unread.size == 0)
        detach(tether);
    return rc;
}

static sl_status read_tether(sl_bytes *out, void *context, sl_error *err)
{
    struct sl__tether *tether = context;
    struct streak streak = {.holds = tether->holds};
    sl_status rc = SL_OK;

    *out = sl__text("");
    while (rc == SL_OK && out->size == 0 && !tether->tape.ended &&
           (rc = check(tether, err)) == SL_OK) {
        if (tether->held && !tether->attached) {
            rc = sl__explain(err, sl__wait(&tether->changed, SL_FOREVER));
            continue;
        }
        if (!tether->attached)
            streak.holds = tether->holds;
        if (tether->open)
            streak.count = 0;
        if (advance(out, tether, err) != SL_OK) {
            detach(tether);
            rc = recover(tether, &streak, err);
        }
    }
    return rc;
}

/* The word that it has ended came through the provider, which is therefore healthy. */
static bool guest_died(void *context)
{
    const struct sl__tether *tether = context;

    return tether->tape.ended;
}

struct sl__transport sl__tether_transport(struct sl__tether *tether)
{
    return (struct sl__transport){read_tether, write_tether, guest_died, tether, &tether->outages};
}

void sl__tether_hold(struct sl__tether *tether)
{
    tether->held = true;
}

/* The connection from before may have died without a word. */
void sl__tether_release(struct sl__tether *tether)
{
    tether->held = false;
    tether->holds++;
    cut(tether);
    sl__wake_all(&tether->changed);
}

void sl__tether_free(struct sl__tether *tether)
{
    detach(tether);
    sl__tape_free(&tether->tape);
    sl__failure_free(&tether->ending);
}
