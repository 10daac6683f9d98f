/* Any bytes can be tried as a line, and any bytes come back from the line that they make. */
#include "guest/text_line.h"
#include "runtime/util.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes input = {(const char *)data, size};
    char *line = malloc(SL__TEXT_LINE_SIZE(size));
    sl_bytes payload;

    assert(line);
    if (sl__text_line_read(&payload, line, input, 0))
        assert(SL__TEXT_LINE_SIZE(payload.size) == size + 1);
    sl__text_line_write(line, input, 7);

    bool is_whole =
        sl__text_line_read(&payload, line, (sl_bytes){line, SL__TEXT_LINE_SIZE(size) - 1}, 7);
    assert(is_whole && sl__bytes_equal(payload, input));
    free(line);
    return 0;
}
