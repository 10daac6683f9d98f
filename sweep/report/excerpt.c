#include "sweep/report/excerpt.h"

#include "formats/utf8.h"
#include "sweep/report/fields.h"
#include "sweep/report/text.h"

/* Either the slots that passed, or the rest. */
struct group {
    const struct sl__slot *slots;
    size_t count;
    bool passed;
};

static uint64_t size_within(struct group group, size_t allowance)
{
    uint64_t size = 0;

    for (size_t i = 0; i < group.count; i++) {
        if ((group.slots[i].verdict == SL_VERDICT_PASSED) == group.passed)
            size += SL_MIN(group.slots[i].output_size, allowance);
    }
    return size;
}

static size_t largest_allowance(struct group group, uint64_t room)
{
    size_t allowance = 0;

    if (size_within(group, SIZE_MAX) <= room)
        return SIZE_MAX;
    for (size_t bit = SL_MIB; bit > 0; bit /= 2) {
        if (size_within(group, allowance + bit) <= room)
            allowance += bit;
    }
    return allowance;
}

struct sl__allowance sl__allowance_for(const struct sl__slot *slots, size_t count, size_t room)
{
    struct group passed = {slots, count, true};
    struct group others = {slots, count, false};
    uint64_t wanted = size_within(passed, SIZE_MAX);
    size_t for_others = largest_allowance(others, room - SL_MIN(wanted, room / 4));

    return (struct sl__allowance){largest_allowance(passed, room - size_within(others, for_others)),
                                  for_others};
}

/* `text` would take up `size` bytes of the page. */
static void put_excerpt(struct sl__json_writer *json, const char *key, sl_bytes text, size_t size,
                        size_t allowance)
{
    if (text.size == 0)
        return;
    if (size <= allowance) {
        sl__json_bytes(json, key, text);
        return;
    }

    size_t kept = (size_t)((uint64_t)text.size * allowance / size);
    sl_bytes head = sl__utf8_head(text, kept / 2);
    sl_bytes tail = sl__utf8_tail(text, kept - head.size);
    struct sl__buffer excerpt = {0};

    sl__buffer_append(&excerpt, head.data, head.size);
    sl__buffer_printf(&excerpt, "\n[... %zu bytes cut; see " SL_JOURNAL_FILE " ...]\n",
                      text.size - head.size - tail.size);
    if (sl__buffer_append(&excerpt, tail.data, tail.size) != SL_OK)
        json->out->status = excerpt.status;
    sl__json_bytes(json, key, sl__buffer_bytes(&excerpt));
    sl__buffer_free(&excerpt);
}

size_t sl__output_size(const struct sl__value *line)
{
    struct sl__streams streams = sl__streams_of(line);
    size_t size = 0;

    for (size_t i = 0; i < SL_STREAMS; i++)
        size += sl__script_size(streams.texts[i]);
    return size;
}

void sl__json_excerpts(struct sl__json_writer *json, const struct sl__shown_attempt *attempt,
                       struct sl__allowance allowance)
{
    size_t all = attempt->mark.verdict == SL_VERDICT_PASSED ? allowance.passed : allowance.others;
    struct sl__streams streams = sl__streams_of(attempt->line);
    struct sl__slot sizes[SL_STREAMS] = {0};

    for (size_t i = 0; i < SL_STREAMS; i++)
        sizes[i].output_size = (uint32_t)sl__script_size(streams.texts[i]);

    /* Streams share an attempt's room as attempts share the page's. */
    size_t each = largest_allowance((struct group){sizes, SL_STREAMS}, all);
    for (size_t i = 0; i < SL_STREAMS; i++)
        put_excerpt(json, sl__stream_name(i), streams.texts[i], sizes[i].output_size, each);
}
