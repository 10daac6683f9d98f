/* File operations against a provider that fails, and a sandbox that lies. */
#include "support/boxes.h"
#include "support/fake_driver.h"
#include "support/trees.h"

#include <sys/stat.h>

static sl_provider *provider;
static sl_sandbox *box;
static struct scratch_folder folder;
static struct sl__buffer reply;

/* Longer than two batches of a copy, so that half of it has reached the disk. */
static char contents[600 * SL_KIB];

static void set_up(void)
{
    sl_error err;

    provider = fake_open(0, NULL);
    assert_ok(sl_sandbox_open(&box, provider, NULL, soon(), &err));
    folder = scratch_folder_make();
}

static void tear_down(void)
{
    sl_error err;

    assert_ok(sl_sandbox_close(box, &err));
    fake_close(provider);
    scratch_folder_remove(&folder);
    sl__buffer_free(&reply);
}

static void reply_with(const struct test_entry *entries)
{
    sl__buffer_free(&reply);
    reply = tree_stream(entries);
    fake.tree = sl__buffer_bytes(&reply);
}

static void reply_with_contents(uint32_t mode)
{
    reply_with((struct test_entry[]){{SL__TREE_FILE, "", NULL, mode}, {0}});
    sl__buffer_truncate(&reply, reply.size - SL__FRAME_HEADER);
    for (size_t at = 0; at < sizeof contents; at += SL_KIB)
        append_frame(&reply, SL__TREE_DATA, 0, (sl_bytes){contents + at, SL_KIB});
    append_frame(&reply, SL__TREE_END, 0, sl__text(""));
    fake.tree = sl__buffer_bytes(&reply);
}

static void fail_twice(void)
{
    fake.calls[FAKE_FILE] = 0;
    fake_script(FAKE_FILE, FAKE_RESET, FAKE_LIMITED);
}

static void assert_contents_received(void)
{
    static struct sl__frame_parser parser;
    sl_bytes stream = sl__buffer_bytes(&fake.received);
    struct sl__tree_event event;
    size_t at = 0;

    assert_int_equal(sl__tree_parse(&event, &parser, &stream), SL__PARSED_ONE);
    assert_int_equal(event.entry.kind, SL__TREE_FILE);
    while (sl__tree_parse(&event, &parser, &stream) && event.type == SL__TREE_DATA) {
        assert_memory_equal(event.data.data, contents + at, event.data.size);
        at += event.data.size;
    }
    assert_int_equal(event.type, SL__TREE_END);
    assert_int_equal(at, sizeof contents);
    assert_int_equal(fake.calls[FAKE_FILE], 3);
}

static sl_status copy_out(uint64_t max_bytes, sl_error *err)
{
    sl_file_opts opts = {.size = sizeof opts, .max_bytes = max_bytes};

    return sl_copy_out(box, "a", scratch_folder_path(&folder, "to"), &opts, soon(), err);
}

static void check_retries(uint32_t mode)
{
    sl_bytes read;
    sl_error err;

    set_up();
    reply_with_contents(mode);
    fail_twice();
    assert_ok(sl_file_read(&read, box, "a", NULL, soon(), &err));
    assert_true(sl__bytes_equal(read, (sl_bytes){contents, sizeof contents}));

    fail_twice();
    assert_ok(sl_file_write(box, "a", read, NULL, soon(), &err));
    assert_contents_received();
    sl_file_free(read);

    fail_twice();
    assert_ok(copy_out(sizeof contents, &err));
    fail_twice();
    assert_ok(sl_copy_in(box, scratch_folder_path(&folder, "to"), "a", NULL, soon(), &err));
    assert_contents_received();

    struct stat status;
    assert_int_equal(stat(scratch_folder_path(&folder, "to"), &status), 0);
    assert_int_equal(status.st_mode & 0777, mode);
    tear_down();
}

static void each_try_starts_afresh(void)
{
    check_retries(0640);
}

static void half_a_read_only_file_does_not_block_the_next_try(void)
{
    check_retries(0444);
}

static void a_listing_is_sorted_and_has_nothing_of_a_failed_try(void)
{
    sl_listing *listing;
    sl_error err;

    set_up();
    reply_with((struct test_entry[]){TREE_ROOT,
                                     {SL__TREE_LINK, "c", "a"},
                                     {SL__TREE_FILE, "a", NULL, 04600},
                                     {SL__TREE_FOLDER, "b"},
                                     {SL__TREE_FOLDER_DONE, ""},
                                     {0}});
    fail_twice();
    assert_ok(sl_file_list(&listing, box, ".", NULL, soon(), &err));
    assert_int_equal(sl_listing_count(listing), 3);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(sl_listing_at(listing, i)->name[0], 'a' + i);
        assert_int_equal(sl_listing_at(listing, i)->kind, SL_FILE_REGULAR + i);
    }
    assert_int_equal(sl_listing_at(listing, 0)->mode, 0600);
    assert_null(sl_listing_at(listing, 3));
    sl_listing_free(listing);

    reply_with((struct test_entry[]){TREE_ROOT, {SL__TREE_FILE, "../a"}, {0}});
    assert_status(sl_file_list(&listing, box, ".", NULL, soon(), &err), SL_EPROTOCOL);
    assert_null(listing);
    tear_down();
}

static void there_are_three_tries_and_one_for_a_permanent_failure(void)
{
    sl_error err;

    set_up();
    fake_script(FAKE_FILE, FAKE_REFUSED, FAKE_RESET, FAKE_LIMITED, {SL_EFILE_DENIED});
    assert_status(sl_file_remove(box, "a/b", NULL, soon(), &err), SL_ERATE_LIMIT);
    assert_string_equal(err.message, "remove a/b: file 3 failed");
    assert_status(sl_file_remove(box, "a/b", NULL, soon(), &err), SL_EFILE_DENIED);
    assert_int_equal(fake.calls[FAKE_FILE], 4);
    tear_down();
}

static void only_the_sandbox_can_say_that_a_file_is_not_there(void)
{
    static const struct fake_step doubts[] = {
        FAKE_LIMITED,      FAKE_REFUSED, FAKE_RESET, {SL_ELOST}, {SL_ESANDBOX_NOT_FOUND},
        {SL_EFILE_DENIED},
    };
    bool exists;
    sl_error err;

    set_up();
    reply_with((struct test_entry[]){TREE_ROOT, {0}});
    for (size_t i = 0; i < SL_COUNT(doubts); i++) {
        fake.calls[FAKE_FILE] = 0;
        fake_script(FAKE_FILE, doubts[i], doubts[i], doubts[i]);
        assert_status(sl_file_exists(&exists, box, "a", NULL, soon(), &err), doubts[i].status);
    }
    fail_twice();
    assert_ok(sl_file_exists(&exists, box, "a", NULL, soon(), &err));
    assert_true(exists);

    fake.calls[FAKE_FILE] = 0;
    fake_script(FAKE_FILE, FAKE_RESET, {SL_EFILE_NOT_FOUND});
    assert_ok(sl_file_exists(&exists, box, "a", NULL, soon(), &err));
    assert_false(exists);
    tear_down();
}

static void a_cut_reply_is_an_error_and_an_empty_file_is_not(void)
{
    sl_bytes read;
    sl_error err;

    set_up();
    reply_with((struct test_entry[]){{SL__TREE_FILE, ""}, {0}});
    assert_ok(sl_file_read(&read, box, "a", NULL, soon(), &err));
    assert_string_equal(read.data, "");
    sl_file_free(read);

    reply_with((struct test_entry[]){{SL__TREE_FILE, "", "abc"}, {0}});
    while (fake.tree.size-- > 0) {
        assert_status(sl_file_read(&read, box, "a", NULL, soon(), &err), SL_EPROTOCOL);
        assert_null(read.data);
        assert_status(copy_out(0, &err), SL_EPROTOCOL);
    }
    tear_down();
}

static void a_reply_past_the_limit_is_refused(void)
{
    sl_file_opts opts = {.size = sizeof opts, .max_bytes = sizeof contents - 1};
    struct test_entry empty_files[100] = {TREE_ROOT};
    sl_listing *listing;
    sl_bytes read;
    sl_error err;

    set_up();
    reply_with_contents(0644);
    assert_status(sl_file_read(&read, box, "a", &opts, soon(), &err), SL_EFILE_TOO_LARGE);
    assert_status(copy_out(opts.max_bytes, &err), SL_EFILE_TOO_LARGE);
    scratch_folder_shell(&folder, "[ $(wc -c <to) -lt 614400 ]; rm to");

    for (size_t i = 1; i < SL_COUNT(empty_files) - 1; i++)
        empty_files[i] = (struct test_entry){SL__TREE_FILE, "a"};
    reply_with(empty_files);
    opts.max_bytes = 1000;
    assert_status(sl_file_list(&listing, box, "a", &opts, soon(), &err), SL_EFILE_TOO_LARGE);
    assert_status(copy_out(opts.max_bytes, &err), SL_EFILE_TOO_LARGE);
    tear_down();
}

static void a_hostile_tree_writes_nothing_outside(void)
{
    static const struct test_entry trees[][4] = {
        {TREE_ROOT, {SL__TREE_FILE, "../bad", "new"}},
        {TREE_ROOT, {SL__TREE_LINK, "bad", ".."}, {SL__TREE_FILE, "bad/file", "new"}},
        {TREE_ROOT, {SL__TREE_HARD_LINK, "bad", "../file"}},
        {TREE_ROOT, {SL__TREE_FILE, "users-link/bad", "new"}},
    };
    sl_error err;

    set_up();
    scratch_folder_shell(&folder, "echo old >file; mkdir to; ln -s .. to/users-link");
    for (size_t i = 0; i < SL_COUNT(trees); i++) {
        reply_with(trees[i]);
        assert_status(copy_out(0, &err), SL_EFILE_UNSAFE);
        assert_contains(err.message, "bad\" leads out of");
        assert_int_equal(fake.calls[FAKE_FILE], i + 1);
    }
    scratch_folder_shell(&folder, "[ \"$(find . | sort | xargs) $(cat file)\" = "
                                  "'. ./file ./to ./to/users-link old' ]");
    tear_down();
}

static void what_is_wrong_on_the_host_is_named_and_not_tried_again(void)
{
    sl_error err;

    set_up();
    assert_status(sl_copy_in(box, scratch_folder_path(&folder, "missing"), "a", NULL, soon(), &err),
                  SL_EFILE_NOT_FOUND);
    assert_contains(err.message, "/missing on the host");
    assert_status(sl_file_remove(box, "", NULL, soon(), &err), SL_EINVAL);
    assert_int_equal(fake.calls[FAKE_FILE], 1);
    tear_down();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(each_try_starts_afresh),
        task_test(half_a_read_only_file_does_not_block_the_next_try),
        task_test(a_listing_is_sorted_and_has_nothing_of_a_failed_try),
        task_test(there_are_three_tries_and_one_for_a_permanent_failure),
        task_test(only_the_sandbox_can_say_that_a_file_is_not_there),
        task_test(a_cut_reply_is_an_error_and_an_empty_file_is_not),
        task_test(a_reply_past_the_limit_is_refused),
        task_test(a_hostile_tree_writes_nothing_outside),
        task_test(what_is_wrong_on_the_host_is_named_and_not_tried_again),
    };
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof contents; i++)
        contents[i] = (char)random_below(&seed, 256);
    return cmocka_run_group_tests(tests, give_up_root, regain_root);
}
