#include "agent/events.h"

#include "formats/units.h"
#include "providers/json_reply.h"

#include <stdio.h>

#define MOST_TOKENS ((uint64_t)1 << 53) /* what any reader of JSON can hold */

struct event {
    struct sl__event_reader *reader;
    const struct sl__value *value;
    struct sl__arena *arena;
};

static uint64_t add(uint64_t a, uint64_t b)
{
    return SL_MIN(a + b, MOST_TOKENS);
}

sl_tokens sl__tokens_sum(sl_tokens a, sl_tokens b)
{
    return (sl_tokens){add(a.input, b.input), add(a.cached, b.cached), add(a.output, b.output)};
}

void sl__json_tokens(struct sl__json_writer *json, const sl_tokens *tokens)
{
    sl__json_begin_object(json, "tokens");
    sl__json_uint(json, "input", tokens->input);
    sl__json_uint(json, "cached", tokens->cached);
    sl__json_uint(json, "output", tokens->output);
    sl__json_end_object(json);
}

static uint64_t count_of(const struct sl__value *usage, const char *key)
{
    uint64_t count;

    return sl__count_parse(&count, sl__member(usage, key), NULL) == SL_OK ? count : 0;
}

static void say(const struct event *event, sl_agent_event_kind kind, const char *text)
{
    if (text && *text)
        event->reader->say(event->reader->context, kind, text);
}

static void say_tool(const struct event *event, const char *tool, const char *subject)
{
    say(event, SL_AGENT_TOOL,
        sl__arena_printf(event->arena, "%s%s%s", tool, *subject ? ": " : "", subject));
}

static sl_tokens claude_tokens(const struct sl__value *usage)
{
    uint64_t cached = count_of(usage, "cache_read_input_tokens");
    uint64_t fresh =
        count_of(usage, "input_tokens") + count_of(usage, "cache_creation_input_tokens");

    return (sl_tokens){add(fresh, cached), cached, count_of(usage, "output_tokens")};
}

static const char *subject_of(const struct sl__value *input)
{
    static const char *const keys[] = {"command", "file_path", "pattern",
                                       "url",     "query",     "description"};

    for (size_t i = 0; i < SL_COUNT(keys); i++) {
        if (*sl__member(input, keys[i]))
            return sl__member(input, keys[i]);
    }
    return "";
}

/* The counts here stand only if the run is cut short of its result. */
static void claude_message(const struct event *event)
{
    struct sl__event_reader *reader = event->reader;
    const struct sl__value *message = sl__value_get(event->value, "message");
    const char *id = sl__member(message, "id");

    if (!*id || !sl__same(id, reader->message_id))
        reader->before_message = reader->tokens;
    snprintf(reader->message_id, sizeof reader->message_id, "%s", id);
    reader->tokens =
        sl__tokens_sum(reader->before_message, claude_tokens(sl__value_get(message, "usage")));

    SL_VALUE_EACH (block, sl__value_get(message, "content")) {
        if (sl__same(sl__member(block, "type"), "text"))
            say(event, SL_AGENT_TEXT, sl__member(block, "text"));
        else if (sl__same(sl__member(block, "type"), "tool_use"))
            say_tool(event, sl__member(block, "name"), subject_of(sl__value_get(block, "input")));
    }
}

static void claude_result(const struct event *event)
{
    const struct sl__value *usage = sl__value_get(event->value, "usage");
    const char *text = sl__member(event->value, "result");

    if (usage)
        event->reader->tokens = claude_tokens(usage);
    if (sl__same(sl__member(event->value, "is_error"), "true"))
        say(event, SL_AGENT_ERROR, *text ? text : sl__member(event->value, "subtype"));
    else
        say(event, SL_AGENT_TEXT, text);
}

static void codex_item_started(const struct event *event)
{
    const struct sl__value *item = sl__value_get(event->value, "item");
    const char *type = sl__member(item, "type");

    if (sl__same(type, "command_execution"))
        say_tool(event, "run", sl__member(item, "command"));
    else if (sl__same(type, "mcp_tool_call"))
        say_tool(event, sl__member(item, "server"), sl__member(item, "tool"));
}

static void codex_item_completed(const struct event *event)
{
    const struct sl__value *item = sl__value_get(event->value, "item");
    const char *type = sl__member(item, "type");

    if (sl__same(type, "agent_message"))
        say(event, SL_AGENT_TEXT, sl__member(item, "text"));
    else if (sl__same(type, "web_search"))
        say_tool(event, "search", sl__member(item, "query"));
    else if (sl__same(type, "error"))
        say(event, SL_AGENT_ERROR, sl__member(item, "message"));
    SL_VALUE_EACH (change, sl__value_get(item, "changes"))
        say_tool(event, sl__member(change, "kind"), sl__member(change, "path"));
}

static void codex_turn_completed(const struct event *event)
{
    const struct sl__value *usage = sl__value_get(event->value, "usage");
    sl_tokens turn = {count_of(usage, "input_tokens"), count_of(usage, "cached_input_tokens"),
                      count_of(usage, "output_tokens")};

    event->reader->tokens = sl__tokens_sum(event->reader->tokens, turn);
}

static void codex_error(const struct event *event)
{
    const struct sl__value *inner = sl__value_get(event->value, "error");

    say(event, SL_AGENT_ERROR, sl__member(inner ? inner : event->value, "message"));
}

static const struct {
    const char *type;
    void (*read)(const struct event *event); /* NULL if it has nothing to show */
} readers[] = {
    {"system"},
    {"user"},
    {"assistant", claude_message},
    {"result", claude_result},
    {"thread.started"},
    {"turn.started"},
    {"item.started", codex_item_started},
    {"item.updated"},
    {"item.completed", codex_item_completed},
    {"turn.completed", codex_turn_completed},
    {"turn.failed", codex_error},
    {"error", codex_error},
};

sl_status sl__event_read(bool *known, struct sl__event_reader *reader, sl_bytes line)
{
    struct sl__json_reply json = {0};
    bool is_object = line.size > 0 && line.data[0] == '{';
    sl_status rc = is_object ? sl__json_reply_parse(&json, line, NULL) : SL_EPROTOCOL;
    struct event event = {reader, json.value, &json.arena};

    *known = false;
    for (size_t i = 0; rc == SL_OK && !*known && i < SL_COUNT(readers); i++) {
        *known = sl__same(readers[i].type, sl__member(json.value, "type"));
        if (*known && readers[i].read)
            readers[i].read(&event);
    }
    rc = rc == SL_ENOMEM || json.arena.failed ? SL_ENOMEM : SL_OK;
    sl__arena_free(&json.arena);
    return rc;
}
