/* A command line, with a NUL between its words. */
#include "cli/commands.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__arena arena = {0};
    const char *text = sl__arena_bytes(&arena, (sl_bytes){(const char *)data, size});
    const char **words = sl__arena_alloc(&arena, size + 1, sizeof *words);
    struct sl__args args;
    sl_error err;

    for (size_t at = 0, count = 0; at < size; at += strlen(text + at) + 1)
        words[count++] = text + at;
    sl_status rc = sl__args_parse(&args, &arena, sl__commands, words, &err);
    assert(rc == SL_OK || rc == SL_EINVAL);
    sl__arena_free(&arena);
    return 0;
}
