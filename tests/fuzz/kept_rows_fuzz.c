/* An entry that can be read can be written, and that can be read again. */
#include "sandbox/keep/rows.h"

#include <assert.h>

static sl_status rewrite(void *out, const struct sl__value *row, struct sl__arena *arena,
                         sl_error *err)
{
    struct sl__kept_entry entry;
    sl_kept_command command;
    sl_kept_change change;

    sl__command_read(&command, row, arena, err);
    sl__change_read(&change, row, arena, err);

    sl_status rc = sl__entry_read(&entry, row, arena, err);
    if (rc == SL_OK)
        sl__entry_write(out, &entry);
    return rc;
}

static sl_status rewrite_all(struct sl__buffer *out, sl_bytes text)
{
    struct sl__json_reader *reader;
    sl_error err;
    sl_status rc = sl__json_reader_open(&reader, "input", rewrite, out, &err);

    if (rc == SL_OK && text.size > 0)
        rc = sl__json_reader_feed(reader, text, &err);
    if (rc == SL_OK)
        rc = sl__json_reader_feed(reader, (sl_bytes){0}, &err);
    sl__json_reader_close(reader);
    return rc;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sl__buffer once = {0};
    struct sl__buffer twice = {0};

    rewrite_all(&once, (sl_bytes){(const char *)data, size});

    sl_status rc = rewrite_all(&twice, sl__buffer_bytes(&once));
    assert(rc == SL_OK || once.size == 0);
    assert(sl__bytes_equal(sl__buffer_bytes(&once), sl__buffer_bytes(&twice)));
    sl__buffer_free(&once);
    sl__buffer_free(&twice);
    return 0;
}
