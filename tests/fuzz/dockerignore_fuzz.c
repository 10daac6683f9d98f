/* The first line is a path, and the rest are rules. */
#include "net/ascii.h"
#include "providers/docker/ignore.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sl_bytes text = {(const char *)data, SL_MIN(size, 2000)};
    struct sl__ignore ignore = {0};
    char *path = sl__arena_bytes(&ignore.arena, sl__ascii_take(&text, "\n"));

    if (path && sl__ignore_parse(&ignore, text, NULL) == SL_OK) {
        bool excluded = sl__ignore_excludes(&ignore, path);

        /* Skipping a folder must never lose a file. */
        for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
            *slash = '\0';
            assert(excluded || !sl__ignore_excludes(&ignore, path) ||
                   sl__ignore_may_spare(&ignore, path));
        }
    }
    sl__arena_free(&ignore.arena);
    return 0;
}
