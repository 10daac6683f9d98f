#include "formats/input.h"

#include "runtime/buffer.h"
#include "support/harness.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SIZE = 1000 * 1000
};

static sl_status keep(void *context, sl_bytes block, sl_error *err SL_UNUSED)
{
    return sl__buffer_append(context, block.data, block.size);
}

static sl_status read_again(struct sl__buffer *got, struct sl__input *input, sl_error *err)
{
    sl_status rc = SL_OK;

    sl__buffer_truncate(got, 0);
    sl__input_rewind(input);
    while (rc == SL_OK && !sl__input_ended(input))
        rc = sl__input_next(input, keep, got, err);
    return rc;
}

static void every_reading_gives_the_bytes_of_the_first(void)
{
    static char letters[SIZE];
    int file = memfd_create("input", MFD_CLOEXEC);
    struct sl__buffer got = {0};
    struct sl__input *input;
    char path[32];
    sl_error err;

    assert_int_equal(write(file, memset(letters, 'a', SIZE), SIZE), SIZE);
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    assert_ok(sl__input_open(&input, path, SL_EDATA, &err));
    assert_ok(read_again(&got, input, &err));
    /* FIPS 180's vector of a million times "a". */
    const char *digest = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";
    assert_string_equal(sl__input_digest(input).text, digest);

    assert_int_equal(write(file, "appended", 8), 8);
    assert_ok(read_again(&got, input, &err));
    assert_int_equal(got.size, SIZE);
    assert_string_equal(sl__input_digest(input).text, digest);

    for (off_t at = SIZE - 1; at > 0; at /= 3) {
        assert_int_equal(pwrite(file, "b", 1, at), 1);
        assert_status(read_again(&got, input, &err), SL_EDATA);
        assert_contains(err.message, "changed while it was in use");
        assert_null(strchr(got.data, 'b'));
        assert_int_equal(pwrite(file, "a", 1, at), 1);
    }

    sl__input_close(input);
    sl__buffer_free(&got);
    close(file);
}

static void a_pipe_can_be_read_twice(void)
{
    struct sl__buffer got = {0};
    struct sl__input *input;
    char path[32];
    int ends[2];
    sl_error err;

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "rows", 4), 4);
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    assert_ok(sl__input_open(&input, path, SL_EDATA, &err));
    for (int reading = 0; reading < 2; reading++) {
        assert_ok(read_again(&got, input, &err));
        assert_string_equal(got.data, "rows");
    }
    sl__input_close(input);
    sl__buffer_free(&got);
    close(ends[0]);
}

static void a_device_or_a_folder_is_refused(void)
{
    struct sl__input *input;
    sl_error err;

    assert_status(sl__input_open(&input, "/dev/zero", SL_EDATA, &err), SL_EDATA);
    assert_status(sl__input_open(&input, "/", SL_EJOB, &err), SL_EJOB);
    assert_null(input);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(every_reading_gives_the_bytes_of_the_first),
        task_test(a_pipe_can_be_read_twice),
        task_test(a_device_or_a_folder_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
