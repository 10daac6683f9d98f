/* The table of codes, building errors, and options structs of other sizes. */
#include "runtime/error.h"
#include "support/harness.h"

#include <errno.h>
#include <stdio.h>

static void the_table_is_in_order_and_complete(void **state SL_UNUSED)
{
    const sl_status_info *info;
    sl_status previous = SL_OK;

    for (size_t i = 0; (info = sl_status_at(i)); i++) {
        char docs[32];

        snprintf(docs, sizeof docs, "docs/errors.md#E%04d", (int)info->status - 10000);
        assert_string_equal(info->docs, docs);
        assert_string_equal(info->code, strchr(docs, '#') + 1);
        assert_true(info->status > previous);
        assert_true(*info->meaning && *info->suggestion && info->exit_status > 0);
        assert_ptr_equal(sl_status_describe(info->status), info);
        previous = info->status;
    }
    assert_string_equal(sl_status_describe((sl_status)19999)->code, "E0000");
}

static void an_error_is_built_up_from_its_cause(void **state SL_UNUSED)
{
    sl_error err;

    assert_status(sl__fail_errno(&err, SL_EFILE, ENOENT, "open %s", "a"), SL_EFILE);
    sl__error_wrap(&err, "task %d", 7);
    assert_string_equal(err.message, "task 7: open a: No such file or directory");
    assert_string_equal(err.suggestion, sl_status_describe(SL_EFILE)->suggestion);

    sl__error_classify(&err, SL_FAULT_AMBIGUOUS);
    sl__error_suggest(&err, "Try %s.", "b");
    sl_fail(&err, SL_EJOB, "<%s> %s", err.suggestion, err.message);
    assert_string_equal(err.message, "<Try b.> task 7: open a: No such file or directory");
    assert_int_equal(err.fault, SL_FAULT_PERMANENT);
}

static void success_and_a_null_error_write_nothing(void **state SL_UNUSED)
{
    sl_error err;

    sl_fail(&err, SL_EJOB, "kept");
    assert_ok(sl__explain(&err, SL_OK));
    assert_ok(sl__error_copy(&err, &(sl_error){0}));
    assert_string_equal(err.message, "kept");

    assert_int_equal(sl_fail(NULL, SL_EJOB, "x"), SL_EJOB);
    assert_int_equal(sl__error_copy(NULL, &err), SL_EJOB);
    sl__error_wrap(NULL, "x");
    sl__error_suggest(NULL, "x");
}

static void a_long_message_is_cut_between_characters(void **state SL_UNUSED)
{
    char faces[1001] = "";
    sl_error err;

    for (int i = 0; i < 250; i++)
        strcat(faces, "\xF0\x9F\x99\x82");
    for (int padding = 0; padding < 4; padding++) {
        sl_fail(&err, SL_EJOB, "%*s%s", padding, "", faces);

        size_t kept = strlen(err.message) - 3;
        assert_string_equal(err.message + kept, "...");
        assert_int_equal((kept - (size_t)padding) % 4, 0);
        assert_true(kept > sizeof err.message - 8);
    }
}

static void options_may_be_older_or_newer_than_the_library(void **state SL_UNUSED)
{
    struct {
        size_t size, known, added;
    } theirs = {sizeof(size_t), 1, 0};
    struct {
        size_t size, known;
    } ours;
    sl_error err;

    assert_ok(sl__opts_read(&ours, sizeof ours, &theirs, &err));
    assert_int_equal(ours.known, 0);
    assert_int_equal(ours.size, sizeof ours);

    theirs.size = sizeof theirs;
    assert_ok(sl__opts_read(&ours, sizeof ours, &theirs, &err));
    assert_int_equal(ours.known, 1);
    assert_ok(sl__opts_read(&ours, sizeof ours, NULL, &err));
    assert_int_equal(ours.known, 0);

    theirs.added = 1;
    assert_status(sl__opts_read(&ours, sizeof ours, &theirs, &err), SL_EUNSUPPORTED);
    theirs.size = 0;
    assert_status(sl__opts_read(&ours, sizeof ours, &theirs, &err), SL_EINVAL);
    theirs.size = SIZE_MAX;
    assert_status(sl__opts_read(&ours, sizeof ours, &theirs, &err), SL_EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_is_in_order_and_complete),
        cmocka_unit_test(an_error_is_built_up_from_its_cause),
        cmocka_unit_test(success_and_a_null_error_write_nothing),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
        cmocka_unit_test(options_may_be_older_or_newer_than_the_library),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
