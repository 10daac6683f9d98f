/* An entry that parses can be written again, and gives the same bytes. */
#include "guest/tree.h"
#include "runtime/util.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sl__frame_parser parser;
    sl_bytes input = {(const char *)data, size};
    struct sl__tree_event event;

    parser.held = 0;
    while (sl__tree_parse(&event, &parser, &input) == SL__PARSED_ONE) {
        char frame[SL__TREE_ENTRY_FRAME];

        if (event.type != SL__TREE_ENTRY)
            continue;
        size_t written = sl__tree_encode(frame, &event.entry);

        assert(event.entry.kind >= SL__TREE_FILE && event.entry.kind <= SL__TREE_FOLDER_DONE);
        assert(written > SL__FRAME_HEADER && written - SL__FRAME_HEADER <= event.data.size);
        assert(memcmp(frame + SL__FRAME_HEADER, event.data.data, written - SL__FRAME_HEADER) == 0);
    }
    return 0;
}
