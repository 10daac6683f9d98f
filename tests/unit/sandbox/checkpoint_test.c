/* Checkpoints and source files, on real sandboxes. */
#include "support/boxes.h"

#include <sandloop/checkpoint.h>
#include <sandloop/sources.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SURVEY                                                                                     \
    "find p one ! -type l -printf '%p %m %Ts\\n' | LC_ALL=C sort; readlink p/out; cksum p/big one"

static sl_bytes save(const struct test_box *box, const char *const *paths)
{
    sl_bytes saved;
    sl_error err;

    assert_ok(sl_checkpoint_create(&saved, box->box, paths, NULL, soon(), &err));
    return saved;
}

static void a_checkpoint_crosses_providers_and_workdirs(void)
{
    struct test_box from = box_open("host", NULL, (sl_sandbox_opts){0});
    struct test_box to = box_open("local", NULL, (sl_sandbox_opts){0});
    sl_error err;

    box_output(&from,
               "mkdir -p p/sealed/in \"p/$(printf '\\377%0200d' 0)\"; echo 1 >one; touch p/empty;"
               "head -c 3000000 /dev/urandom >p/big; ln -s /etc/hosts p/out;"
               "touch -d @1000000000 p/sealed p/big; chmod 500 p/sealed; chmod 400 one");
    sl_bytes saved = save(&from, LIST("p/", "missing", "one/below", "one"));

    assert_ok(sl_checkpoint_restore(to.box, saved, NULL, soon(), &err));
    assert_string_equal(box_output(&to, SURVEY), box_output(&from, SURVEY));
    assert_string_equal(
        box_exec(&to, (sl_exec_opts){.shell = "tar -xO version 1.path 1", .stdin_bytes = saved})
            ->out.data,
        "sandloop checkpoint 1\none1\n");
    sl_file_free(saved);
    box_close(&from);
    box_close(&to);
}

static void one_that_is_cut_or_too_new_writes_nothing(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    sl_error err;

    box_output(&box, "mkdir a; echo 1 >a/b; echo 2 >c");
    sl_bytes saved = save(&box, LIST("a", "c"));
    size_t needed =
        (size_t)((const char *)memmem(saved.data, saved.size, "end", 4) - saved.data) + 512;

    box_output(&box, "rm -r a c");
    for (size_t size = 0; size < needed; size += 64)
        assert_status(
            sl_checkpoint_restore(box.box, (sl_bytes){saved.data, size}, NULL, soon(), &err),
            SL_EDATA);
    ((char *)memmem(saved.data, saved.size, " 1\n", 3))[1] = '2';
    assert_status(sl_checkpoint_restore(box.box, saved, NULL, soon(), &err), SL_EDATA);
    assert_contains(err.message, "later version");
    assert_string_equal(box_output(&box, "ls -A"), "");
    sl_file_free(saved);
    box_close(&box);
}

static void one_past_its_limit_is_refused(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    sl_file_opts small = {.size = sizeof small, .max_bytes = 150000};
    sl_bytes saved;
    sl_error err;

    box_output(&box, "head -c 100000 /dev/zero | tee a >b; cat a b >c");
    assert_status(sl_checkpoint_create(&saved, box.box, LIST("a", "b"), &small, soon(), &err),
                  SL_EFILE_TOO_LARGE);
    assert_status(sl_checkpoint_create(&saved, box.box, LIST("c"), &small, soon(), &err),
                  SL_EFILE_TOO_LARGE);
    assert_null(saved.data);
    assert_status(sl_checkpoint_create(&saved, box.box, NULL, NULL, soon(), &err), SL_EINVAL);
    box_close(&box);
}

static void expect_sources(const struct test_box *box, sl_sources_opts opts,
                           const char *const *paths)
{
    sl_sources *sources;
    size_t count = 0;
    sl_error err;

    opts.size = sizeof opts;
    assert_ok(sl_sources_read(&sources, box->box, &opts, soon(), &err));
    for (; paths[count]; count++) {
        assert_non_null(sl_sources_at(sources, count));
        assert_string_equal(sl_sources_at(sources, count)->path, paths[count]);
        assert_string_equal(sl_sources_find(sources, paths[count])->contents.data, "text\n");
    }
    assert_int_equal(sl_sources_count(sources), count);
    assert_null(sl_sources_find(sources, "none"));
    sl_sources_free(sources);
}

static void sources_are_chosen_by_extension_and_pattern(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    sl_sources_opts opts = SL_SOURCES_OPTS_INIT;
    sl_sources *sources;
    sl_error err;

    box_output(&box,
               "mkdir -p a/b b dist shut; ln -s . loop; mkfifo pipe.py; for file in z.py happy"
               " a/b/c.PY b/d.d.ts dist/e.py shut/f.py shut.py; do echo text >$file; done;"
               "chmod 0 shut shut.py");
    expect_sources(&box, (sl_sources_opts){0}, LIST("a/b/c.PY", "b/d.d.ts", "happy", "z.py"));
    expect_sources(&box, (sl_sources_opts){.extensions = LIST(".py"), .ignore_folders = LIST(NULL)},
                   LIST("a/b/c.PY", "dist/e.py", "z.py"));
    expect_sources(
        &box, (sl_sources_opts){.ignore_folders = LIST("a/b", "d*"), .ignore_files = LIST("*y")},
        LIST("b/d.d.ts"));
    expect_sources(&box, (sl_sources_opts){.folder = "/workspace/a/"}, LIST("b/c.PY"));
    expect_sources(&box, (sl_sources_opts){.extensions = LIST("c")}, LIST(NULL));

    opts.folder = "missing";
    assert_status(sl_sources_read(&sources, box.box, &opts, soon(), &err), SL_EFILE_NOT_FOUND);
    box_output(&box, "head -c 600 /dev/zero | tee b/1 >b/2");
    opts = (sl_sources_opts){.size = sizeof opts, .max_bytes = 1000};
    assert_status(sl_sources_read(&sources, box.box, &opts, soon(), &err), SL_EFILE_TOO_LARGE);
    assert_contains(err.message, "1000 bytes");
    box_close(&box);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_checkpoint_crosses_providers_and_workdirs),
        task_test(one_that_is_cut_or_too_new_writes_nothing),
        task_test(one_past_its_limit_is_refused),
        task_test(sources_are_chosen_by_extension_and_pattern),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
