#include "providers/docker/closing_mark.h"

/* It is in no UTF-8 text, so text is never held back, and it is not in the rest of the mark. */
#define FIRST_BYTE '\376'

enum {
    DIGITS = 3
};

void sl__closing_mark_init(struct sl__closing_mark *mark, const struct sl__token *token)
{
    *mark = (struct sl__closing_mark){.text = {FIRST_BYTE}};
    memcpy(mark->text + 1, token->text, sizeof mark->text - 1);
}

bool sl__closing_mark_seen(const struct sl__closing_mark *mark)
{
    return mark->matched == sizeof mark->text + DIGITS;
}

sl_bytes sl__closing_mark_strip(struct sl__closing_mark *mark, sl_bytes *input)
{
    sl_bytes output = {input->data, 0};

    if (mark->matched == 0 && input->size > 0 && *input->data != FIRST_BYTE) {
        const char *start = memchr(input->data, FIRST_BYTE, input->size);

        output.size = start ? (size_t)(start - input->data) : input->size;
        *input = sl__bytes_after(*input, output.size);
        return output;
    }
    for (; input->size > 0; *input = sl__bytes_after(*input, 1)) {
        if (sl__closing_mark_seen(mark))
            continue;
        if (mark->matched < sizeof mark->text && *input->data != mark->text[mark->matched]) {
            output = (sl_bytes){mark->text, mark->matched};
            mark->matched = 0;
            break;
        }
        if (mark->matched++ >= sizeof mark->text)
            mark->status = 10 * mark->status + (*input->data & 0xF);
    }
    return output;
}
