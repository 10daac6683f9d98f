#include "agent/turns.h"

#include "agent/events.h"
#include "formats/units.h"
#include "formats/utf8.h"
#include "providers/program.h"
#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>

#define LINE_PIECE SL_MIB /* in which a longer line comes */

/* Less than a piece, whose end may have cut a secret in two. */
#define LONGEST_SHOWN (SL_MIB / 2)

enum {
    SHELL_NOT_FOUND = 127
};

struct turn {
    struct sl__turns *turns;
    struct sl__event_reader reader;
    struct sl__buffer last_said;
    bool in_long_line[2];
    bool has_reported;
    sl_deadline heard_at;
};

static void remember_complaint(struct turn *turn, sl_bytes text)
{
    struct sl__turns *turns = turn->turns;
    sl_bytes kept = sl__utf8_head(text, sizeof turns->complaint - 1);

    snprintf(turns->complaint, sizeof turns->complaint, "%.*s", (int)kept.size, kept.data);
    sl__flatten(turns->complaint);
}

static void look_for_signal(struct sl__turns *turns, sl_bytes text)
{
    const char *signal = turns->brief->opts.completion_signal;

    turns->completed |= memmem(text.data, text.size, signal, strlen(signal)) != NULL;
}

static void show(struct turn *turn, sl_agent_event_kind kind, sl_bytes bytes)
{
    const struct sl__brief *brief = turn->turns->brief;
    struct sl__arena arena = {0};
    sl_bytes masked = sl__brief_mask(brief, &arena, bytes);
    char *text = sl__arena_bytes(&arena, sl__utf8_head(masked, LONGEST_SHOWN));

    for (size_t i = 0; text && i < SL_MIN(masked.size, LONGEST_SHOWN - 4); i++) {
        if (!text[i])
            text[i] = ' ';
    }
    turn->has_reported |= kind == SL_AGENT_ERROR;
    if (kind == SL_AGENT_ERROR || (kind == SL_AGENT_STDERR && !turn->has_reported && masked.size))
        remember_complaint(turn, masked);
    if (text && brief->opts.on_event)
        brief->opts.on_event(brief->opts.context,
                             &(sl_agent_event){kind, turn->turns->count, text});
    sl__arena_free(&arena);
}

/* Claude's result repeats its last message. */
static void say(void *context, sl_agent_event_kind kind, const char *text)
{
    struct turn *turn = context;

    if (kind == SL_AGENT_TEXT) {
        look_for_signal(turn->turns, sl__text(text));
        if (sl__same(text, turn->last_said.data))
            return;
        sl__buffer_truncate(&turn->last_said, 0);
        sl__buffer_puts(&turn->last_said, text);
    }
    show(turn, kind, sl__text(text));
}

static sl_status on_line(void *context, sl_output output, sl_bytes line)
{
    struct turn *turn = context;
    bool *in_long_line = &turn->in_long_line[output == SL_STDERR];
    bool is_rest = *in_long_line;
    bool is_event = false;
    sl_status rc = SL_OK;

    turn->heard_at = sl_now();
    *in_long_line = line.size == LINE_PIECE;
    if (is_rest)
        return SL_OK;
    if (line.size > 0 && line.data[line.size - 1] == '\r')
        line.size--;
    if (output == SL_STDERR) {
        show(turn, SL_AGENT_STDERR, line);
        return SL_OK;
    }
    rc = sl__event_read(&is_event, &turn->reader, line);
    /* A named agent's newer events are no text either, and may quote the prompt's signal. */
    is_event |=
        turn->turns->brief->opts.name && line.size > 7 && memcmp(line.data, "{\"type\"", 7) == 0;
    if (!is_event) {
        look_for_signal(turn->turns, line);
        show(turn, SL_AGENT_TEXT, line);
    }
    return rc;
}

/* An agent that has said it is done may hang on, waiting for a child. */
static sl_status await_end(struct turn *turn, sl_process *process, sl_error *err)
{
    struct sl__turns *turns = turn->turns;
    uint64_t linger_ms = turns->brief->opts.linger_ms;

    for (;;) {
        uint64_t silent_ms = turns->completed ? sl_now() - turn->heard_at : 0;

        if (silent_ms >= linger_ms) {
            turns->succeeded = true;
            sl_process_kill(process);
            return sl_process_wait(&turns->last, process, SL_FOREVER, err);
        }

        sl_status rc =
            sl_process_wait(&turns->last, process, sl_after_ms(linger_ms - silent_ms), err);
        if (rc != SL_ETIMEDOUT || turns->last)
            return rc;
    }
}

static sl_status take_one(struct sl__turns *turns, uint64_t timeout_ms, sl_error *err)
{
    const struct sl__brief *brief = turns->brief;
    struct turn turn = {turns, {say, &turn}};
    sl_process *process = NULL;
    char title[64];
    sl_exec_opts opts = {
        .size = sizeof opts,
        .argv = brief->argv,
        .env = brief->env,
        .cwd = turns->cwd,
        .stdin_bytes = brief->opts.prompt,
        .timeout_ms = timeout_ms,
        .idle_timeout_ms = brief->opts.idle_timeout_ms,
        .cpu_time_ms = turns->cpu_time_ms,
        .on_line = on_line,
        .context = &turn,
        .phase = turns->phase,
    };

    sl_exec_result_free(turns->last);
    turns->last = NULL;
    turns->succeeded = false;
    turns->complaint[0] = '\0';
    snprintf(title, sizeof title, "iteration %" PRIu64 " of %" PRIu64, ++turns->count,
             brief->opts.max_iterations);
    sl__brief_tell(brief, (sl_agent_event){SL_AGENT_ITERATION, turns->count, title});

    sl_status rc = sl_process_start(&process, turns->box, &opts, err);
    if (rc == SL_OK)
        rc = await_end(&turn, process, err);
    sl_process_close(process);
    if (turns->succeeded && rc == SL_ECANCELED && !sl_cancelled())
        rc = SL_OK;
    if (rc == SL_OK && turns->last)
        turns->succeeded |= turns->last->exit_code == 0 ||
                            (turns->completed && turns->last->ending == SL_ENDED_IDLE);
    turns->tokens = sl__tokens_sum(turns->tokens, turn.reader.tokens);
    sl__buffer_free(&turn.last_said);
    return rc;
}

sl_status sl__turns_take(struct sl__turns *turns, sl_error *err)
{
    const sl_agent_opts *opts = &turns->brief->opts;
    uint64_t left_ms = opts->timeout_ms;

    for (;;) {
        sl_deadline began = sl_now();
        sl_status rc = take_one(turns, left_ms, err);
        uint64_t taken_ms = sl_now() - began;

        if (rc != SL_OK || !turns->succeeded || turns->completed ||
            turns->count == opts->max_iterations)
            return rc;
        if (left_ms != SL_UNLIMITED)
            left_ms = left_ms > taken_ms ? left_ms - taken_ms : 1;
        rc = turns->between ? turns->between(turns->context, err) : SL_OK;
        if (rc != SL_OK)
            return rc;
    }
}

sl_status sl__turns_outcome(const struct sl__turns *turns, sl_error *err)
{
    const sl_agent_opts *opts = &turns->brief->opts;
    const sl_exec_result *last = turns->last;

    if (turns->succeeded)
        return SL_OK;
    if (last->ending == SL_ENDED_TIMED_OUT)
        return sl_fail(err, SL_ECOMMAND_TIMEOUT, "the agent was stopped after %s",
                       sl__duration_text(opts->timeout_ms).text);
    if (last->ending == SL_ENDED_IDLE)
        return sl_fail(err, SL_ECOMMAND_TIMEOUT, "the agent printed nothing for %s",
                       sl__duration_text(opts->idle_timeout_ms).text);
    sl_fail(err, SL_ECOMMAND_FAILED, "the agent failed: %s%s%s", last->detail,
            *turns->complaint ? ": " : "", turns->complaint);
    if (opts->name && last->exit_code == SHELL_NOT_FOUND)
        sl__error_suggest(err, "Choose an image that has it: see `sandloop template list`.");
    return SL_ECOMMAND_FAILED;
}
