/* Connect's envelopes, in pieces of the size that the first byte gives, are the input over again.
 */
#include "providers/e2b/envelope.h"

#include <assert.h>

static size_t check_envelope(const struct sl__envelope *envelope, const uint8_t *source)
{
    struct sl__buffer again = {0};

    sl__envelope_begin(&again);
    sl__buffer_append(&again, envelope->message.data, envelope->message.size);
    sl__envelope_end(&again);
    assert(source[0] == (envelope->is_last ? 2 : 0));
    assert(memcmp(again.data + 1, source + 1, again.size - 1) == 0);
    sl__buffer_free(&again);
    return SL__ENVELOPE_HEADER + envelope->message.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__buffer partial = {0};
    sl_status rc = SL_OK;
    size_t checked = 1;

    for (size_t at = 1; at < size && rc == SL_OK; at += data[0] + 1U) {
        sl_bytes piece = {(const char *)data + at, SL_MIN(size - at, data[0] + 1U)};
        struct sl__envelope envelope;

        while ((rc = sl__envelope_next(&envelope, &partial, &piece)) == SL_OK && envelope.is_whole)
            checked += check_envelope(&envelope, data + checked);
    }
    assert(size == 0 || rc == SL_EPROTOCOL || checked + partial.size == size);
    sl__buffer_free(&partial);
    return 0;
}
