#include "support/trees.h"

#include "support/harness.h"

#include <unistd.h>

enum {
    ORDINARY_UID = 54321
};

void append_frame(struct sl__buffer *stream, uint8_t type, uint32_t id, sl_bytes payload)
{
    char header[SL__FRAME_HEADER];

    sl__frame_header(header, type, id, payload.size);
    sl__buffer_append(stream, header, sizeof header);
    assert_int_equal(sl__buffer_append(stream, payload.data, payload.size), SL_OK);
}

struct sl__buffer tree_stream(const struct test_entry *entries)
{
    struct sl__buffer stream = {0};

    for (const struct test_entry *given = entries; given->kind; given++) {
        bool is_file = given->kind == SL__TREE_FILE;
        char frame[SL__TREE_ENTRY_FRAME];
        struct sl__tree_entry entry = {
            .kind = given->kind,
            .mode = given->mode ? given->mode : 0755,
            .path = given->path,
            .link = is_file ? NULL : given->text,
        };

        sl__buffer_append(&stream, frame, sl__tree_encode(frame, &entry));
        if (is_file && given->text)
            append_frame(&stream, SL__TREE_DATA, 0, sl__text(given->text));
    }
    append_frame(&stream, SL__TREE_END, 0, sl__text(""));
    return stream;
}

int give_up_root(void **state SL_UNUSED)
{
    return geteuid() == 0 ? setresuid(ORDINARY_UID, ORDINARY_UID, 0) : 0;
}

int regain_root(void **state SL_UNUSED)
{
    uid_t real, effective, saved;

    return getresuid(&real, &effective, &saved) == 0 ? setresuid(saved, saved, saved) : -1;
}
