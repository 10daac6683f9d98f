#include "sweep/result.h"

#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_VARIANT = 40,
    LONGEST_TASK = 110,
};

static bool is_safe(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/* Percent-encode `name`, and add a dot. One that is too long is cut, and told apart by `index`. */
static char *put_name(char *out, const char *name, size_t longest, size_t index)
{
    const char *start = out;

    for (; *name && out < start + longest; name++) {
        if (is_safe(*name) || (out > start && *name == '-'))
            *out++ = *name;
        else
            out += snprintf(out, sizeof "%FF", "%%%02X", (uint8_t)*name);
    }
    if (*name)
        out += snprintf(out, sizeof "~4294967295", "~%" PRIu32, (uint32_t)index);
    *out++ = '.';
    return out;
}

struct sl__stem sl__result_stem(const struct sl__result *result)
{
    const struct sl__identity *who = &result->who;
    struct sl__stem stem;
    char *end = stem.text;

    if (who->ledger->variant)
        end = put_name(end, who->ledger->variant, LONGEST_VARIANT, who->variant);
    end = put_name(end, sl__result_task(result)->text.data, LONGEST_TASK, who->key.task);
    snprintf(end, sizeof stem.text - (size_t)(end - stem.text), "%" PRIu64 ".%" PRIu64,
             who->key.sample, who->key.repeat);
    return stem;
}

const struct sl__value *sl__result_task(const struct sl__result *result)
{
    size_t task = result->who.key.task;

    return task == SL_NO_TASK ? NULL : result->who.ledger->tasks[task].id;
}

sl_status sl__result_init(struct sl__result *out, struct sl__identity who, sl_error *err)
{
    const char *variant = who.ledger->variant;
    char repeat[24] = "";

    *out = (struct sl__result){who};
    if (who.ledger->repeat > 1)
        snprintf(repeat, sizeof repeat, ".%" PRIu64, who.key.repeat);

    const struct sl__value *task = sl__result_task(out);
    out->label = task
                     ? sl__arena_printf(&out->arena, "%s%s%s#%" PRIu64 "%s", variant ? variant : "",
                                        variant ? ":" : "", task->text.data, who.key.sample, repeat)
                     : "?";
    return out->label ? SL_OK : sl__no_memory(err);
}

void sl__result_free(struct sl__result *result)
{
    sl_exec_result_free(result->command);
    sl_exec_result_free(result->graded);
    sl__arena_free(&result->arena);
    sl__arena_free(&result->case_arena);
}
