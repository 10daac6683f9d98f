/* A name that is accepted is plain, and means the same when it is written out again. */
#include "net/ascii.h"
#include "providers/docker/reference.h"

#include <assert.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes text = {(const char *)data, size};
    struct sl__reference first;
    struct sl__reference second;
    char again[sizeof first];

    if (sl__reference_parse(&first, text, NULL) != SL_OK)
        return 0;
    assert(sl__ascii_all_word(text, "._-/:@[]"));
    snprintf(again, sizeof again, "%s%c%s", first.repository,
             strchr(first.version, ':') ? '@' : ':', first.version);

    sl_status rc = sl__reference_parse(&second, sl__text(again), NULL);
    assert(rc == SL_OK && sl__same(first.registry, second.registry) &&
           sl__same(first.repository, second.repository) &&
           sl__same(first.version, second.version));
    return 0;
}
