#include "sandbox/tree_tar.h"
#include "support/boxes.h"

#include <stdio.h>

#define ENTRY(...)                                                                                 \
    {                                                                                              \
        SL__TREE_ENTRY,                                                                            \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define DATA(text)                                                                                 \
    {                                                                                              \
        SL__TREE_DATA, .data = { text, sizeof(text) - 1 }                                          \
    }

static sl_status to_file(void *file, sl_bytes piece, sl_error *err)
{
    if (!file)
        return sl_fail(err, SL_ENETWORK, "cut");
    assert_int_equal(fwrite(piece.data, piece.size, 1, file), 1);
    return SL_OK;
}

/* `events` ends with a zeroed one. */
static sl_status write_all(FILE *file, const struct sl__tree_event *events, sl_error *err)
{
    struct sl__tar_opts opts = {1000, 3000000, .prefix = "top/dir", to_file, file};
    struct sl__tar_writer *writer;
    sl_status rc = sl__tar_writer_open(&writer, &opts, err);

    while (rc == SL_OK && events->type)
        rc = sl__tar_write(writer, events++, err);
    sl__tar_writer_close(writer);
    return rc;
}

static void tar_reads_what_is_written(void **state SL_UNUSED)
{
    const struct sl__tree_event events[] = {
        ENTRY(SL__TREE_FOLDER, 0750, .path = ""),
        ENTRY(SL__TREE_FILE, SL__TREE_USUAL_MODE, 5, 1000, "\xFF"),
        DATA("he"),
        DATA("llo"),
        ENTRY(SL__TREE_OTHER, .path = "pipe"),
        ENTRY(SL__TREE_LINK, 0777, 9, .path = "soft", .link = "\xFF"),
        ENTRY(SL__TREE_HARD_LINK, 0644, 5, 1000, "hard", "\xFF"),
        ENTRY(SL__TREE_FOLDER_DONE, 0750, .path = ""),
        {SL__TREE_END},
        {0},
    };
    struct scratch_folder folder = scratch_folder_make();
    FILE *file = fopen(scratch_folder_path(&folder, "t.tar"), "w");
    sl_error err;

    assert_ok(write_all(file, events, &err));
    fclose(file);
    scratch_folder_shell(&folder, "test $(tar -tvf t.tar | grep -c ' 1000/3000000 ') = 4;"
                                  "tar -xpf t.tar --no-same-owner; cd top/dir;"
                                  "test $(stat -c %a .) = 750; test $(cat soft) = hello;"
                                  "test $(stat -c %a,%h,%Y hard) = 644,2,1000");
    scratch_folder_remove(&folder);
}

static void a_wrong_size_never_makes_a_whole_archive(void **state SL_UNUSED)
{
    const struct sl__tree_event cases[][4] = {
        {ENTRY(SL__TREE_FILE, 0644, 2, .path = "f"), DATA("abc")},
        {ENTRY(SL__TREE_FILE, 0644, SL_GIB, .path = "f"), DATA("abc"), {SL__TREE_END}},
    };
    FILE *file = tmpfile();
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        assert_status(write_all(file, cases[i], &err), SL_EFILE);
        assert_contains(err.message, "top/dir/f changed its size");
        assert_int_equal(ftell(file), 0);
    }
    fclose(file);
}

static void the_callbacks_error_comes_back(void **state SL_UNUSED)
{
    sl_error err;

    assert_status(write_all(NULL, (struct sl__tree_event[]){{SL__TREE_END}, {0}}, &err),
                  SL_ENETWORK);
    assert_string_equal(err.message, "cut");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tar_reads_what_is_written),
        cmocka_unit_test(a_wrong_size_never_makes_a_whole_archive),
        cmocka_unit_test(the_callbacks_error_comes_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
