/* What a profile shows and when: the tally, merging, budgets, and redrawing a terminal. */
#include "feedback/profile.h"

#include "feedback/style.h"
#include "formats/utf8.h"
#include "runtime/error.h"
#include "runtime/map.h"
#include "runtime/task.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    REDRAW_MS = 100,
    RATE_WINDOW_MS = 15 * 1000,   /* the rate is that of the last one to two of these */
    LEAST_RATE_MS = 250,          /* a shorter time says little about it */
    ACTIVITY_QUIET_MS = 5 * 1000, /* one with no total is over after this long without news */
    MOST_WARNINGS = 50,
    MOST_ACTIVITIES = 1000,
};

static const struct manner {
    const struct sl__style *style;
    uint64_t heartbeat_ms;
    uint64_t most_failures;
} manners[] = {
    [SL_PROFILE_HUMAN] = {&sl__human_style, 30 * 1000, 10},
    [SL_PROFILE_CI] = {&sl__plain_style, 60 * 1000, 50},
    [SL_PROFILE_AGENT] = {&sl__plain_style, 30 * 1000, 5},
};

struct mark {
    sl_deadline at;
    uint64_t done;
};

struct sl__profile {
    struct manner manner;
    struct sl__port *port;
    int fd;
    sl_sink *sink;
    sl_scope *ticker;

    struct sl__page page;
    bool redraws;
    unsigned lines_drawn; /* the cursor is at the end of the last */

    bool running;
    struct sl__tally tally;
    struct mark start, older, newer;

    bool active;
    struct sl__activity activity; /* the latest */
    sl_deadline activity_at;
    struct sl__map activities; /* whether each key's start has been shown and its end has not */

    uint64_t failures_shown, errors_shown; /* apart, so that wrong answers never hide an error */
    sl_event warnings[MOST_WARNINGS];
    size_t warning_count;
    struct sl__arena warning_text;
    struct sl__omitted omitted;
};

static bool can_redraw(int fd)
{
    return isatty(fd) && !sl__same(getenv("TERM"), "dumb");
}

bool sl__colour_wanted(int fd)
{
    const char *forbidden = getenv("NO_COLOR");

    return can_redraw(fd) && !(forbidden && *forbidden);
}

enum sl__profile_kind sl__profile_choose(int fd)
{
    const char *ci = getenv("CI");

    if (isatty(fd))
        return SL_PROFILE_HUMAN;
    if (ci && *ci && strcmp(ci, "0") != 0 && strcasecmp(ci, "false") != 0)
        return SL_PROFILE_CI;
    return SL_PROFILE_AGENT;
}

/* One short of the width, since a terminal may wrap at its last column. */
static size_t usable_columns(int fd)
{
    struct winsize size;

    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1U : 79;
}

static const struct sl__tally *current_tally(struct sl__profile *profile)
{
    struct mark now = {sl_now(), profile->tally.done};

    if (now.at - profile->newer.at >= RATE_WINDOW_MS) {
        profile->older = profile->newer;
        profile->newer = now;
    }
    struct mark since = now.done > profile->older.done ? profile->older : profile->start;
    profile->tally.elapsed_ms = now.at - profile->start.at;
    if (now.at - since.at >= LEAST_RATE_MS)
        profile->tally.rate = 1000 * (double)(now.done - since.done) / (double)(now.at - since.at);
    return &profile->tally;
}

/* Start a page, which first erases the lines that are redrawn. */
static struct sl__page *new_page(struct sl__profile *profile)
{
    sl__buffer_truncate(&profile->page.text, 0);
    for (unsigned line = 0; line < profile->lines_drawn; line++)
        sl__buffer_puts(&profile->page.text, line == 0 ? "\r\033[K" : "\033[A\033[K");
    return &profile->page;
}

/* A deadline that has passed makes the port take the page at once or not at all. */
static void send_page(struct sl__profile *profile, unsigned lines_drawn)
{
    const struct sl__buffer *text = &profile->page.text;

    if (text->size == 0)
        return;
    if (text->status == SL_OK && sl__port_write(profile->port, sl__buffer_bytes(text), 0) == SL_OK)
        profile->lines_drawn = lines_drawn;
    else
        profile->omitted.lines++;
}

/* Send the page, with the lines that are redrawn below it. */
static void show_page(struct sl__profile *profile)
{
    bool activity = profile->redraws && profile->active;
    bool run = profile->redraws && profile->running;
    size_t columns = activity || run ? usable_columns(profile->fd) : 0;

    if (activity)
        sl__draw_activity(&profile->page, &profile->activity, columns);
    if (activity && run)
        sl__buffer_puts(&profile->page.text, "\n");
    if (run)
        sl__draw_run(&profile->page, current_tally(profile), columns);
    send_page(profile, (unsigned)activity + (unsigned)run);
}

static void tick(struct sl__profile *profile)
{
    struct sl__page *page = new_page(profile);

    if (profile->activity.total == 0 && sl_now() - profile->activity_at > ACTIVITY_QUIET_MS)
        profile->active = false;
    if (!profile->redraws && profile->active)
        profile->manner.style->activity(page, &profile->activity);
    if (!profile->redraws && profile->running)
        profile->manner.style->heartbeat(page, current_tally(profile));
    show_page(profile);
}

static sl_status keep_ticking(void *context, sl_error *err SL_UNUSED)
{
    struct sl__profile *profile = context;
    uint64_t period = profile->redraws ? REDRAW_MS : profile->manner.heartbeat_ms;

    while (sl_sleep_until(sl_after_ms(period)) == SL_OK) {
        if (!sl__port_busy(profile->port))
            tick(profile);
    }
    return SL_OK;
}

static void copy_text(char *field, size_t size, const char *text)
{
    sl_bytes head = sl__utf8_head(sl__text(text ? text : ""), size - 1);

    memcpy(field, head.data, head.size);
    field[head.size] = '\0';
}

static void on_run_started(struct sl__profile *profile, const sl_event *event)
{
    profile->running = true;
    profile->tally = (struct sl__tally){.total = event->total, .earlier = event->done};
    copy_text(profile->tally.name, sizeof profile->tally.name, event->message);
    profile->start = profile->older = profile->newer = (struct mark){.at = sl_now()};
    profile->manner.style->run_started(new_page(profile), &profile->tally);
    show_page(profile);
}

static void on_run_ended(struct sl__profile *profile)
{
    struct sl__page *page = new_page(profile);

    profile->running = profile->active = false;
    if (profile->manner.style->run_ended)
        profile->manner.style->run_ended(page, current_tally(profile));
    show_page(profile);
}

/* Where nothing is redrawn, an activity gets a line when it starts and when it ends. */
static void on_progress(struct sl__profile *profile, const sl_event *event)
{
    struct sl__activity *activity = &profile->activity;

    copy_text(activity->key, sizeof activity->key, event->key);
    copy_text(activity->message, sizeof activity->message, event->message);
    activity->done = event->done;
    activity->total = event->total;
    profile->activity_at = sl_now();
    profile->active = event->total == 0 || event->done < event->total;
    if (profile->redraws || profile->activities.count == MOST_ACTIVITIES)
        return;

    uint64_t *under_way = sl__map_put(&profile->activities, sl__text(activity->key));
    if (!under_way || (*under_way && profile->active))
        return;
    *under_way = profile->active;
    profile->manner.style->activity(new_page(profile), activity);
    show_page(profile);
}

static void on_failure(struct sl__profile *profile, const sl_event *event)
{
    uint64_t *shown =
        event->verdict == SL_VERDICT_ERROR ? &profile->errors_shown : &profile->failures_shown;

    if (*shown == profile->manner.most_failures) {
        profile->omitted.failures++;
        return;
    }
    ++*shown;
    profile->manner.style->failure(new_page(profile), event);
    show_page(profile);
}

/* The first of a key is shown now, and its count at the end. */
static void on_diagnostic(struct sl__profile *profile, const sl_event *event)
{
    for (size_t i = 0; i < profile->warning_count; i++) {
        if (sl__same(profile->warnings[i].key, event->key)) {
            profile->warnings[i].count++;
            return;
        }
    }
    if (profile->warning_count == MOST_WARNINGS) {
        profile->omitted.warnings++;
        return;
    }
    profile->warnings[profile->warning_count++] = (sl_event){
        .key = sl__arena_string(&profile->warning_text, event->key),
        .message = sl__arena_string(&profile->warning_text, event->message),
        .count = 1,
    };
    profile->manner.style->warning(new_page(profile), event);
    show_page(profile);
}

static void listen_to(void *context, const sl_event *event)
{
    struct sl__profile *profile = context;

    switch (event->kind) {
    case SL_EVENT_RUN_STARTED:
        on_run_started(profile, event);
        break;
    case SL_EVENT_ATTEMPT_STARTED:
        profile->tally.started++;
        break;
    case SL_EVENT_ATTEMPT_ENDED:
        profile->tally.done++;
        profile->tally.verdicts[SL_MIN(event->verdict, SL_VERDICT_ERROR)]++;
        break;
    case SL_EVENT_RUN_ENDED:
        on_run_ended(profile);
        break;
    case SL_EVENT_PROGRESS:
        on_progress(profile, event);
        break;
    case SL_EVENT_FAILURE:
        on_failure(profile, event);
        break;
    case SL_EVENT_DIAGNOSTIC:
        on_diagnostic(profile, event);
        break;
    case SL_EVENT_OUTPUT:
    case SL_EVENT_PHASE_STARTED:
        break;
    }
}

sl_status sl__profile_open(struct sl__profile **out, const struct sl__profile_opts *opts,
                           sl_error *err)
{
    struct sl__profile *profile = calloc(1, sizeof *profile);

    *out = NULL;
    if (!profile)
        return sl__no_memory(err);
    profile->manner = manners[opts->kind];
    if (opts->heartbeat_ms)
        profile->manner.heartbeat_ms = opts->heartbeat_ms;
    profile->port = opts->port;
    profile->fd = opts->fd;
    profile->redraws = opts->kind == SL_PROFILE_HUMAN && can_redraw(opts->fd);
    profile->page.colour = profile->redraws && sl__colour_wanted(opts->fd);

    sl_status rc = sl_sink_open(&profile->sink, listen_to, profile, err);
    if (rc == SL_OK)
        rc = sl__scope_open_detached(&profile->ticker, err);
    if (rc == SL_OK)
        rc = sl_scope_spawn(profile->ticker, keep_ticking, profile, err);
    if (rc == SL_OK)
        *out = profile;
    else
        sl__profile_close(profile);
    return rc;
}

sl_sink *sl__profile_sink(const struct sl__profile *profile)
{
    return profile->sink;
}

void sl__profile_clear(struct sl__profile *profile)
{
    profile->active = false;
    new_page(profile);
    send_page(profile, 0);
}

static void show_closing_lines(struct sl__profile *profile)
{
    const struct sl__omitted *omitted = &profile->omitted;
    struct sl__page *page = new_page(profile);

    for (size_t i = 0; i < profile->warning_count; i++) {
        if (profile->warnings[i].count > 1)
            profile->manner.style->warning(page, &profile->warnings[i]);
    }
    if (omitted->failures || omitted->warnings || omitted->lines)
        profile->manner.style->omitted(page, omitted);
    send_page(profile, 0);
}

void sl__profile_close(struct sl__profile *profile)
{
    if (!profile)
        return;
    if (profile->ticker)
        sl_scope_cancel(profile->ticker);
    sl_scope_close(profile->ticker, NULL);
    show_closing_lines(profile);
    sl_sink_close(profile->sink);
    sl__buffer_free(&profile->page.text);
    sl__map_free(&profile->activities);
    sl__arena_free(&profile->warning_text);
    free(profile);
}
