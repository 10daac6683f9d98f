/* tests/data/checkpoint-format-1.tar was made by the first release, and must never be changed. */
#include "support/boxes.h"

#include <sandloop/checkpoint.h>

#include <stdio.h>

static void a_checkpoint_of_format_1_is_restored(void)
{
    static char stored[8192];
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    FILE *file = fopen(TESTS_DIR "/data/checkpoint-format-1.tar", "re");
    sl_error err;

    assert_non_null(file);

    sl_bytes saved = {stored, fread(stored, 1, sizeof stored, file)};
    fclose(file);
    assert_ok(sl_checkpoint_restore(box.box, saved, NULL, soon(), &err));
    assert_string_equal(box_output(&box, "ls src; cat src/link /tmp/b; stat -c '%a %Y' src/a"),
                        "a\nempty\nlink\none\ntwo\n750 1000000000\n");
    box_close(&box);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_checkpoint_of_format_1_is_restored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
