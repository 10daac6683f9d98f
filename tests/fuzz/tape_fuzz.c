/* Records, in pieces of the size that the first byte gives, have the same effect as all at once. */
#include "guest/tape.h"
#include "runtime/buffer.h"

#include <assert.h>

static enum sl__parsed play(struct sl__buffer *heard, sl_bytes records, size_t piece_size)
{
    static const char own[] = "what the records may acknowledge";
    struct sl__tape tape = {0};
    enum sl__parsed parsed = SL__PARSED_MORE;
    char header[SL__TAPE_HEADER];
    sl_bytes fresh;

    assert(sl__tape_append(&tape, sl__text(own)));
    while (records.size > 0 && parsed == SL__PARSED_MORE) {
        sl_bytes piece = {records.data, SL_MIN(records.size, piece_size)};

        records = sl__bytes_after(records, piece.size);
        while ((parsed = sl__tape_read(&fresh, &tape, &piece)) == SL__PARSED_ONE)
            sl__buffer_append(heard, fresh.data, fresh.size);
    }
    assert(heard->size == tape.received);
    sl__tape_reconnect(&tape);
    assert(sl__bytes_equal(sl__tape_take(header, &tape, SIZE_MAX, false),
                           sl__bytes_after(sl__text(own), tape.acknowledged)));
    sl__tape_free(&tape);
    return parsed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__buffer whole = {0};
    struct sl__buffer pieces = {0};

    if (size == 0)
        return 0;
    sl_bytes records = {(const char *)data + 1, size - 1};
    assert(play(&whole, records, SIZE_MAX) == play(&pieces, records, data[0] + 1U));
    assert(sl__bytes_equal(sl__buffer_bytes(&whole), sl__buffer_bytes(&pieces)));
    sl__buffer_free(&whole);
    sl__buffer_free(&pieces);
    return 0;
}
