/* What comes out is always the start of what went in. */
#include "providers/docker/closing_mark.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__closing_mark mark;
    size_t passed = 0;

    sl__closing_mark_init(&mark, &(struct sl__token){"00000000000000000000000000000000"});
    for (sl_bytes input = {(const char *)data, size}; input.size > 0;) {
        sl_bytes output = sl__closing_mark_strip(&mark, &input);

        assert(output.size <= size - passed &&
               memcmp(output.data, data + passed, output.size) == 0);
        passed += output.size;
    }
    assert(sl__closing_mark_seen(&mark) || passed + mark.matched == size);
    return 0;
}
