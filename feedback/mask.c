#include "feedback/mask.h"

#include "formats/utf8.h"
#include "runtime/buffer.h"

#include <stdlib.h>

static void cover_whole(bool *hidden, sl_bytes text, sl_bytes secret)
{
    size_t covered = 0;

    for (size_t at = 0; at < text.size; at++) {
        const char *found = memmem(text.data + at, text.size - at, secret.data, secret.size);

        if (!found)
            return;
        at = (size_t)(found - text.data);
        for (covered = SL_MAX(covered, at); covered < at + secret.size; covered++)
            hidden[covered] = true;
    }
}

/* Cover the start of the secret just before `cut`, and its end just after. */
static void cover_pieces(bool *hidden, sl_bytes text, sl_bytes secret, size_t cut)
{
    for (size_t size = 1; size < secret.size; size++) {
        if (size <= cut && memcmp(text.data + cut - size, secret.data, size) == 0)
            memset(hidden + cut - size, true, size);
        if (size <= text.size - cut &&
            memcmp(text.data + cut, secret.data + secret.size - size, size) == 0)
            memset(hidden + cut, true, size);
    }
}

static void append_masked(struct sl__buffer *out, const char *text, const bool *hidden, size_t size)
{
    for (size_t at = 0, run; at < size; at += run) {
        for (run = 1; at + run < size && hidden[at + run] == hidden[at];)
            run++;
        if (hidden[at])
            sl__buffer_puts(out, "***");
        else
            sl__buffer_append(out, text + at, run);
    }
}

bool sl__mask_capture(sl_capture *capture, struct sl__arena *arena, const char *const *secrets)
{
    sl_bytes text = {capture->data, capture->size};
    size_t cut = capture->dropped > 0 ? capture->cut_at : text.size;
    struct sl__buffer masked = {0};
    const char *data = NULL;

    if (!secrets || !*secrets || text.size == 0)
        return true;

    bool *hidden = calloc(text.size, sizeof *hidden);
    if (hidden) {
        for (; *secrets; secrets++) {
            sl_bytes secret = sl__text(strchr(*secrets, '=') + 1);

            cover_whole(hidden, text, secret);
            if (capture->dropped > 0)
                cover_pieces(hidden, text, secret, cut);
        }
        append_masked(&masked, text.data, hidden, cut);
        capture->cut_at = masked.size;
        append_masked(&masked, text.data + cut, hidden + cut, text.size - cut);
        data = masked.status == SL_OK ? sl__arena_bytes(arena, sl__buffer_bytes(&masked)) : NULL;
    }
    *capture = data ? (sl_capture){data, masked.size, capture->cut_at, capture->dropped}
                    : (sl_capture){.data = ""};
    sl__buffer_free(&masked);
    free(hidden);
    return data != NULL;
}

void sl__mask_string(char *text, size_t capacity, const char *const *secrets)
{
    sl_capture capture = {text, strlen(text)};
    struct sl__arena arena = {0};

    sl__mask_capture(&capture, &arena, secrets);

    sl_bytes kept = sl__utf8_head((sl_bytes){capture.data, capture.size}, capacity - 1);
    memmove(text, kept.data, kept.size);
    text[kept.size] = '\0';
    sl__arena_free(&arena);
}

void sl__mask_error(sl_error *err, const char *const *secrets)
{
    if (!err)
        return;
    sl__mask_string(err->message, sizeof err->message, secrets);
    sl__mask_string(err->suggestion, sizeof err->suggestion, secrets);
}
