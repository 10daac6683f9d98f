/* Packing, unpacking and removing, on a real disk and as an ordinary user. */
#include "guest/pack.h"
#include "guest/remove.h"
#include "guest/unpack.h"
#include "support/boxes.h"
#include "support/trees.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A shell function that prints all that a copy must keep. */
#define SURVEY                                                                                     \
    "survey() (cd $1; find . -type l -printf '%p>%l\\0' -o -printf '%p %y %m %Ts\\0' | sort -z); "

#define FILE_AT(path)                                                                              \
    {                                                                                              \
        SL__TREE_FILE, path, "new"                                                                 \
    }

static struct scratch_folder folder;
static struct sl__unpacker unpacker;

static const char *in_scratch(const char *name)
{
    return scratch_folder_path(&folder, name);
}

static void shell(const char *script)
{
    scratch_folder_shell(&folder, script);
}

static int make_scratch(void **state SL_UNUSED)
{
    folder = scratch_folder_make();
    shell("mkdir outside; printf old >outside/file");
    return 0;
}

/* Every test also shows that nothing outside its destination has changed. */
static int remove_scratch(void **state SL_UNUSED)
{
    shell("[ \"$(ls -A outside)\" = file ]; [ $(cat outside/file) = old ]; [ ! -e x ];"
          "[ $(stat -c %h outside/file) = 1 ]; [ $(stat -c %a outside) != 700 ]");
    scratch_folder_remove(&folder);
    return 0;
}

static int pack(struct sl__buffer *stream, const char *name, enum sl__tree_depth depth,
                size_t capacity)
{
    static struct sl__packer packer;
    int failure = 0;

    sl__buffer_truncate(stream, 0);
    sl__packer_init(&packer, in_scratch(name), depth);
    for (size_t size = 1; size > 0 && !failure;) {
        failure = sl__packer_fill(&size, &packer, sl__buffer_reserve(stream, capacity), capacity);
        sl__buffer_commit(stream, size);
    }
    sl__packer_close(&packer);
    return failure;
}

/* Into "to". */
static int unpack(sl_bytes stream, enum sl__link_policy policy, size_t piece)
{
    int failure = 0;

    sl__unpacker_init(&unpacker, in_scratch("to"), policy);
    for (size_t at = 0; at < stream.size && !failure; at += piece)
        failure = sl__unpacker_feed(&unpacker,
                                    (sl_bytes){stream.data + at, SL_MIN(piece, stream.size - at)});
    sl__unpacker_close(&unpacker);
    return failure;
}

static int unpack_entries(const struct test_entry *entries, enum sl__link_policy policy)
{
    struct sl__buffer stream = tree_stream(entries);
    int failure = unpack(sl__buffer_bytes(&stream), policy, stream.size);

    sl__buffer_free(&stream);
    return failure;
}

static void remove_copy(void)
{
    assert_int_equal(sl__remove_tree(in_scratch("to")), 0);
}

static void copy(size_t capacity, size_t piece)
{
    struct sl__buffer stream = {0};

    assert_int_equal(pack(&stream, "from", SL__DEPTH_ALL, capacity), 0);
    assert_int_equal(unpack(sl__buffer_bytes(&stream), SL__LINKS_INSIDE, piece), 0);
    assert_true(unpacker.ended);
    sl__buffer_free(&stream);
}

static void a_folder_survives_the_round_trip(void **state SL_UNUSED)
{
    static const size_t sizes[][2] = {
        {SL__TREE_ENTRY_FRAME + 1, 1}, {20000, 4099}, {SL_MIB, SL_MIB}};

    shell("mkdir -p from/a/b/c from/empty from/locked/in; cd from; seq 60000 >a/big; : >a/none;"
          "for name in 'a b' -r ... '..a' '\\' '*' \"$(printf 'a\\nb\\377')\" $(printf %0255d 0);"
          "do echo \"$name\" >\"./$name\"; done; echo a >locked/in/file; echo a >run;"
          "ln -s ../../big a/b/c/up; ln -s missing dangling; ln -s a/b folder; ln -s . self;"
          "chmod 751 run; chmod 400 locked/in/file; chmod 666 a/none; chmod 777 empty;"
          "touch -d @1000000000 a/big a locked/in .; touch -d @-86400 run;"
          "chmod 500 locked/in locked .");
    for (size_t i = 0; i < SL_COUNT(sizes); i++) {
        copy(sizes[i][0], sizes[i][1]);
        shell(SURVEY "diff -r --no-dereference from to; survey from >a; survey to >b; cmp a b");
        remove_copy();
    }
}

static void a_copy_merges_into_what_is_there(void **state SL_UNUSED)
{
    shell("mkdir -p from/d to/d; cd from; echo new | tee d/locked link hard >/dev/null; cd ../to;"
          "echo old | tee d/locked kept >/dev/null; ln -s ../outside/file link;"
          "ln ../outside/file hard; chmod 400 d/locked; chmod 500 d; chmod 750 .");
    copy(SL_MIB, SL_MIB);
    shell("cd to; [ \"$(cat d/locked link hard kept | xargs)\" = 'new new new old' ];"
          "[ $(stat -c %a .) = 750 ]");
}

static void special_files_and_set_id_bits_are_left_out(void **state SL_UNUSED)
{
    const struct test_entry set_id[] = {
        TREE_ROOT, {SL__TREE_FILE, "f", "", 06755}, {SL__TREE_FOLDER, "d", NULL, 03755}, {0}};

    shell("mkdir from; mkfifo from/fifo");
    copy(SL_MIB, SL_MIB);
    assert_int_equal(unpack_entries(set_id, SL__LINKS_INSIDE), 0);
    shell("cd to; [ \"$(stat -c %n%a * | xargs)\" = 'd755 f755' ]");
}

static void the_packer_says_what_it_cannot_read(void **state SL_UNUSED)
{
    static const struct {
        const char *name;
        enum sl__tree_depth depth;
        int failure;
    } cases[] = {
        {"missing", SL__DEPTH_SELF, ENOENT},  {"d", SL__DEPTH_FILE, EISDIR},
        {"d/f", SL__DEPTH_CHILDREN, ENOTDIR}, {"fifo", SL__DEPTH_ALL, EINVAL},
        {"fifo", SL__DEPTH_SELF, 0},          {"d", SL__DEPTH_ALL, EACCES},
        {"d", SL__DEPTH_CHILDREN, 0},         {"deep", SL__DEPTH_ALL, ENAMETOOLONG},
        {"deep/a/a", SL__DEPTH_ALL, 0},       {"long", SL__DEPTH_ALL, ENAMETOOLONG},
    };
    struct sl__buffer stream = {0};

    shell("mkdir -p d deep/$(printf 'a/%.0s' $(seq 129)) long/$(printf '%0250d/' $(seq 17));"
          "touch d/f; chmod 0 d/f; mkfifo fifo");
    for (size_t i = 0; i < SL_COUNT(cases); i++)
        assert_int_equal(pack(&stream, cases[i].name, cases[i].depth, SL_MIB), cases[i].failure);
    sl__buffer_free(&stream);
}

static void a_path_that_leads_out_is_refused_under_every_policy(void **state SL_UNUSED)
{
    char absolute[PATH_MAX];
    const char *const paths[] = {"../x", "..", "a/../../x", "../outside/file", absolute, ""};

    snprintf(absolute, sizeof absolute, "%s", in_scratch("outside/file"));
    for (enum sl__link_policy policy = SL__LINKS_FOLLOW; policy <= SL__LINKS_INSIDE; policy++) {
        for (size_t i = 0; i < SL_COUNT(paths); i++) {
            const struct test_entry trees[][3] = {
                {TREE_ROOT, FILE_AT(paths[i])},
                {TREE_ROOT, {SL__TREE_FOLDER, paths[i], NULL, 0700}},
                {TREE_ROOT, {SL__TREE_LINK, paths[i], "a"}},
                {TREE_ROOT, {SL__TREE_HARD_LINK, "hard", paths[i]}},
            };

            for (size_t tree = 0; tree < SL_COUNT(trees); tree++)
                assert_int_equal(unpack_entries(trees[tree], policy), EXDEV);
        }
    }
}

static void nothing_is_written_through_a_link(void **state SL_UNUSED)
{
    static const struct test_entry through[] = {
        FILE_AT("chain/file"),
        FILE_AT("out/sub/x"),
        {SL__TREE_FOLDER, "out", NULL, 0700},
        {SL__TREE_FOLDER_DONE, "chain", NULL, 0700},
        {SL__TREE_LINK, "out/x", "a"},
        {SL__TREE_HARD_LINK, "hard", "out/file"},
    };

    for (size_t i = 0; i < SL_COUNT(through); i++) {
        const struct test_entry tree[] = {TREE_ROOT,
                                          {SL__TREE_LINK, "out", "../outside"},
                                          {SL__TREE_LINK, "chain", "out"},
                                          through[i],
                                          {0}};

        assert_int_equal(unpack_entries(tree, SL__LINKS_INERT), EXDEV);
        assert_string_equal(unpacker.path, through[i].path);
        /* The links are there now, as if the user had made them. */
        assert_int_equal(
            unpack_entries((struct test_entry[]){TREE_ROOT, through[i], {0}}, SL__LINKS_INSIDE),
            EXDEV);
    }
}

static void inside_a_sandbox_links_are_followed(void **state SL_UNUSED)
{
    shell("mkdir to real; ln -s ../real to/link");
    assert_int_equal(
        unpack_entries((struct test_entry[]){TREE_ROOT, FILE_AT("link/a"), {0}}, SL__LINKS_FOLLOW),
        0);
    shell("[ $(cat real/a) = new ]");
}

static void a_link_that_leads_out_is_refused(void **state SL_UNUSED)
{
    static const struct test_entry trees[][4] = {
        {TREE_ROOT, {SL__TREE_LINK, "bad", "/"}},
        {TREE_ROOT, {SL__TREE_LINK, "bad", ".."}},
        {TREE_ROOT, {SL__TREE_LINK, "bad", ".//./../outside"}},
        {TREE_ROOT, {SL__TREE_LINK, "d/bad", "../../outside"}},
        {TREE_ROOT, {SL__TREE_LINK, "self", "."}, {SL__TREE_LINK, "bad", "self/.."}},
        {TREE_ROOT, {SL__TREE_LINK, "d/up", ".."}, {SL__TREE_LINK, "bad", "d/up/../outside"}},
        {TREE_ROOT, {SL__TREE_LINK, "d/up", ".."}, {SL__TREE_LINK, "d/up/bad", "../outside"}},
        {TREE_ROOT, {SL__TREE_LINK, "d/up", ".."}, {SL__TREE_HARD_LINK, "bad", "d/up"}},
    };

    for (size_t i = 0; i < SL_COUNT(trees); i++) {
        assert_int_equal(unpack_entries(trees[i], SL__LINKS_INSIDE), EXDEV);
        shell("[ -z \"$(find to -name bad)\" ]");
        remove_copy();
    }
}

static void random_path(char path[32], uint64_t *seed, size_t choices)
{
    static const char *const parts[] = {"a", "b", "c", "..", "..", ".", "outside", "file"};

    *path = '\0';
    for (uint64_t count = 1 + random_below(seed, 3); count > 0; count--) {
        size_t length = strlen(path);

        snprintf(path + length, 32 - length, "%s%s", length ? "/" : "",
                 parts[random_below(seed, choices)]);
    }
}

static int leads_out(const char *path, const struct stat *status SL_UNUSED, int kind SL_UNUSED,
                     struct FTW *walk SL_UNUSED)
{
    char real[PATH_MAX];

    return realpath(path, real) && !strstr(real, "/to");
}

/* Each entry comes in a stream of its own, so that a refusal does not stop the rest. */
static void no_run_of_entries_leaves_a_way_out(void **state SL_UNUSED)
{
    static const enum sl__tree_kind kinds[] = {SL__TREE_FILE, SL__TREE_FOLDER, SL__TREE_LINK,
                                               SL__TREE_LINK, SL__TREE_HARD_LINK};
    uint64_t seed = 1;
    size_t accepted = 0;

    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 20; i++) {
            char path[32];
            char target[32];
            const struct test_entry tree[] = {
                TREE_ROOT, {kinds[random_below(&seed, SL_COUNT(kinds))], path, target}, {0}};

            random_path(path, &seed, i % 4 ? 3 : 8);
            random_path(target, &seed, i % 3 ? 6 : 8);
            accepted += unpack_entries(tree, SL__LINKS_INSIDE) == 0;
        }
        char root[PATH_MAX];
        snprintf(root, sizeof root, "%s", in_scratch("to"));
        assert_int_equal(nftw(root, leads_out, 8, FTW_PHYS), 0);
        remove_copy();
    }
    assert_true(accepted > 300);
}

static void hard_links_share_a_file(void **state SL_UNUSED)
{
    const struct test_entry tree[] = {TREE_ROOT,
                                      FILE_AT("a/one"),
                                      {SL__TREE_HARD_LINK, "b/two", "a/one"},
                                      {SL__TREE_HARD_LINK, "a/one", "a/one"},
                                      {0}};

    assert_int_equal(unpack_entries(tree, SL__LINKS_INSIDE), 0);
    shell("[ to/a/one -ef to/b/two ]");
}

static void a_stream_out_of_order_makes_no_sense(void **state SL_UNUSED)
{
    static const struct test_entry trees[][3] = {
        {{0}},
        {FILE_AT("a")},
        {{SL__TREE_LINK, "", "outside"}},
        {FILE_AT(""), FILE_AT("a")},
    };
    struct sl__buffer stream = tree_stream((struct test_entry[]){TREE_ROOT, {0}});

    for (size_t i = 0; i < SL_COUNT(trees); i++) {
        assert_int_equal(unpack_entries(trees[i], SL__LINKS_INSIDE), EPROTO);
        remove_copy();
    }
    for (size_t dropped = 0; dropped <= SL__FRAME_HEADER; dropped += SL__FRAME_HEADER) {
        size_t size = stream.size - dropped; /* with its end mark, and then without */

        sl__buffer_truncate(&stream, size);
        append_frame(&stream, SL__TREE_DATA, 0, sl__text("stray"));
        assert_int_equal(unpack(sl__buffer_bytes(&stream), SL__LINKS_INSIDE, 1), EPROTO);
        sl__buffer_truncate(&stream, size);
    }
    sl__buffer_free(&stream);
}

static void a_cut_stream_is_never_taken_for_whole(void **state SL_UNUSED)
{
    struct sl__buffer stream = tree_stream((struct test_entry[]){TREE_ROOT, FILE_AT("a"), {0}});

    for (size_t cut = 0; cut <= stream.size; cut++) {
        assert_int_equal(unpack((sl_bytes){stream.data, cut}, SL__LINKS_INSIDE, 7), 0);
        assert_int_equal(unpacker.ended, cut == stream.size);
    }
    sl__buffer_free(&stream);
}

static void removing_goes_to_any_depth_and_follows_no_link(void **state SL_UNUSED)
{
    int level = open(folder.path, O_RDONLY | O_CLOEXEC);

    for (int depth = 0; depth < 5000; depth++) {
        assert_int_equal(mkdirat(level, "to", 0700), 0);
        int next = openat(level, "to", O_RDONLY | O_CLOEXEC);

        if (depth % 100 == 1) {
            assert_int_equal(symlinkat(in_scratch("outside"), level, "link"), 0);
            assert_int_equal(fchmod(level, depth % 200 == 1 ? 0 : 0500), 0);
        }
        close(level);
        level = next;
    }
    close(level);
    remove_copy();
    shell("[ ! -e to ]; ln -s outside to");
    remove_copy();
    shell("[ ! -L to ]");
    remove_copy();
    assert_int_equal(sl__remove_tree(in_scratch("outside/file/a")), 0);
}

static void removing_reports_what_it_may_not(void **state SL_UNUSED)
{
    shell("mkdir locked; touch locked/a; chmod 500 locked");
    assert_int_equal(sl__remove_tree(in_scratch("locked/a")), EACCES);
}

#define disk_test(body) cmocka_unit_test_setup_teardown(body, make_scratch, remove_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        disk_test(a_folder_survives_the_round_trip),
        disk_test(a_copy_merges_into_what_is_there),
        disk_test(special_files_and_set_id_bits_are_left_out),
        disk_test(the_packer_says_what_it_cannot_read),
        disk_test(a_path_that_leads_out_is_refused_under_every_policy),
        disk_test(nothing_is_written_through_a_link),
        disk_test(inside_a_sandbox_links_are_followed),
        disk_test(a_link_that_leads_out_is_refused),
        disk_test(no_run_of_entries_leaves_a_way_out),
        disk_test(hard_links_share_a_file),
        disk_test(a_stream_out_of_order_makes_no_sense),
        disk_test(a_cut_stream_is_never_taken_for_whole),
        disk_test(removing_goes_to_any_depth_and_follows_no_link),
        disk_test(removing_reports_what_it_may_not),
    };

    umask(022);
    return cmocka_run_group_tests(tests, give_up_root, regain_root);
}
