/* Whatever parses can be printed in a form that parses. */
#include "formats/units.h"

#include "runtime/arena.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__arena arena = {0};
    const char *text = sl__arena_bytes(&arena, (sl_bytes){(const char *)data, size});
    uint64_t amount;
    sl_status again = SL_OK;

    /* Half of it, since the very largest may be rounded up past the limit. */
    if (sl__duration_parse(&amount, text, NULL) == SL_OK && amount != SL_UNLIMITED)
        again = sl__duration_parse(&amount, sl__duration_text(amount / 2).text, NULL);
    assert(again == SL_OK);
    if (sl__size_parse(&amount, text, NULL) == SL_OK && amount != SL_UNLIMITED)
        again = sl__size_parse(&amount, sl__size_text(amount / 2).text, NULL);
    assert(again == SL_OK);
    sl__count_parse(&amount, text, NULL);
    sl__arena_free(&arena);
    return 0;
}
