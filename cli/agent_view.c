#include "cli/agent_view.h"

#include "agent/events.h"
#include "feedback/escape.h"

#include <inttypes.h>
#include <unistd.h>

/* Escape all but tabs, and start each line with `prefix`. */
static void put_lines(struct sl__buffer *out, const char *prefix, const char *text)
{
    struct sl__buffer piece = {0};

    sl__buffer_puts(out, prefix);
    while (*text) {
        size_t size = strcspn(text, "\t\n");

        sl__buffer_truncate(&piece, 0);
        sl__buffer_append(&piece, text, size);
        sl__escape(out, piece.data);
        text += size;
        if (*text == '\t')
            sl__buffer_puts(out, "\t");
        else if (*text && text[1])
            sl__buffer_printf(out, "\n%s", prefix);
        text += *text ? 1 : 0;
    }
    sl__buffer_puts(out, "\n");
    sl__buffer_free(&piece);
}

void sl__agent_show_event(void *context, const sl_agent_event *event)
{
    static const char *const prefixes[] = {
        [SL_AGENT_ITERATION] = "sandloop: ",
        [SL_AGENT_TEXT] = "  ",
        [SL_AGENT_TOOL] = "  > ",
        [SL_AGENT_ERROR] = "  error: ",
        [SL_AGENT_STDERR] = "  ",
        [SL_AGENT_NOTE] = "sandloop: ",
    };
    struct sl__console *console = context;

    sl__profile_clear(console->profile);
    put_lines(&console->text, prefixes[event->kind], event->text);
    sl__console_complain(console);
}

static void write_json(struct sl__json_writer json, const sl_agent_result *result)
{
    sl__console_begin_object(&json);
    sl__json_string(&json, "strategy", sl_strategy_name(result->strategy));
    sl__json_uint(&json, "iterations", result->iterations);
    sl__json_bool(&json, "completed", result->completed);
    sl__json_tokens(&json, &result->tokens);
    sl__json_string(&json, "base", result->base);
    sl__json_bool(&json, "merged", result->merged);
    sl__json_string(&json, "branch", result->branch);
    sl__json_begin_array(&json, "other_branches");
    for (const char *const *branch = result->other_branches; *branch; branch++)
        sl__json_string(&json, NULL, *branch);
    sl__json_end_array(&json);
    sl__json_string(&json, "kept", result->kept);
    sl__json_begin_array(&json, "commits");
    for (const sl_commit *const *commit = result->commits; *commit; commit++) {
        sl__json_begin_object(&json, NULL);
        sl__json_string(&json, "id", (*commit)->id);
        sl__json_string(&json, "author", (*commit)->author);
        sl__json_string(&json, "subject", (*commit)->subject);
        sl__json_end_object(&json);
    }
    sl__json_end_array(&json);
    if (result->diff_too_large)
        sl__json_null(&json, "diff");
    else
        sl__json_bytes(&json, "diff", result->diff);
    sl__json_end_object(&json);
}

static void write_summary(struct sl__buffer *out, const sl_agent_result *result)
{
    const sl_tokens *tokens = &result->tokens;

    for (const sl_commit *const *commit = result->commits; *commit; commit++) {
        sl__buffer_printf(out, "commit %.12s  ", (*commit)->id);
        sl__escape(out, (*commit)->subject);
        sl__buffer_puts(out, "\n");
    }
    sl__buffer_printf(out, "%" PRIu64 " iteration%s%s", result->iterations,
                      result->iterations == 1 ? "" : "s", result->completed ? ", complete" : "");
    if (tokens->input > 0 || tokens->output > 0)
        sl__buffer_printf(out, "; tokens: %" PRIu64 " in (%" PRIu64 " cached), %" PRIu64 " out",
                          tokens->input, tokens->cached, tokens->output);
    if (result->merged) {
        sl__buffer_puts(out, "\nThe work is in the checkout.\n");
    } else if (result->branch) {
        sl__buffer_puts(out, "\nThe work is on the branch ");
        put_lines(out, "", result->branch);
    } else {
        sl__buffer_puts(out, *result->other_branches ? "\n" : "\nNo changes came back.\n");
    }
    for (const char *const *branch = result->other_branches; *branch; branch++)
        put_lines(out, "Another branch or a stash of the agent's is on ", *branch);
    if (result->diff_too_large)
        sl__buffer_printf(out, "The diff from %.12s is too large to show.\n", result->base);
    if (result->kept)
        sl__buffer_printf(out, "The sandbox is kept: sandloop kept enter %s\n", result->kept);
}

/* A screen gets the diff as text and the summary last. Anything else gets the very bytes, after the
 * summary, which `git apply` passes over. */
sl_status sl__agent_print_result(struct sl__console *console, const sl_agent_result *result,
                                 sl_error *err)
{
    struct sl__buffer *out = &console->text;

    if (console->json) {
        write_json(sl__console_json(console), result);
    } else if (isatty(STDOUT_FILENO)) {
        put_lines(out, "", result->diff.data);
        write_summary(out, result);
    } else {
        write_summary(out, result);
        sl__buffer_append(out, result->diff.data, result->diff.size);
    }
    return sl__console_print(console, err);
}
